import { CliError } from '../base/errors';
import { printable } from '../base/printable';
import { readOverview } from '../commands/overview/overview';
import { formatOverview } from '../commands/overview/table';
import { OutputHistory } from '../commands/releases/history';
import { readProject } from '../commands/shared/config';
import type { Io } from '../commands/shared/io';
import { SYNTH_FIRST } from '../commands/shared/output';
import { printJson } from './changes';
import type { Call, ExitCode } from './command';
import { evidenceOf } from './evidence-flags';

/** `status --all-environments`. It exits with 1 if a release has failed, and else with 2 if a source did not answer. */
export async function showOverview(call: Call, io: Io): Promise<ExitCode> {
  const misplaced = ['watch', 'environment', 'revision'].find((flag) => call.has(flag));
  if (misplaced) throw new CliError(`--${misplaced} does not go with --all-environments.`, 'Remove one of them.');
  const history = new OutputHistory(readProject(io.cwd), io.env);
  const charts = call.operands.map((name) => name.replace(/\/.*/s, ''));
  const rows = await readOverview(history, charts, evidenceOf(call, io, history));
  if (rows.length === 0)
    throw new CliError('The last commit has no output of a GitOpsApp.', `${SYNTH_FIRST} Then commit.`);

  if (call.format === 'json') printJson(io, { charts: rows });
  else io.out(formatOverview(rows, Date.now(), io.hasColor));
  const errors = new Set(rows.flatMap(({ isError, detail = '' }) => (isError ? detail : [])));
  for (const error of errors) io.err(`error: ${printable(error)}\n`);
  if (rows.some(({ state }) => state === 'failed')) return 1;
  return errors.size > 0 ? 2 : 0;
}
