import { describe, expect, test } from 'vitest';
import { readCharts } from '../../../../lib/commands/shared/output';
import { tempFolder } from '../../../support/app';
import { releasedExamples, releasedOutput, releasedPlan } from '../../../support/released';
import { writeFiles } from '../plan/repository';
import { ago, output, scene } from './scene';

const stateOf = ({ parts }, name) => parts.find((part) => part.name === name).state;

function released(example: string) {
  const root = tempFolder();
  writeFiles(root, releasedOutput(example));
  return readCharts({ environment: 'default', root });
}

describe('the output', () => {
  test("gives each chart's runner, verdict, stamps and dependencies", () => {
    const [orders, shop] = output().sort((a, b) => a.name.localeCompare(b.name));

    expect(shop.runner.job.metadata.name).toBe(shop.gate.metadata.annotations['cdk8s-rollouts/gate']);
    expect(shop.runner.plan).toMatchObject({ steps: [{ name: 'migrate' }], rollouts: [{ name: 'rollout' }] });
    expect(shop.verdict.metadata.name).toBe('shop-verdict');
    expect([...shop.upstream.values()]).toEqual(['orders', 'orders']);
    expect(orders).toMatchObject({
      runner: undefined,
      verdict: undefined,
      stamps: ['orders/gate/configmap.shop-order.yaml', 'orders/release/configmap.orders-content.yaml'],
    });
  });

  test.each(releasedExamples)('of 0.1.0 is read for %s', (example) => {
    const { chart, steps, rollouts } = JSON.parse(releasedPlan(example));
    const names = (work) => work.map(({ name }) => name);

    const { runner, verdict } = released(example).find(({ name }) => name === chart);

    expect(names([...runner.plan.steps, ...runner.plan.rollouts])).toEqual(names([...steps, ...rollouts]));
    expect(verdict).toBeUndefined();
  });

  test('of 0.1.0 is followed through its Job, which sets no mark', async () => {
    const { gate, release, job, fails, applied, setCondition, look } = scene(released('rollout-replica')[0]);
    fails(gate, 'HealthCheckFailed', `stalled resources: [Lease/prices/${job.metadata.name} status: 'Failed']`);
    expect(await look()).toMatchObject({ state: 'running' });

    setCondition(job, { type: 'Complete', status: 'True' });
    applied(gate);
    applied(release);
    expect(await look()).toMatchObject({ state: 'promoted' });
  });
});

describe('a chart with a runner', () => {
  test('and its rollout are promoted only once the release is applied and the runner has succeeded', async () => {
    const { mark, canary, applied, release, ledger, look } = scene();
    const seen = [];
    const note = async () => {
      const status = await look();
      seen.push(`${status.state} ${status.parts[1].state}: ${status.parts[1].detail.replace(/[0-9a-f]{10}/, 'X')}`);
    };

    await note();
    mark('Passed');
    canary({ phase: 'passed' });
    await note();
    applied(release);
    await note();
    mark('Succeeded');
    ledger.rollouts = {};
    await note();

    expect(seen).toEqual([
      'running pending: candidate X has not started',
      'running running: candidate X has passed, and its release is not applied yet',
      'running running: candidate X has passed, and its release is not healthy yet',
      'promoted promoted: candidate X has passed',
    ]);
  });

  test('is not promoted on a success whose release Flux has not applied at this commit', async () => {
    const { mark, ledger, rollout, look } = scene();
    mark('Succeeded');
    ledger.rollouts.rollout = { promoted: rollout.version, rejected: [] };

    const status = await look();

    expect([status.state, stateOf(status, 'rollout')]).toEqual(['running', 'pending']);
  });

  test.each([
    ['another Job', { name: 'shop-gate-0123456789' }],
    ['an earlier Job of the same name', { uid: 'earlier-uid' }],
  ])('takes neither the success nor the failure of %s for its own', async (_, whose) => {
    const { mark, applied, release, look } = scene();
    applied(release);

    for (const reason of ['Succeeded', 'Failed']) {
      mark(reason, 'Old news.', whose);
      expect(await look()).toMatchObject({ state: 'running' });
    }
  });

  test.each(['Failed', 'ReleaseFailed'])('fails at once with the text of the mark %s', async (reason) => {
    const { mark, applied, release, look } = scene();
    if (reason === 'ReleaseFailed') applied(release);
    mark(reason, 'Service shop/web: it crashes.');

    const { state, detail, mayRecover } = await look();

    expect([state, detail, mayRecover]).toEqual(['failed', 'Service shop/web: it crashes.', undefined]);
  });

  test("leaves room for Flux's next try at a release that it cannot apply", async () => {
    const { mark, fails, release, look } = scene();
    fails(release, 'ReconciliationFailed', 'webhook is down');
    mark('ReleaseFailed', 'Kustomization shop: webhook is down');

    expect(await look()).toMatchObject({ state: 'failed', mayRecover: true });
  });

  test('is promoted while its gate is still at an earlier commit, with or without Git', async () => {
    const { mark, applied, waits, gate, release, look } = scene();
    applied(gate, 'earlier');
    waits(gate, 'orders-gate');
    applied(release);
    mark('Succeeded');

    expect([(await look()).state, (await look(null)).state]).toEqual(['promoted', 'promoted']);
  });

  test("under a later runner is promoted if Flux's verdict has passed, and superseded if not", async () => {
    const { mark, applied, gate, release, verdict, state, look } = scene();
    applied(gate, 'later');
    applied(release);
    mark('Running', '', { name: 'shop-gate-0123456789' });
    state.job = undefined;
    expect(await look()).toMatchObject({ state: 'superseded' });

    applied(verdict);
    expect(await look()).toMatchObject({ state: 'promoted' });
  });

  test('says how to get back a Job that was deleted to try again', async () => {
    const { mark, state, look } = scene();
    mark('Failed', 'Old news.');
    state.job = undefined;

    const detail = expect.stringContaining('flux reconcile kustomization shop-gate -n flux-system');
    expect(await look()).toMatchObject({ state: 'pending', detail });
  });

  test('fails if its runner has ended and the mark is lost', async () => {
    const { job, setCondition, look } = scene();
    setCondition(job, { type: 'Complete', status: 'True' });
    job.status.completionTime = ago(0);
    expect(await look()).toMatchObject({ state: 'running' });

    job.status.completionTime = ago(2);
    expect(await look()).toMatchObject({
      state: 'failed',
      detail: expect.stringContaining('mark on the gate is gone'),
    });
  });

  test('does not fail on a rejection that a full promotion overrules', async () => {
    const { chart, ledger, candidate, look } = scene();
    ledger.rollouts.rollout = { rejected: [{ candidate, reason: 'Too many errors.', at: ago(9) }] };
    expect(await look()).toMatchObject({ state: 'failed', detail: 'rollout: Too many errors.' });

    const promotions = JSON.stringify({ rollout: { candidate, full: true } });
    Object.assign(chart.gate.metadata.annotations, { 'cdk8s-rollouts/promotions': promotions });
    expect(await look()).toMatchObject({ state: 'running' });
  });

  test.each(['gate', 'release'])('says that its %s is suspended', async (which) => {
    const made = scene();
    made[which].spec.suspend = true;
    const detail = expect.stringContaining(`The Kustomization ${made[which].metadata.name} is suspended`);
    expect(await made.look()).toMatchObject({ state: 'pending', detail });

    made.canary();
    expect(await made.look()).toMatchObject({ state: 'paused', detail });
  });

  test.each([
    ['gate', 'orders', undefined, 'It waits for the chart orders.'],
    ['gate', 'orders-gate', 'revision is not up to date', 'It waits for the chart orders.'],
    ['release', 'orders-gate', undefined, 'It waits for the chart orders.'],
    ['gate', 'istio', 'is not ready', 'It waits for the Kustomization flux-system/istio.'],
    [
      'gate',
      'istio',
      'not found: no',
      'It waits for the Kustomization flux-system/istio, which is not in the cluster.',
    ],
  ])('says in plain words that its %s waits for %s (%s)', async (which, name, how, detail) => {
    const made = scene();
    made.applied(made.gate, 'earlier');
    made.waits(made[which], name, how);

    expect(await made.look()).toMatchObject({ state: 'pending', detail });
  });
});

describe('a live canary of another commit', () => {
  const line = /\n {2}rollout +running +█{10}░{10} 50% +candidate other of another commit: analysing, step 2 of 2\n/;

  test('shows beside the reverted rollout, and does not decide the state', async () => {
    const { applied, waits, gate, canary, state, look, text } = scene();
    applied(gate, 'earlier');
    waits(gate, 'orders');
    state.job = undefined;
    canary({ candidate: 'other' });

    expect(await text()).toMatch(line);
    expect(await look()).toMatchObject({
      state: 'pending',
      otherCanaries: [{ name: 'rollout', candidate: 'other', share: 50, phase: 'analysing' }],
    });
  });

  test('shows when the checkout has no runner any more, if the ledger may be read', async () => {
    const { applied, gate, canary, state, look, text } = scene(output({ hasRunner: false }).at(-1));
    applied(gate, 'earlier');
    gate.status.inventory = { entries: [{ id: 'shop_shop-gate-0123456789_batch_Job' }] };
    canary({ candidate: 'other' });
    expect(await text()).toMatch(line);

    state.forbidden.push('ConfigMap');
    expect(await look()).toMatchObject({ state: 'pending', otherCanaries: undefined });
  });

  test("is not this checkout's own", async () => {
    const { canary, look } = scene();
    canary();

    expect(await look()).toMatchObject({ parts: [{}, { state: 'running', share: 50 }], otherCanaries: undefined });
  });
});
