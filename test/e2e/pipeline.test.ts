import { mkdirSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { CommitStatuses } from 'cdk8s-rollouts';
import { expect } from 'vitest';
import { type KubeObject, sharedCluster, uniqueName } from '../cluster/harness';
import { scratchFolder } from '../cluster/harness/processes';
import {
  changesGoInOrder,
  expectTable,
  failureAndFreezeHold,
  type Pipeline,
  startPipeline,
} from '../cluster/scenarios/pipeline';
import { commitAll } from '../support/git';
import { startGitHost, TOKEN } from '../support/git-host';
import { DEPLOYMENT, eventually, KUSTOMIZATION, PATIENT, ref, scenario } from './harness';
import { isReadyAt, type Kustomization } from './harness/flux';
import { startGit } from './harness/git';
import { connectTo } from './harness/given-cluster';

const HOSTS = ['github', 'gitlab'] as const;
const source = { kind: 'GitRepository', name: 'repository' } as const;

type Stage = Pipeline['stages'][number];

/** What a restart, or a Job that runs again, would change. */
async function workOf({ kube, namespace, kubelet }: Stage) {
  const deployments = await kube.list(DEPLOYMENT, { namespace });
  return {
    deployments: deployments.map(({ metadata: { name, uid, generation } }) => ({ name, uid, generation })),
    pods: (await kube.list('v1/Pod', { namespace })).map(({ metadata }) => metadata.uid).sort(),
    jobsStarted: kubelet.history.filter(({ type }) => type === 'start').map(({ job }) => job),
  };
}

// Nothing tells Flux of a commit: each cluster finds it by its own polling.
scenario(
  'with a commit every minute, commit statuses take changes through three clusters',
  ['flux', 'notifications'],
  async (context) => {
    const others = process.env.ROLLOUTS_E2E_PRODUCTION?.split(delimiter) ?? [];
    context.skip(
      others.length !== 2,
      'NOT RUN. Set ROLLOUTS_E2E_PRODUCTION to the kubeconfigs of two more clusters with Flux.',
    );
    const scratch = scratchFolder('pipeline', sharedCluster().folder);
    const [eu, us] = others.map((file, i) => {
      mkdirSync(join(scratch.path, String(i)));
      return connectTo(file, join(scratch.path, String(i)));
    });
    const [remote, host] = [await startGit(scratch.path), await startGitHost()];
    const namespace = uniqueName('pipeline');
    const root = ref(KUSTOMIZATION, 'apps', namespace);
    const push = async (): Promise<void> => void (await remote.git('push', 'origin', 'HEAD:main'));
    const pipeline = await startPipeline({
      clusters: { staging: sharedCluster(), 'prod-eu': eu, 'prod-us': us },
      namespace,
      folder: remote.checkout,
      soakSeconds: 70,
      tickMs: 60_000,
      patienceMs: 1_500_000,
      flux: { source },
      evidence: { flags: ['--commit-statuses=github'], env: host.env },
      declare(app) {
        for (const type of HOSTS)
          new CommitStatuses(app, type, {
            type,
            address: host.address,
            secret: 'git-host',
            root: { name: 'apps', namespace },
          });
      },
      push,
    });
    const { stages } = pipeline;
    context.onTestFinished(async () => {
      console.log(pipeline.log.slice(-80).join('\n'));
      for (const { kube } of stages) await kube.delete(root);
      for (const { kube } of stages) {
        await eventually(async () => (await kube.list(KUSTOMIZATION, { namespace })).length === 0, PATIENT);
        await kube.delete(ref('v1/Namespace', namespace));
        await eventually(async () => !(await kube.find(ref('v1/Namespace', namespace))), PATIENT);
      }
      await pipeline.stop();
      for (const end of [remote.stop, host.stop, scratch.remove]) end();
    });

    const pointAt = async (top: string, { kube, environment }: Stage): Promise<void> => {
      const spec = { sourceRef: source, path: `./${top}/${environment}/flux`, interval: '10m', prune: true };
      await kube.apply({ ...root, spec } as KubeObject);
    };
    /** Waits until all of a cluster's Kustomizations are Ready at the last commit, with paths under one folder. */
    const settled = async (top: string, { kube }: Stage): Promise<void> => {
      const sha = await remote.git('rev-parse', 'HEAD');
      await eventually(async () => {
        const all = await kube.list<Kustomization>(KUSTOMIZATION, { namespace });
        expect(all).toHaveLength(10);
        expect(all.filter((one) => !isReadyAt(one, sha) || !Object(one.spec).path.startsWith(`./${top}/`))).toEqual([]);
      }, PATIENT);
    };

    pipeline.source.follows = false;
    pipeline.synth();
    commitAll(remote.checkout);
    await push();
    for (const stage of stages) {
      await stage.kube.apply({
        ...ref('v1/Secret', 'git-host', namespace),
        stringData: { token: TOKEN },
      } as KubeObject);
      const spec = { url: remote.url, interval: '1m', ref: { branch: 'main' } };
      await stage.kube.apply({
        ...ref('source.toolkit.fluxcd.io/v1/GitRepository', source.name, namespace),
        spec,
      } as KubeObject);
      await pointAt('dist', stage);
    }
    await Promise.all(stages.map((stage) => settled('dist', stage)));

    const followers = stages.slice(1);
    const before = await Promise.all(followers.map(workOf));
    expect(before[0].jobsStarted).toHaveLength(2);
    pipeline.source.follows = true;
    pipeline.synth();
    commitAll(remote.checkout);
    await pipeline.advance();
    commitAll(remote.checkout);
    await push();
    await Promise.all(followers.map((stage) => pointAt('live', stage)));
    await Promise.all(followers.map((stage) => settled('live', stage)));
    expect(await Promise.all(followers.map(workOf))).toEqual(before);

    await changesGoInOrder(pipeline);
    await failureAndFreezeHold(pipeline);

    for (const flags of [...HOSTS.map((kind) => [`--commit-statuses=${kind}`]), pipeline.contexts])
      await expectTable(pipeline, flags);
    const names = ['', '/web-verdict', '/config', '/busy', '/old'];
    const expected = stages.flatMap(({ environment }) => names.map((name) => `rollouts/${environment}${name}`));
    for (const kind of HOSTS) expect(new Set(host.statuses[kind].map(({ name }) => name))).toEqual(new Set(expected));
  },
  3_600_000,
);
