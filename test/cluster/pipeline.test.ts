import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFailed, onTestFinished, test } from 'vitest';
import { tempFolder } from '../support/app';
import { git } from '../support/git';
import { type ControlPlane, ref, startControlPlane, startFlux } from './harness';
import type { Kustomization } from './harness/flux/kustomization';
import { withRound, writeStatus } from './harness/flux/status';
import { changesGoInOrder, ENVIRONMENTS, expectTable, failureAndFreezeHold, startPipeline } from './scenarios/pipeline';

const namespace = 'shop';

/** The stand-in for Flux keeps the user's root Kustomization out of the cluster, and a deletion is read from that. */
function fluxWithRoot({ cluster, kube }: ControlPlane, folder: string, path: string) {
  const flux = startFlux({ cluster, path, readyInterval: 10_000 });
  const push = async (revision: string): Promise<void> => {
    if (!existsSync(join(folder, path))) return;
    await flux.commit(folder, { revision });
    const spec = { path, prune: true, interval: '10m', sourceRef: { kind: 'GitRepository', name: 'flux-system' } };
    const root = await kube.apply<Kustomization>({
      ...ref('kustomize.toolkit.fluxcd.io/v1/Kustomization', 'apps', namespace),
      spec,
    });
    const round = {
      digest: git(folder, 'rev-parse', `HEAD:${path}`),
      outcome: 'ReconciliationSucceeded',
      revision,
      now: Date.now(),
    };
    const history = withRound(root.status?.history, round);
    await writeStatus(kube, root, { lastAppliedRevision: revision, lastAttemptedRevision: revision, history }, {});
  };
  return { push, stop: flux.stop };
}

test('changes go from staging through two production clusters, and a failure or a freeze holds them', async () => {
  const planes = await Promise.all(ENVIRONMENTS.map(() => startControlPlane({ crds: ['flux.yaml'] })));
  onTestFinished(async () => void (await Promise.all(planes.map(({ stop }) => stop()))));
  const [staging, eu, us] = planes.map(({ cluster }) => cluster);
  const folder = tempFolder();
  git(folder, 'init');
  const fluxes = ENVIRONMENTS.map((name, i) =>
    fluxWithRoot(planes[i], folder, `${i === 0 ? 'dist' : 'live'}/${name}/flux`),
  );
  const pipeline = await startPipeline({
    clusters: { staging, 'prod-eu': eu, 'prod-us': us },
    namespace,
    folder,
    soakSeconds: 8,
    tickMs: 6000,
    patienceMs: 600_000,
    pollMs: 500,
    push: async (revision) => void (await Promise.all(fluxes.map(({ push }) => push(revision)))),
  });
  onTestFailed(() => console.log(pipeline.log.slice(-60).join('\n')));
  onTestFinished(async () => void (await Promise.all([...fluxes.map(({ stop }) => stop()), pipeline.stop()])));

  await pipeline.until(() =>
    expect([...pipeline.stages[2].seen.keys()]).toEqual(expect.arrayContaining(['web v1', 'config a', 'old v1'])),
  );
  await changesGoInOrder(pipeline);
  await failureAndFreezeHold(pipeline);
  await expectTable(pipeline, pipeline.contexts);

  const { rollouts, contexts } = pipeline;
  const [kubeconfig] = contexts;
  const ofFollower = await rollouts('status', 'web', '--environment=prod-us', kubeconfig, '--context=prod-us-cluster');
  expect(ofFollower).toMatchObject({ status: 0, stdout: expect.stringMatching(/^web +promoted/) });
  const mixedUp = await rollouts('advance', 'web', '--dry-run', kubeconfig, '--context=prod-eu=staging-cluster');
  expect(mixedUp).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('applies dist/staging, and not live/prod-eu'),
  });
}, 1_800_000);
