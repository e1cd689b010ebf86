import { parseDuration } from '../base/duration';
import { CliError } from '../base/errors';
import { formatStatus } from '../commands/status/format';
import { Patience } from '../commands/status/patience';
import { readStatus } from '../commands/status/read';
import { type ChartStatus, hasFailed } from '../commands/status/state';
import { SILENCE_MINUTES } from '../protocol/gate-mark';
import { printJson } from './changes';
import { CLUSTER_FLAGS, placeOfCheckout, polling, viewOf } from './cluster-view';
import type { Call, Command } from './command';

export const command: Command = {
  operands: '[CHART…]',
  minOperands: 0,
  maxOperands: Infinity,
  description: [
    'Waits until the commit that you have checked out is released in every chart, or until one release has failed.',
    'Commit and push first. It reads the cluster through kubectl. A runner that cannot start counts as failed after',
    `${SILENCE_MINUTES} minutes.`,
  ].join('\n'),
  flags: {
    timeout: { value: 'DURATION', help: 'Give up after this long, such as 30m, and exit with 2 (default: never)' },
    ...CLUSTER_FLAGS,
  },
  formats: ['text', 'json'],
  examples: ['git push && rollouts wait --timeout 1h', 'rollouts wait shop --environment staging --context staging'],

  async run(call, io) {
    const deadline = Date.now() + timeoutOf(call);
    const view = viewOf(call, io);
    const { tree, charts, cluster } = view;
    const placeOf = placeOfCheckout(view, call, io);

    const latest = new Map<string, ChartStatus>();
    const patience = new Patience();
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
      }
      return [...latest.values()];
    };

    for await (const status of polling(look, io)) {
      const ok = status.every(({ state }) => state === 'promoted');
      const isLate = Date.now() >= deadline;
      if (!ok && !isLate && !status.some((one) => patience.isOver(one))) continue;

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
