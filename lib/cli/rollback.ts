import { CliError } from '../base/errors';
import { OutputHistory } from '../commands/releases/history';
import { endHold } from '../commands/rollback/end-hold';
import { environmentsOf } from '../commands/rollback/environments';
import { asMarkdown, asText } from '../commands/rollback/format';
import { rollBack, rollBackFailed, titleOf } from '../commands/rollback/roll-back';
import { readProject } from '../commands/shared/config';
import type { FileChange } from '../commands/shared/file-changes';
import { reportIgnored } from '../commands/shared/ignored';
import type { Io } from '../commands/shared/io';
import { appFailed, fileChanges, listChanges, printJson } from './changes';
import type { Call, Command, ExitCode } from './command';
import { ENVIRONMENT } from './environment';
import { EVIDENCE_FLAGS, evidenceOf, hasEvidence } from './evidence-flags';

export const command: Command = {
  operands: '[CHART]',
  minOperands: 0,
  maxOperands: 1,
  description: [
    'Restores an earlier version of a whole chart from Git. No release Job, upgrade or analysis runs, and the chart',
    'is held at that version until you run --end-hold. By default it restores the previous version. With --context',
    'or --commit-statuses, it restores the newest version that is known to have passed. Commit and push the result.',
  ].join('\n'),
  flags: {
    to: { value: 'COMMIT|NUMBER', help: "The version to restore, as 'rollouts history' shows it" },
    failed: { help: 'Roll back every chart whose current release has failed, in every environment' },
    'end-hold': { help: "End the hold, so that changes to the chart's code reach the cluster again" },
    force: { help: 'End the hold even if that brings back the version that was rolled back' },
    environment: ENVIRONMENT,
    ...EVIDENCE_FLAGS,
  },
  formats: ['text', 'json', 'markdown'],
  examples: [
    'rollouts rollback shop',
    'rollouts rollback shop --to 2 --environment production',
    'rollouts rollback --failed --commit-statuses github',
    'rollouts rollback shop --end-hold',
  ],

  async run(call, io) {
    checkCall(call);
    const [chart] = call.operands;
    if (chart !== undefined && call.has('end-hold')) return runEndHold(chart, call, io);

    const project = readProject(io.cwd);
    const environments = environmentsOf(project, call.value('environment'), io.env, chart === undefined);
    const history = new OutputHistory(project, io.env);
    const evidence = evidenceOf(call, io, history);
    const { rollbacks, errors, files } = await (chart === undefined
      ? rollBackFailed(history, environments, evidence)
      : rollBack(
          history,
          { environment: environments[0], chart, to: call.value('to') },
          hasEvidence(call) ? evidence : undefined,
        ));

    for (const error of errors) io.err(`error: ${error}\n`);
    const dated = rollbacks.map(({ from, to, ...rest }) => {
      const [isoFrom, isoTo] = [from, to].map((commit) => ({ ...commit, time: new Date(commit.time).toISOString() }));
      return { ...rest, from: isoFrom, to: isoTo };
    });
    if (call.format === 'json') printJson(io, { ok: errors.length === 0, rollbacks: dated, errors, files });
    else io.out((call.format === 'markdown' ? asMarkdown : asText)(rollbacks));
    askToCommit(files, call, io);
    return errors.length > 0 ? 1 : 0;
  },
};

function checkCall(call: Call): void {
  const refuse = (flag: string, others: readonly string[]): void => {
    const other = call.has(flag) && others.find((one) => call.has(one));
    if (other) throw new CliError(`--${flag} and --${other} do not go together.`, 'Leave one of them out.');
  };
  refuse('failed', ['to', 'end-hold']);
  refuse('end-hold', ['to', ...Object.keys(EVIDENCE_FLAGS)]);
  if (call.has('force') && !call.has('end-hold'))
    throw new CliError('--force is only for --end-hold.', 'Leave it out.');
  if (call.has('failed') === call.operands.length > 0) {
    const message = call.has('failed') ? '--failed takes no chart.' : "'rollback' needs CHART, or --failed.";
    throw new CliError(message, "See 'rollouts rollback --help'.");
  }
  if (call.has('failed') && !hasEvidence(call))
    throw new CliError('--failed needs evidence of what has failed.', 'Add --context or --commit-statuses.');
}

async function runEndHold(chart: string, call: Call, io: Io): Promise<ExitCode> {
  const project = readProject(io.cwd);
  const [environment] = environmentsOf(project, call.value('environment'), io.env);
  const ended = await endHold({ project, environment, chart, isForced: call.has('force') }, io);
  if (!ended) return appFailed(call.format, io);
  const files = [...ended.files, ...(ended.draft ? fileChanges(project, ended.draft) : [])];
  const title = `End the hold on ${titleOf({ environment, chart })}`;
  if (call.format === 'json') printJson(io, { ok: true, environment, chart, next: ended.next, files });
  else io.out(`${call.format === 'markdown' ? '## ' : ''}${title}\n\n${ended.next}\n`);
  askToCommit(files, call, io);
  return 0;
}

/** On stderr, so that what goes to stdout can be the commit's message. */
function askToCommit(files: readonly FileChange[], call: Call, io: Io): void {
  const written = files.flatMap(({ path, change }) => (change === 'removed' ? [] : path));
  reportIgnored(written, 'warning', io);
  if (call.format !== 'json' && files.length > 0) io.err(`\nCommit and push these files:\n${listChanges(files)}`);
}
