import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Chart } from 'cdk8s';
import { ReplicaRollout } from 'cdk8s-rollouts';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import {
  checkoutOf,
  declare,
  hpa,
  KEEP,
  kustomization,
  manifest,
  planFolders,
  service,
  web,
} from '../lib/commands/plan/commits';
import { writeFiles } from '../lib/commands/plan/repository';
import { tempFolder } from '../support/app';
import { eventually, type KubeObject, ref, run } from './harness';
import { type Environment, PATIENCE, useStandIns } from './scenarios/environment';
import { analysisOf, replica } from './scenarios/workloads';

// The steps of docs/adoption.md, from a Kustomization called `legacy` to the chart `shop`.

const start = useStandIns();

const SEVERAL_COMMITS = { timeout: 600_000 };
const PODS = 6;
/** The default rolling update takes a quarter of the pods away, rounded down. */
const BOUND = PODS - Math.floor(PODS / 4);
const labels = { app: 'web', track: 'stable' };

function objectsOf(tag: string, isAutoscaled: boolean, metadata = {}) {
  const spec = { replicas: PODS, selector: { matchLabels: labels } };
  const scaler = hpa(PODS, 10);
  return [
    web({ image: `registry.example/web:${tag}`, labels, spec, metadata }),
    service({ app: 'web' }, metadata),
    ...(isAutoscaled ? [{ ...scaler, metadata: { ...scaler.metadata, ...metadata } }] : []),
  ];
}

/** Gives a way to commit what `legacy` and the chart hold, which returns what the rules say of that commit. */
function repositoryOf({ delivery }: Environment) {
  const { namespace, flux } = delivery;
  const inNamespace = (object: { metadata: object }) => ({ ...object, metadata: { ...object.metadata, namespace } });
  let last = tempFolder();

  // `delivery.commit` synthesizes and hands the checkout to Flux. This puts the older folder in between.
  const handOver = flux.commit.bind(flux);
  let legacy: object[] = [];
  let isDry = false;
  flux.commit = async (checkout) => {
    const list = join(checkout, 'dist/flux/kustomization.yaml');
    writeFileSync(list, readFileSync(list, 'utf8').replace(/resources:\n( *)/, '$&- legacy.yaml\n$1'));
    writeFiles(checkout, { 'dist/flux/legacy.yaml': stringify(inNamespace(kustomization('legacy', { wait: true }))) });
    checkoutOf({ 'legacy/all.yaml': [manifest('v1/ConfigMap', 'stays'), ...legacy].map(inNamespace) }, {}, checkout);
    return isDry ? '' : handOver(checkout);
  };

  const write = async (old: object[], define: (chart: Chart) => void, dry: boolean) => {
    [legacy, isDry] = [old, dry];
    for (const name of ['dist', 'legacy']) rmSync(join(delivery.folder, name), { recursive: true, force: true });
    await delivery.commit((chart) => {
      declare(chart, manifest('v1/ConfigMap', 'first'));
      define(chart);
    });
    return planFolders(last, delivery.folder).findings.map(({ rule }) => rule);
  };
  return {
    findingsFor: (old: object[], define: (chart: Chart) => void) => write(old, define, true),
    async commit(old: object[], define: (chart: Chart) => void = () => {}) {
      const findings = await write(old, define, false);
      last = tempFolder();
      cpSync(delivery.folder, last, { recursive: true });
      await flux.waitReady('legacy', PATIENCE);
      await delivery.released();
      return findings;
    },
  };
}

test.each([
  ['with an HPA', true],
  ['with no HPA', false],
])(
  'a live Deployment %s is adopted and rolled out with no gap, and nothing is made anew',
  SEVERAL_COMMITS,
  async (_, isAutoscaled) => {
    const environment = await start();
    const { kube, namespace } = environment.delivery;
    const { commit, findingsFor } = repositoryOf(environment);
    const live = () =>
      Promise.all(
        objectsOf('1', isAutoscaled).map((one) => kube.get({ ...one, metadata: { name: 'web', namespace } })),
      );
    const podIds = async () =>
      (await kube.list('v1/Pod', { namespace, labels: 'app=web' })).map(({ metadata }) => metadata.uid).sort();
    const ours = (tag: string, hasRollout: boolean) => (chart: Chart) => {
      const [target, shared] = objectsOf(tag, isAutoscaled).map((object) => declare(chart, object));
      if (hasRollout)
        new ReplicaRollout(chart, 'rollout', {
          target,
          service: shared,
          steps: [14, 33],
          analysis: analysisOf(environment),
        });
    };

    const loads = replica.watchLoad(environment);
    await commit(objectsOf('1', isAutoscaled));
    await eventually(() => expect(loads().at(-1)).toEqual({ 1: PODS }), PATIENCE);
    const [since, ids, pods] = [loads().length - 1, (await live()).map(({ metadata }) => metadata.uid), await podIds()];

    expect(await findingsFor([], ours('1', false))).toEqual(ids.map(() => 'history/moved-unprotected'));
    expect(await commit(objectsOf('1', isAutoscaled, KEEP))).toEqual([]);

    expect(await findingsFor([], ours('2', true))).toEqual(['history/moved-with-change']);
    expect(await commit([], ours('1', isAutoscaled))).toEqual([]);
    for (const { metadata } of await live()) {
      expect(metadata.labels?.['kustomize.toolkit.fluxcd.io/name']).toBe('shop');
      expect(metadata.annotations ?? {}).not.toHaveProperty(['kustomize.toolkit.fluxcd.io/prune']);
    }
    if (!isAutoscaled) {
      expect(await podIds()).toEqual(pods);
      expect(await commit([], ours('1', true))).toEqual([]);
    }

    expect(await commit([], ours('2', true))).toEqual([]);
    await eventually(() => expect(loads().at(-1)).toEqual({ 2: PODS }), PATIENCE);

    const seen = loads().slice(since);
    expect(seen).toEqual(
      expect.arrayContaining([
        { 1: PODS, 2: 1 },
        { 1: PODS, 2: 3 },
      ]),
    );
    expect(Math.min(...seen.map(({ 1: old = 0, 2: next = 0 }) => old + next))).toBeGreaterThanOrEqual(BOUND);
    expect((await live()).map(({ metadata }) => metadata.uid)).toEqual(ids);
  },
);

test("the hand-over that the fix names lets 'replicas' leave Git, which without it leaves one pod", async () => {
  const { kube, namespace } = (await start()).delivery;
  await kube.apply(ref('v1/Namespace', namespace), { fieldManager: 'test' });
  const replicasAfter = async (name: string, followsFix: boolean) => {
    const [before, after] = [{ replicas: PODS }, {}].map((spec) =>
      web({ name, labels: { app: name }, spec, metadata: { namespace } }),
    );
    await kube.apply(before, { fieldManager: 'kustomize-controller' });
    if (followsFix) {
      const [{ fix }] = planFolders(checkoutOf([before]), checkoutOf([after])).findings;
      const [, input, command = ''] = /apply (\{.*\}) with 'kubectl (.*?)'/.exec(fix) ?? [];
      expect(await run('kubectl', command.split(' '), { input })).toMatchObject({ code: 0 });
    }
    await kube.apply(after, { fieldManager: 'kustomize-controller' });
    return (await kube.get<KubeObject>(after)).spec?.replicas;
  };

  expect([await replicasAfter('kept', true), await replicasAfter('shrunk', false)]).toEqual([PODS, 1]);
});
