import { parseDuration } from '../base/duration';
import { CliError } from '../base/errors';
import { byGit, byRevision } from '../commands/status/checkout';
import { formatStatus } from '../commands/status/format';
import { readStatus } from '../commands/status/read';
import { type ChartStatus, hasFailed } from '../commands/status/state';
import { printJson } from './changes';
import { CLUSTER_FLAGS, polling, viewOf } from './cluster-view';
import type { Call, Command } from './command';

/** How long to wait for Flux to recover from a failure: three attempts at a release. */
const RECOVERY_MS = 90_000;

export const command: Command = {
  operands: '[CHART…]',
  minOperands: 0,
  maxOperands: Infinity,
  description: [
    "Waits until this checkout's release of every chart, and no earlier one, is promoted, or until one has failed.",
    'Commit and push first. It reads the cluster through kubectl.',
  ].join('\n'),
  flags: {
    timeout: { value: 'DURATION', help: 'Give up after this long, such as 30m, and exit with 2 (default: never)' },
    ...CLUSTER_FLAGS,
  },
  formats: ['text', 'json'],
  examples: ['git push && rollouts wait --timeout 1h', 'rollouts wait shop --environment staging --context staging'],

  async run(call, io) {
    const deadline = Date.now() + timeoutOf(call);
    const { tree, charts, cluster } = viewOf(call, io);
    const revision = call.value('revision');
    const placeOf = revision === undefined ? byGit(tree.root, io.env) : byRevision(revision);

    const latest = new Map<string, ChartStatus>();
    const failingSince = new Map<string, number>();
    const look = async (): Promise<ChartStatus[]> => {
      // A promotion is final, whatever later commits do to that chart.
      const inProgress = charts.filter(({ name }) => latest.get(name)?.state !== 'promoted');
      for (const status of await readStatus(inProgress, cluster, placeOf)) {
        const { chart, mayRecover, state } = status;
        const text = formatStatus([status], false);
        const before = latest.get(chart);
        const hasChanged = !before || text !== formatStatus([before], false);
        if (hasChanged && state !== 'promoted' && (mayRecover || !hasFailed(status))) io.err(text);
        latest.set(chart, status);
        // Never reset, since Flux shows no failure while it tries again.
        if (mayRecover && !failingSince.has(chart)) failingSince.set(chart, Date.now());
      }
      return [...latest.values()];
    };
    const hasFailedPermanently = (status: ChartStatus): boolean =>
      hasFailed(status) && (!status.mayRecover || Date.now() - (failingSince.get(status.chart) ?? 0) >= RECOVERY_MS);

    for await (const status of polling(look, io)) {
      const ok = status.every(({ state }) => state === 'promoted');
      const isLate = Date.now() >= deadline;
      if (!ok && !isLate && !status.some(hasFailedPermanently)) continue;

      if (call.format === 'json') printJson(io, { ok, environment: tree.environment, charts: status });
      else io.out(formatStatus(status, io.hasColor));
      if (ok || status.some(hasFailed)) return ok ? 0 : 1;
      break;
    }
    throw new CliError(`The release has not finished after ${call.value('timeout')}. It continues in the cluster.`);
  },
};

function timeoutOf(call: Call): number {
  const given = call.value('timeout');
  const millis = given === undefined ? Infinity : parseDuration(given);
  if (millis !== undefined && millis >= 0) return millis;
  throw new CliError(`'${given}' is not a duration.`, 'Write --timeout with a unit, such as 90s, 30m or 2h.');
}
