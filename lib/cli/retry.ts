import { readProject } from '../commands/shared/config';
import { findWork, rolloutsOf, stepsOf, type Work } from '../commands/shared/work';
import { readLock } from '../lock';
import type { Command } from './command';
import { Decider } from './decide';
import { ENVIRONMENT } from './environment';

export const command: Command = {
  operands: 'NAME',
  minOperands: 1,
  maxOperands: 1,
  description: [
    'Runs a failed rollout, release Job or upgrade again. It raises the retry count in the lock and synthesizes.',
    'Commit and push the result. NAME is CHART/CONSTRUCT, or just one of the two if only one construct matches.',
  ].join('\n'),
  flags: { environment: ENVIRONMENT },
  formats: ['text', 'json'],
  examples: ['rollouts retry shop/rollout', 'rollouts retry migrate --environment staging'],

  async run(call, io) {
    const project = readProject(io.cwd);
    const decider = new Decider(project, call, io);
    const { environment, charts } = decider;
    const { retries } = readLock(project.folder, environment);
    const all = charts.flatMap((chart): Work<unknown>[] => [...stepsOf(chart), ...rolloutsOf(chart)]);
    const { name } = findWork(call.operands[0] ?? '', all, charts, 'rollout, release Job or upgrade');

    const retry = (retries.get(name) ?? 0) + 1;
    const outcome = { lines: [`${name}: will be tried again (retry ${retry}).`], fields: { environment, name, retry } };
    return decider.write({ type: 'retry', name }, outcome);
  },
};
