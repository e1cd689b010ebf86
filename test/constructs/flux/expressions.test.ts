import { Chart } from 'cdk8s';
import { ReleaseJob } from 'cdk8s-rollouts';
import { describe, expect, test } from 'vitest';
import { add } from '../../support/objects';
import { applied, commitOf, evaluate, isLetThrough, jobOf, mark, READY, WAITING } from './states';

function chartAt(app, id: string, version: number, hasRunner = true) {
  const chart = new Chart(app, id, { namespace: 'shop' });
  add(chart, 'v1/ConfigMap', id, { data: { version: `${version}` } });
  if (hasRunner) new ReleaseJob(chart, 'migrate', { container: { image: `ghcr.io/acme/${id}:${version}` } });
  return chart;
}

const [old, now] = [1, 2].map((version) => commitOf((app) => chartAt(app, 'shop', version)));
const [oldJob, job] = [old, now].map((commit) => jobOf(commit['shop-gate']));

/** What Flux makes of the release and the verdict, given their gate. */
function outcome(gate, commit = now) {
  const passes = (name) => isLetThrough(commit[name], { [gate.metadata.name]: gate }, 'now');
  const [release, verdict] = Object.keys(commit)
    .filter((name) => name !== gate.metadata.name)
    .sort();
  const [{ failed }] = commit[verdict].spec.healthCheckExprs;
  const result = evaluate(failed, gate) ? 'fails' : 'is ready';
  return [passes(release) ? 'applied' : 'held', passes(verdict) ? result : 'waits'];
}

describe('a release and its verdict', () => {
  test.each([
    ['Running', 'held', 'waits'],
    ['Failed', 'held', 'fails'],
    ['Passed', 'applied', 'waits'],
    ['ReleaseFailed', 'applied', 'fails'],
    ['Succeeded', 'applied', 'is ready'],
  ])(
    "with the mark %s, the release is %s and the verdict %s, and another Job's mark decides nothing",
    (reason, ...ends) => {
      expect(outcome(applied(now['shop-gate'], 'now', mark(job, reason)))).toEqual(ends);
      expect(outcome(applied(now['shop-gate'], 'now', mark(oldJob, reason)))).toEqual(['held', 'waits']);
    },
  );

  test('both wait for a gate with no mark', () => {
    expect(outcome(applied(now['shop-gate'], 'now'))).toEqual(['held', 'waits']);
  });

  test('both wait for a gate that has succeeded at the last commit', () => {
    expect(outcome(applied(old['shop-gate'], 'old', mark(oldJob, 'Succeeded')))).toEqual(['held', 'waits']);
  });

  test.each([58, 50])('a chart whose name has %i characters is held until its mark, like any other', (length) => {
    const name = 'x'.repeat(length);
    const commit = commitOf((app) => chartAt(app, name, 1));
    const gate = commit[`${name}-gate`];
    const passes = (...marks) =>
      isLetThrough(commit[name], { [`${name}-gate`]: applied(gate, 'now', ...marks) }, 'now');

    expect([passes(), passes(mark(jobOf(gate), 'Passed'))]).toEqual([false, true]);
  });

  test('a release with no runner waits only for its gate to be applied, also if that is empty', () => {
    const { shop, 'shop-gate': gate } = commitOf((app) => chartAt(app, 'shop', 1, false));
    const passes = (inventory, revision = 'now') =>
      isLetThrough(shop, { 'shop-gate': JSON.parse(JSON.stringify(applied({ ...gate, inventory }, revision))) }, 'now');
    const secret = { entries: [{ id: 'shop_token__Secret', v: 'v1' }] };

    expect([undefined, {}, { entries: [] }, secret].map((one) => passes(one))).toEqual([true, true, true, true]);
    expect(passes(secret, 'old')).toBe(false);
  });

  test("the spec of a commit with no runner holds a release for the next commit's runner", () => {
    const { shop } = commitOf((app) => chartAt(app, 'shop', 1, false));

    expect(isLetThrough(shop, { 'shop-gate': applied(now['shop-gate'], 'now') }, 'now')).toBe(false);
  });
});

describe('a silent runner', () => {
  const ago = (minutes: number) => new Date(Date.UTC(2026, 0, 1, 12, -minutes)).toISOString().replace('.000', '');
  function gateWith({ first = 6, named = 6, annotation = job, marks = [] as object[], hasHistory = true }) {
    const gate = applied(now['shop-gate'], 'now', ...marks);
    const managedFields = [
      { manager: 'kustomize-controller', operation: 'Apply', time: ago(named) },
      { manager: 'gotk-kustomize-controller', operation: 'Update', subresource: 'status', time: ago(0) },
    ];
    const history = [{ firstReconciled: ago(first), lastReconciled: ago(0) }];
    return {
      ...gate,
      metadata: { ...gate.metadata, annotations: { 'cdk8s-rollouts/gate': annotation }, managedFields },
      status: { ...gate.status, ...(hasHistory ? { history } : {}) },
    };
  }

  test.each([
    ['has never written a mark', {}],
    ["has left the last Job's mark", { marks: [mark(oldJob, 'Succeeded', ago(1))] }],
    ['has stopped renewing its mark', { marks: [mark(job, 'Running', ago(6))] }],
  ])('that %s fails the verdict after five minutes, and the release stays held', (_, state) => {
    expect(outcome(gateWith(state))).toEqual(['held', 'fails']);
  });

  test('that stopped after the gate had passed fails the verdict', () => {
    expect(outcome(gateWith({ marks: [mark(job, 'Passed', ago(6))] }))).toEqual(['applied', 'fails']);
  });

  test.each([
    ['its Job was applied five minutes ago', { first: 5 }],
    ['it renews its mark in a long rollout', { first: 600, named: 600, marks: [mark(job, 'Running', ago(1))] }],
    ['a revert has just brought back content with an old time', { first: 600, named: 1 }],
    ['the annotation still names the last Job', { first: 600, named: 600, annotation: oldJob }],
    ['Flux has written no history', { hasHistory: false }],
  ])('is not reported if %s', (_, state) => {
    expect(outcome(gateWith(state))).toEqual(['held', 'waits']);
  });
});

describe('a dependent chart', () => {
  const [before, after] = [1, 2].map((version) =>
    commitOf((app) => chartAt(app, 'shop', version).addDependency(chartAt(app, 'db', version))),
  );
  const stateAt = (commit, revision = 'now', reason = 'Succeeded') => ({
    'db-gate': applied(commit['db-gate'], revision, mark(jobOf(commit['db-gate']), reason)),
    db: applied(commit.db, revision),
    'shop-gate': applied(commit['shop-gate'], revision, mark(jobOf(commit['shop-gate']), 'Passed')),
  });
  const passes = (live, commit = after) => ['shop-gate', 'shop'].map((name) => isLetThrough(commit[name], live, 'now'));
  const withConditions = (object, ...conditions) => ({ ...object, status: { ...object.status, conditions } });

  test.each([
    ['Running', false],
    ['Failed', false],
    ['Passed', false],
    ['ReleaseFailed', false],
    ['Succeeded', true],
  ])('behind the mark %s is let through: %s', (reason, isOpen) => {
    expect(passes(stateAt(after, 'now', reason))).toEqual([isOpen, isOpen]);
  });

  test("waits for its dependency's content, and not for an unrelated commit", () => {
    const { db } = stateAt(after, 'earlier');

    expect(passes({ ...stateAt(after), db: withConditions(db, WAITING) })).toEqual([true, true]);
    expect(passes({ ...stateAt(after), db: stateAt(before).db })).toEqual([false, false]);
  });

  test.each([
    ['has failed', [{ ...READY, status: 'False', reason: 'HealthCheckFailed' }]],
    [
      'is in a health check',
      [
        { ...READY, status: 'Unknown' },
        { type: 'Healthy', status: 'Unknown' },
      ],
    ],
    ['was unhealthy, and now waits', [WAITING, { type: 'Healthy', status: 'False' }]],
  ])('waits for a dependency that %s', (_, conditions) => {
    const live = stateAt(after);

    expect(passes({ ...live, db: withConditions(live.db, ...conditions) })).toEqual([false, false]);
  });

  test('is held while its annotation names the stamps of the last commit, which are all there', () => {
    const live = { ...stateAt(before, 'old'), 'db-gate': stateAt(after)['db-gate'] };

    expect(passes(stateAt(before), before)).toEqual([true, true]);
    expect(passes(live, before)).toEqual([false, false]);
  });

  test('is not released past a suspended gate', () => {
    const live = stateAt(after);
    const gate = { ...live['shop-gate'], spec: { suspend: true } };

    expect(isLetThrough(after.shop, { ...live, 'shop-gate': gate }, 'now')).toBe(false);
  });
});
