import { CliError } from '../base/errors';
import type { Io } from '../commands/shared/io';
import { CLEAR_SCREEN } from '../commands/shared/terminal';
import type { PlaceOf } from '../commands/status/checkout';
import { formatStatus } from '../commands/status/format';
import { readStatus } from '../commands/status/read';
import type { ChartStatus } from '../commands/status/state';
import { printJson } from './changes';
import { CLUSTER_FLAGS, type ClusterView, placeOfCheckout, polling, viewOf } from './cluster-view';
import type { Call, Command } from './command';
import { showOverview } from './status-overview';

export const command: Command = {
  operands: '[CHART…]',
  minOperands: 0,
  maxOperands: Infinity,
  description: [
    "Shows how far each chart's release is, for the commit that you have checked out: its Jobs, upgrades, rollouts",
    'and Flagger Canaries. A canary of another commit that is still running is shown too. It reads the cluster',
    'through kubectl, and exits with 1 if a release has failed or its runner cannot start. In an environment that',
    'follows others, it reports on the versions in live/.',
  ].join('\n'),
  flags: {
    watch: { help: 'Keep printing changes until interrupted. JSON has one line for each change' },
    ...CLUSTER_FLAGS,
    context: {
      value: '[ENVIRONMENT=]NAME',
      repeats: true,
      help: 'Passed to kubectl. With --all-environments, one for each environment',
    },
    'all-environments': { help: 'Show one table of every chart in every environment' },
    'commit-statuses': {
      value: 'github|gitlab',
      help: 'With --all-environments: read results from commit statuses',
    },
  },
  formats: ['text', 'json'],
  examples: [
    'rollouts status',
    'rollouts status shop --watch --context production',
    'rollouts status --all-environments --commit-statuses github',
  ],

  async run(call, io) {
    if (call.has('all-environments')) {
      return showOverview(call, io);
    }
    if (call.has('commit-statuses') || call.values('context').length > 1) {
      const flag = call.has('commit-statuses') ? '--commit-statuses' : 'More than one --context';
      throw new CliError(`${flag} is for the table of all environments.`, 'Add --all-environments.');
    }
    const view = viewOf(call, io);
    const { tree, charts, cluster } = view;
    const placeOf = placeIfKnown(view, call, io);
    const look = (): Promise<ChartStatus[]> => readStatus(charts, cluster, placeOf);
    const resultOf = (status: readonly ChartStatus[]): object => ({ environment: tree.environment, charts: status });

    if (!call.has('watch')) {
      const status = await look();
      if (call.format === 'json') printJson(io, resultOf(status));
      else io.out(formatStatus(status, io.hasColor));
      return status.some(({ state }) => state === 'failed') ? 1 : 0;
    }

    let shown = '';
    for await (const status of polling(look, io)) {
      const text = call.format === 'json' ? `${JSON.stringify(resultOf(status))}\n` : formatStatus(status, io.hasColor);
      const before = call.format === 'json' ? '' : io.isTerminal ? CLEAR_SCREEN : shown && '\n';
      if (text !== shown) io.out(before + text);
      shown = text;
    }
    return 0;
  },
};

/** Unlike `wait`, this is useful even if the checkout cannot be compared with the cluster's revision. */
function placeIfKnown(view: ClusterView, call: Call, io: Io): PlaceOf | undefined {
  try {
    return placeOfCheckout(view, call, io);
  } catch (error) {
    if (!(error instanceof CliError)) throw error;
    io.err(`warning: ${error.message} Each chart's state is that of the revision which Flux has.\n`);
    return undefined;
  }
}
