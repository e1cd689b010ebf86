import { describe, expect, test } from 'vitest';
import { CliError } from '../../../../lib/base/errors';
import { ClusterEvidence } from '../../../../lib/commands/evidence/cluster';
import { Revisions } from '../../../../lib/commands/evidence/revisions';
import { asOutput } from '../../../../lib/commands/evidence/stored';
import { markCondition } from '../../../../lib/protocol/gate-mark';
import { emptyLedger, ledgerData } from '../../../../lib/protocol/ledger';
import { treeIn } from '../../../../lib/synth/stored/split';
import { withRound } from '../../../cluster/harness/flux/status';
import { tempFolder } from '../../../support/app';
import { git } from '../../../support/git';
import { ago, type ChartSpec, historyIn, repository } from './repository';

const iso = (minutes: number) => new Date(ago(minutes)).toISOString();
const revisionOf = (sha: string) => `main@sha1:${sha}`;
const GOOD = 'ReconciliationSucceeded';

/** A repository, and a cluster whose objects a test moves by hand. */
function scene() {
  const repo = repository({ statuses: false });
  const objects = new Map();
  const key = ({ kind, namespace, name }) => `${kind} ${namespace} ${name}`;
  const put = (object) => objects.set(key({ ...object.metadata, kind: object.kind }), object) && object;
  const flux = (name: string) => objects.get(`Kustomization flux-system ${name}`);
  const outcomes = [];
  const calls: string[] = [];

  const reconcile = (name: string, sha: string, minutes: number, { digest = '', outcome = GOOD } = {}) => {
    const { status } = flux(name);
    const revision = revisionOf(sha);
    status.history = withRound(status.history, {
      digest: digest || status.history[0].digest,
      outcome,
      revision,
      now: ago(minutes),
    });
    Object.assign(status, { lastAttemptedRevision: revision }, outcome === GOOD && { lastAppliedRevision: revision });
    const ready = { type: 'Ready', status: outcome === GOOD ? 'True' : 'False', reason: outcome, message: 'as it is' };
    status.conditions = [ready, ...(status.conditions ?? []).filter(({ type }) => type === 'Gate')];
  };
  const declare = (declared) =>
    put({ ...structuredClone(declared), status: flux(declared.metadata.name)?.status ?? {} });
  const available = (status: string, minutes: number, chart = 'shop') => {
    const pods = { replicas: 1, updatedReplicas: 1, availableReplicas: status === 'True' ? 1 : 0 };
    const conditions = [{ type: 'Available', status, lastTransitionTime: iso(minutes) }];
    return put({
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { name: 'web', namespace: chart },
      status: { ...pods, conditions },
    });
  };

  /** Commits, and has Flux apply all of it a minute later. A runner's mark comes five minutes after the commit. */
  const deliver = (minutes: number, charts: Record<string, ChartSpec>, mark = 'Succeeded') => {
    const sha = repo.commit(minutes, charts);
    const metadata = { name: 'apps', namespace: 'flux-system' };
    declare({
      apiVersion: 'kustomize.toolkit.fluxcd.io/v1',
      kind: 'Kustomization',
      metadata,
      spec: { path: './dist/staging/flux', prune: true },
    });
    reconcile('apps', sha, minutes - 1, { digest: sha });
    for (const stored of treeIn(repo.history().appliedAt('staging', 0)).charts.values()) {
      const { name, gate, release, verdict, runner } = asOutput(stored);
      for (const one of [gate, release, verdict].filter(Boolean)) declare(one);
      const job = runner?.job.metadata.name;
      reconcile(gate.metadata.name, sha, minutes - 1, { digest: `gate ${job} ${charts[name].account}` });
      if (runner && outcomes.at(-1)?.job !== job) {
        put({ ...runner.job, metadata: { ...runner.job.metadata, uid: job } });
        flux(gate.metadata.name).status.conditions[1] = markCondition(job, {
          reason: mark as never,
          uid: job,
          text: 'It said so.',
          at: iso(minutes - 5),
        });
        if (outcomes.length > 0) outcomes.at(-1).until = iso(minutes - 1);
        const failure = mark === 'Failed' ? 'It said so.' : undefined;
        if (mark !== 'Running') outcomes.push({ job, revision: revisionOf(sha), at: iso(minutes - 5), failure });
        if (mark !== 'Succeeded') continue;
      }
      reconcile(name, sha, minutes - 2, { digest: `release ${charts[name].tag}` });
      flux(name).status.inventory = { entries: [{ id: `${name}_web_apps_Deployment`, v: 'v1' }] };
      if (!objects.has(`Deployment ${name} web`)) available('True', minutes - 2, name);
    }
    return sha;
  };

  const reader = {
    async list(_resource: string, namespace?: string) {
      calls.push(`list ${namespace ?? 'all'}`);
      return [...objects.values()].filter(({ kind }) => kind === 'Kustomization');
    },
    async get(asked) {
      if (asked.length > 0) calls.push('get');
      const data = ledgerData({ ...emptyLedger(), outcomes });
      put({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'shop-ledger', namespace: 'shop' }, data });
      return (named) => objects.get(key(named));
    },
    podsOf: async () => [],
    eventsOf: async () => [],
  };
  /** One run of a command: gives the outcome of a chart's release, counted back from the newest. */
  const run = (history = repo.history()) => {
    const evidence = new ClusterEvidence('eu-1', reader, new Revisions(history, process.env));
    return (back = 0, chart = 'shop') => evidence.outcomeOf([...history.releases('staging', chart)][back]);
  };
  return { ...repo, objects, put, flux, outcomes, calls, reader, reconcile, available, deliver, run };
}

describe.each([
  { runner: false, verdict: 58 },
  { runner: true, verdict: 55 },
])('with runner: $runner', ({ runner, verdict }) => {
  test('a release has passed from its verdict, and only while its workloads stay healthy', async () => {
    const { deliver, available, objects, run } = scene();
    deliver(60, { shop: { tag: 1, runner } });
    expect(await run()()).toMatchObject({ state: 'passed', since: ago(verdict) });
    available('False', 0);
    expect(await run()()).toMatchObject({ state: 'running' });
    available('False', 10);
    expect(await run()()).toMatchObject({
      state: 'failed',
      detail: expect.stringContaining('Deployment shop/web: 0 of 1'),
    });
    const web = available('True', 7);
    expect(await run()()).toMatchObject({ state: 'passed', since: ago(7) });
    web.metadata.managedFields = [{ subresource: 'scale' }];
    expect(await run()()).toMatchObject({ state: 'passed', since: ago(verdict) });
    objects.delete('Deployment shop web');
    expect(await run()()).toMatchObject({ state: 'running', detail: expect.stringContaining('is gone') });
  });

  test("a release that Flux has not reached does not pass on the last one's verdict", async () => {
    const { deliver, commit, flux, run } = scene();
    deliver(60, { shop: { tag: 1, runner } });
    commit(30, { shop: { tag: 2, runner } });
    expect(await run()()).toMatchObject({ state: 'unknown', detail: expect.stringContaining('has not reached') });
    expect(await run()(1)).toMatchObject({ state: 'passed' });
    flux('shop').spec.suspend = true;
    expect(await run()(1)).toMatchObject({ state: 'unknown', detail: expect.stringContaining('suspended') });
  });

  test('a change to the gate alone starts the soak anew', async () => {
    const { deliver, run } = scene();
    deliver(60, { shop: { tag: 1, runner } });
    deliver(30, { shop: { tag: 1, runner, account: 'new' } });
    expect(await run()()).toMatchObject({ state: 'passed', since: ago(29) });
  });

  test('a version that comes back does not count its first time', async () => {
    const { deliver, run } = scene();
    for (const [minutes, tag] of [
      [90, 1],
      [60, 2],
      [30, 1],
    ])
      deliver(minutes, { shop: { tag, runner } });
    expect(((await run()()) as { since: number }).since).toBeGreaterThanOrEqual(ago(30));
  });

  test('a commit that the checkout lacks is fetched, and counts only if it has left the chart alone', async () => {
    const { deliver, reconcile, folder, run } = scene();
    const sha = deliver(60, { shop: { tag: 1, runner }, mail: { tag: 1 } });
    reconcile('mail', sha, 35);
    const behind = tempFolder();
    git(behind, 'clone', folder, '.');
    deliver(30, { shop: { tag: 1, runner }, mail: { tag: 2 } });

    const outcome = run(historyIn(behind));
    expect(await outcome()).toEqual({ state: 'passed', since: ago(verdict), detail: expect.any(String) });
    expect(await outcome(0, 'mail')).toMatchObject({ state: 'passed', since: ago(58), seenUntil: ago(35) });
  });
});

test("a runner's progress and its failure are not a pass", async () => {
  const { deliver, run } = scene();
  deliver(60, { shop: { tag: 1, runner: true } });
  deliver(30, { shop: { tag: 2, runner: true } }, 'Failed');
  expect(await run()()).toEqual({ state: 'failed', detail: 'It said so.' });
  deliver(5, { shop: { tag: 3, runner: true } }, 'Running');
  expect(await run()()).toMatchObject({ state: 'running' });
});

test('the ledger tells of each replaced release, also of what the next runner found', async () => {
  const { deliver, commit, outcomes, run } = scene();
  deliver(90, { shop: { tag: 1, runner: true } });
  deliver(60, { shop: { tag: 2, runner: true } }, 'Failed');
  commit(40, { shop: { tag: 3, runner: true } });
  deliver(30, { shop: { tag: 4, runner: true } });
  const outcome = run();
  expect(await outcome(1)).toMatchObject({ state: 'unknown', detail: expect.stringContaining('no verdict') });
  expect(await outcome(2)).toEqual({ state: 'failed', detail: 'It said so.' });
  expect(await outcome(3)).toMatchObject({ state: 'passed', since: ago(85), seenUntil: ago(59) });

  const [first] = outcomes;
  const withRecord = (more: object) => {
    outcomes[0] = { ...first, ...more };
    return run()(3);
  };
  expect(await withRecord({ recoveredAt: iso(70) })).toMatchObject({ state: 'passed', since: ago(70) });
  expect(await withRecord({ unhealthy: 'web is down' })).toMatchObject({ state: 'unknown' });
  expect(await withRecord({ until: undefined })).toMatchObject({ state: 'unknown' });
});

test("with no runner, Flux's history tells of failures, recoveries and the last five results", async () => {
  const { deliver, reconcile, run } = scene();
  const sha = deliver(200, { shop: { tag: 1 } });
  reconcile('shop', sha, 180, { outcome: 'HealthCheckFailed' });
  expect(await run()()).toEqual({ state: 'failed', detail: 'Flux reports HealthCheckFailed: as it is.' });
  reconcile('shop', sha, 150);
  expect(await run()()).toMatchObject({ state: 'passed', since: ago(170) });

  reconcile('shop', deliver(140, { shop: { tag: 2 } }), 130, { outcome: 'HealthCheckFailed' });
  deliver(120, { shop: { tag: 3 } });
  expect(await run()(1)).toMatchObject({ state: 'failed' });
  expect(await run()(2)).toMatchObject({ state: 'passed', since: ago(170), seenUntil: ago(140) });
  deliver(100, { shop: { tag: 4 } });
  // Flux looked once, and should have again after ten minutes.
  expect(await run()(1)).toMatchObject({ state: 'passed', since: ago(118), seenUntil: ago(108) });
  // The failure is forgotten before the success that followed it.
  expect(await run()(3)).toMatchObject({ state: 'passed', since: ago(150) });
  deliver(80, { shop: { tag: 5 } });
  expect(await run()(4)).toMatchObject({ state: 'unknown', detail: expect.stringContaining('five results') });
});

test('a Canary with no runner passes once its primary runs the version, and is unknown once replaced', async () => {
  const { deliver, objects, put, run } = scene();
  deliver(60, { shop: { tag: 1, canary: true } });
  const web = objects.get('Deployment shop web');
  const spec = { targetRef: { kind: 'Deployment', name: 'web' } };
  const canary = put({
    apiVersion: 'flagger.app/v1beta1',
    kind: 'Canary',
    metadata: web.metadata,
    spec,
    status: { phase: 'Progressing' },
  });
  put({ ...web, metadata: { ...web.metadata, name: 'web-primary' } });
  expect(await run()()).toMatchObject({ state: 'running', detail: expect.stringContaining('Progressing') });
  canary.status = { phase: 'Succeeded', lastTransitionTime: iso(40) };
  expect(await run()()).toMatchObject({ state: 'passed', since: ago(40) });
  deliver(30, { shop: { tag: 2, canary: true } });
  expect(await run()(1)).toMatchObject({ state: 'unknown', detail: expect.stringContaining('Flagger') });
});

test('a deletion has passed once the root has applied it and the Kustomizations are gone, however busy the app is', async () => {
  const { deliver, commit, objects, run } = scene();
  deliver(200, { shop: { tag: 1, runner: true }, mail: { tag: 1 } });
  commit(181, { shop: { tag: 1, runner: true } });
  expect(await run()(0, 'mail')).toMatchObject({ state: 'unknown' });
  deliver(180, { shop: { tag: 2, runner: true } });
  expect(await run()(0, 'mail')).toMatchObject({ state: 'running', detail: expect.stringContaining('still there') });
  for (const name of ['mail', 'mail-gate']) objects.delete(`Kustomization flux-system ${name}`);
  expect(await run()(0, 'mail')).toMatchObject({ state: 'passed', since: ago(179) });
  expect(await run()(1, 'mail')).toMatchObject({ state: 'unknown' });

  for (let tag = 3; tag < 9; tag++) deliver(100 - tag * 10, { shop: { tag, runner: true } });
  expect(await run()(0, 'mail')).toMatchObject({ state: 'passed', since: ago(175) });
});

test('a cluster of another environment, with no app, or at a commit of another repository is refused', async () => {
  const { deliver, objects, reconcile, run } = scene();
  deliver(60, { shop: { tag: 1 } });
  reconcile('shop-gate', 'f'.repeat(40), 1);
  await expect(run()()).rejects.toThrow('no commit that this repository has');
  for (const { kind, spec } of objects.values())
    if (kind === 'Kustomization') spec.path = spec.path.replace('dist/staging', 'live/prod');
  await expect(run()()).rejects.toThrow('Context eu-1 applies live/prod, and not dist/staging.');
  objects.clear();
  await expect(run()()).rejects.toThrow('applies no app');
});

test('all charts take the same few calls, and one namespace is enough to be allowed to list', async () => {
  const { deliver, reader, calls, run } = scene();
  const names = Array.from({ length: 20 }, (_, i) => `chart-${i}`);
  deliver(60, { shop: { tag: 1, runner: true }, ...Object.fromEntries(names.map((name) => [name, { tag: 1 }])) });
  const { list } = reader;
  reader.list = (resource, namespace) =>
    namespace ? list(resource, namespace) : Promise.reject(new CliError('Forbidden'));
  const outcome = run();
  for (const name of ['shop', ...names]) expect(await outcome(0, name)).toMatchObject({ state: 'passed' });
  expect(calls).toEqual(['list flux-system', 'get', 'get']);
});
