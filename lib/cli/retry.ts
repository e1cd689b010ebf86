import { readProject } from '../commands/shared/config';
import { chooseTree, readCharts } from '../commands/shared/output';
import { findWork, rolloutsOf, stepsOf, type Work } from '../commands/shared/work';
import { readLock } from '../lock';
import { appFailed } from './changes';
import type { Command } from './command';
import { ENVIRONMENT } from './environment';
import { draftEdits, writeEdits } from './lock-edit';

export const command: Command = {
  operands: 'NAME',
  minOperands: 1,
  maxOperands: 1,
  description: [
    'Retries a failed rollout, release Job or upgrade: increases its retry count in the lock, and synthesizes.',
    'NAME is CHART/CONSTRUCT, or either part where that fits only one. It does not commit.',
  ].join('\n'),
  flags: { environment: ENVIRONMENT },
  formats: ['text', 'json'],
  examples: ['rollouts retry shop/rollout', 'rollouts retry migrate --environment staging'],

  async run(call, io) {
    const project = readProject(io.cwd);
    const tree = chooseTree(project, call.value('environment'));
    const { environment } = tree;
    const { retries } = readLock(project.folder, environment);
    const charts = readCharts(tree);
    const all = charts.flatMap((chart): Work<unknown>[] => [...stepsOf(chart), ...rolloutsOf(chart)]);
    const { name } = findWork(call.operands[0] ?? '', all, charts, 'rollout, release Job or upgrade');

    const draft = await draftEdits(project, environment, [{ type: 'retry', name }], io);
    if (!draft) return appFailed(call.format, io);
    const retry = (retries.get(name) ?? 0) + 1;
    const outcome = { lines: [`${name}: will be tried again (retry ${retry}).`], fields: { environment, name, retry } };
    return writeEdits(project, draft, outcome, call, io);
  },
};
