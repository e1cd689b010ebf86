import { CliError } from '../base/errors';
import { OutputHistory } from '../commands/releases/history';
import { environmentsOf } from '../commands/rollback/environments';
import { listAsText, listVersions } from '../commands/rollback/list';
import { currentVersion } from '../commands/rollback/versions';
import { readProject } from '../commands/shared/config';
import { printJson } from './changes';
import type { Command } from './command';
import { ENVIRONMENT } from './environment';
import { EVIDENCE_FLAGS, evidenceOf, hasEvidence } from './evidence-flags';

const DEFAULT_LIMIT = '10';

export const command: Command = {
  operands: 'CHART',
  minOperands: 1,
  maxOperands: 1,
  description: [
    'Lists the committed versions of a chart, the newest first, and what each one changed. With --context or',
    '--commit-statuses, it also shows whether each one passed. Give a number or a commit from this list to',
    "'rollouts rollback --to'.",
  ].join('\n'),
  flags: {
    limit: { value: 'COUNT', help: `How many versions to list (default: ${DEFAULT_LIMIT})` },
    environment: ENVIRONMENT,
    ...EVIDENCE_FLAGS,
  },
  formats: ['text', 'json'],
  examples: ['rollouts history shop', 'rollouts history shop --environment production --context production=prod'],

  async run(call, io) {
    const limit = call.value('limit') ?? DEFAULT_LIMIT;
    if (!/^[1-9]\d*$/.test(limit))
      throw new CliError(`--limit ${limit} is not a count.`, 'Give a whole number from 1 up.');
    const [chart = ''] = call.operands;
    const project = readProject(io.cwd);
    const [environment] = environmentsOf(project, call.value('environment'), io.env);
    const history = new OutputHistory(project, io.env);
    const evidence = hasEvidence(call) ? evidenceOf(call, io, history) : undefined;
    const listed = await listVersions(currentVersion(history, environment, chart), Number(limit), evidence);

    const { versions, hasMore, hasError } = listed;
    if (call.format === 'json') printJson(io, { ok: !hasError, environment, chart, versions, hasMore });
    else io.out(listAsText(listed));
    return hasError ? 1 : 0;
  },
};
