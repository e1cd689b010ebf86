import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ApiObject, Duration } from 'cdk8s';
import { ReplicaRollout, Task, Upgrade } from 'cdk8s-rollouts';
import { expect } from 'vitest';
import { stringify } from 'yaml';
import { deployment } from '../cluster/harness/manifests';
import {
  DEPLOYMENT,
  declareDeployment,
  eventually,
  image,
  KUSTOMIZATION,
  kube,
  PATIENT,
  podsByTag,
  ref,
  scenario,
  startRepository,
  tagOf,
} from './harness';

scenario(
  'an upgrade over three versions runs each task once and in order, with a second commit on the way',
  ['flux'],
  async (context) => {
    const ran: string[] = [];
    let isHeld = true;
    const repository = await startRepository(context, {
      async task(pod) {
        const name = String(tagOf(pod));
        ran.push(name);
        if (name === 'upgrade-3') await eventually(() => !isHeld, PATIENT);
        ran.push(`${name} ended beside ${tagOf(await repository.get(DEPLOYMENT, 'web'))}`);
        return 0;
      },
    });
    const released = repository.record(DEPLOYMENT, tagOf);
    const job = (name) => Task.job({ image: image(name), command: ['migrate'] });
    const hop = (version) => ({ version, pre: job(`pre-${version}`), upgrade: job(`upgrade-${version}`) });
    const upTo = (last) => (chart) => {
      const versions = [{ version: '1' }, ...['2', '3', '4', '5'].slice(0, last - 1).map(hop)];
      new Upgrade(chart, 'schema', { to: `${last}`, onInstall: 'skip', versions });
      declareDeployment(chart, `${last}`);
    };
    await repository.commit(upTo(1));
    await repository.released();

    await repository.commit(upTo(4));
    await eventually(() => ran.includes('upgrade-3'), PATIENT);
    const { holder } = (await repository.ledger()).lock;
    await repository.commit(upTo(5));
    await eventually(async () => expect((await repository.ledger()).lock.holder).not.toBe(holder), PATIENT);
    isHeld = false;
    await repository.released();

    const tasks = [2, 3, 4, 5].flatMap((version) => [`pre-${version}`, `upgrade-${version}`]);
    expect(ran).toEqual(tasks.flatMap((name) => [name, `${name} ended beside 1`]));
    expect(released).toEqual(['1', '5']);
    expect((await repository.ledger()).upgrades.schema).toMatchObject({ state: 'Stable', version: '5' });
  },
);

scenario(
  'a Deployment of another Kustomization is adopted in place, and its next release is a canary',
  ['flux'],
  async (context) => {
    const repository = await startRepository(context);
    const { namespace, checkout } = repository;
    const pods = repository.record(DEPLOYMENT, ({ metadata, spec }) =>
      metadata.name === 'web' ? { uid: metadata.uid, replicas: spec.replicas } : undefined,
    );
    const legacy = deployment('web', namespace, image('1'), { replicas: 4 });
    legacy.metadata.annotations = { 'kustomize.toolkit.fluxcd.io/prune': 'disabled' };
    mkdirSync(join(checkout, 'legacy'));
    writeFileSync(join(checkout, 'legacy/web.yaml'), stringify(legacy));
    await repository.commit((chart) => new ApiObject(chart, 'other', { apiVersion: 'v1', kind: 'ConfigMap' }));
    const sourceRef = { kind: 'GitRepository', name: 'repository' };
    const owner = ref(KUSTOMIZATION, 'legacy', namespace);
    await kube.create({ ...owner, spec: { sourceRef, path: 'legacy', interval: '10m', prune: true, wait: true } });
    await repository.released('legacy');

    // From here on an autoscaler has the replicas, so Git no longer states them.
    const define = (tag) => (chart) => {
      const target = declareDeployment(chart, tag);
      const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
      const spec = { scaleTargetRef, minReplicas: 4, maxReplicas: 4 };
      new ApiObject(chart, 'scaler', { apiVersion: 'autoscaling/v2', kind: 'HorizontalPodAutoscaler', spec });
      const analysis = { interval: Duration.seconds(2), threshold: 1 };
      new ReplicaRollout(chart, 'rollout', { target, port: 80, steps: [20], analysis });
    };
    const steps = async () => (await repository.ledger()).history.filter(({ event }) => event.includes('step 1 of 1'));
    rmSync(join(checkout, 'legacy/web.yaml'));
    writeFileSync(join(checkout, 'legacy/.keep'), '');
    await repository.commit(define('1'));
    await repository.released('legacy');
    await repository.released();
    await kube.delete(owner);
    expect((await repository.get(DEPLOYMENT, 'web')).metadata.labels['kustomize.toolkit.fluxcd.io/name']).toBe('shop');
    expect(await steps()).toHaveLength(0);

    await repository.commit(define('2'));
    await repository.released();

    await eventually(async () => expect(await podsByTag(namespace)).toEqual({ 2: 4 }));
    expect(await steps()).toHaveLength(1);
    expect(pods).toEqual([{ uid: expect.any(String), replicas: 4 }]);
  },
);
