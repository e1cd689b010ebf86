import { join } from 'node:path';
import { Chart, Duration } from 'cdk8s';
import { vi } from 'vitest';
import { GitOpsApp, KnativeRollout, KnativeService, Metric, ReleaseJob } from '../../../../constructs';
import { readCharts } from '../../../../lib/commands/shared/output';
import { formatStatus } from '../../../../lib/commands/status/format';
import { readStatus } from '../../../../lib/commands/status/read';
import { markCondition } from '../../../../lib/protocol/gate-mark';
import { emptyLedger, ledgerData } from '../../../../lib/protocol/ledger';
import { candidateOf } from '../../../../lib/protocol/rollout-plan';
import { tempFolder } from '../../../support/app';

export const ago = (minutes: number) => new Date(Date.now() - minutes * 60_000).toISOString();

/** The output of an app whose `shop`, with or without a migration and a rollout, waits for `orders`. */
export function output({ hasRunner = true } = {}) {
  const root = join(tempFolder(), 'dist');
  const app = new GitOpsApp({ outdir: root, cluster: { prometheus: 'http://prometheus:9090' } });
  const container = { image: 'ghcr.io/acme/web:1' };
  const [orders, shop] = ['orders', 'shop'].map((name) => new Chart(app, name, { namespace: name }));
  shop.addDependency(orders);
  new KnativeService(orders, 'api', { container });
  const target = new KnativeService(shop, 'web', { container });
  if (hasRunner) {
    const analysis = { interval: Duration.minutes(1), threshold: 3, metrics: [Metric.successRate({ min: 99 })] };
    new ReleaseJob(shop, 'migrate', { container });
    new KnativeRollout(shop, 'rollout', { target, analysis, steps: [10, 50] });
  }
  const stderr = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  app.synth();
  stderr.mockRestore();
  return readCharts({ environment: 'default', root });
}

/**
 * A cluster in which Flux has just applied a chart's gate, with its release held. A test changes it and then looks.
 * A revision is named by its place: `earlier`, `current` or `later`.
 */
export function scene(chart = output().find(({ name }) => name === 'shop')) {
  const copy = (declared) => declared && { ...structuredClone(declared), status: { conditions: [] } };
  const [gate, release, verdict, job] = [chart.gate, chart.release, chart.verdict, chart.runner?.job].map(copy);
  if (job) Object.assign(job.metadata, { uid: 'job-uid', creationTimestamp: ago(0) });
  const rollout = chart.runner?.plan.rollouts[0];
  const candidate = rollout && candidateOf(rollout);
  const ledger = emptyLedger();
  const state = { job, pods: [], events: [], forbidden: [] as string[] };

  const setCondition = (object, condition) => {
    object.status.conditions = [...object.status.conditions.filter(({ type }) => type !== condition.type), condition];
  };
  const applied = (object, revision = 'current') => {
    Object.assign(object.status, { lastAppliedRevision: revision, lastAttemptedRevision: revision });
    setCondition(object, { type: 'Ready', status: 'True', reason: 'ReconciliationSucceeded' });
  };
  const waits = (object, name, how = 'is not ready according to readyExpr eval') => {
    const message = `dependency 'flux-system/${name}' ${how}`;
    setCondition(object, { type: 'Ready', status: 'False', reason: 'DependencyNotReady', message });
  };
  const fails = (object, reason, message) => {
    object.status.lastAttemptedRevision = 'current';
    setCondition(object, { type: 'Ready', status: 'False', reason, message });
  };
  const mark = (reason, text = '', { uid = 'job-uid', at = ago(0), name = job.metadata.name } = {}) =>
    setCondition(gate, markCondition(name, { reason, text, uid, at }));
  const markByHand = (reason) =>
    setCondition(gate, {
      type: 'Gate',
      status: 'True',
      reason,
      message: job.metadata.name,
      lastTransitionTime: ago(0),
    });
  const canary = (more = {}) => {
    const open = { type: 'knative', target: 'web', version: 'v', candidate, gate: 'job-uid', since: ago(1) };
    const progress = { phase: 'analysing', step: 1, steps: 2, passedRounds: 0, failedRounds: 0, share: 50 };
    ledger.rollouts.rollout = { rejected: [], open: { ...open, ...progress, ...more } as never };
  };

  const allowed = async <T>(resource: string, found: T) => {
    if (state.forbidden.includes(resource)) throw new Error(`${resource} is forbidden`);
    return found;
  };
  const cluster = {
    async get(asked) {
      const metadata = { namespace: chart.name, name: `${chart.name}-ledger` };
      const all = [gate, release, verdict, state.job, { kind: 'ConfigMap', metadata, data: ledgerData(ledger) }];
      const is = (named) => (one) =>
        one?.kind === named.kind && one.metadata.name === named.name && one.metadata.namespace === named.namespace;
      const found = asked.map((named) => all.find(is(named)));
      for (const { kind } of asked) await allowed(kind, kind);
      return (named) => found.find(is(named));
    },
    podsOf: () => allowed('pods', state.pods),
    eventsOf: ({ kind }) =>
      allowed(
        'events',
        state.events.filter(({ about }) => about === kind),
      ),
  };
  const look = async (placeOf = (revision = 'earlier') => revision as never) =>
    (await readStatus([chart], cluster, placeOf ?? undefined))[0];
  const text = async () => formatStatus([await look()], false);

  applied(gate);
  for (const held of [release, verdict].filter(Boolean)) {
    applied(held, 'earlier');
    waits(held, gate.metadata.name);
  }
  const moves = { setCondition, applied, waits, fails, mark, markByHand, canary };
  return { ...moves, chart, gate, release, verdict, job, rollout, candidate, ledger, state, look, text };
}
