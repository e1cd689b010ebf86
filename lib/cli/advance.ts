import { relative } from 'node:path';
import { CliError } from '../base/errors';
import { type Advance, type AdvanceOptions, planAdvance } from '../commands/advance/advance';
import { asMarkdown, asText } from '../commands/advance/format';
import { OutputHistory } from '../commands/releases/history';
import { Live } from '../commands/releases/live';
import { readPipelines } from '../commands/releases/pipelines';
import { type Project, readProject } from '../commands/shared/config';
import { reportIgnored } from '../commands/shared/ignored';
import type { Io } from '../commands/shared/io';
import { chooseTree, noSuch } from '../commands/shared/output';
import { withSignalsCaught } from '../commands/shared/run-app';
import { runProgram } from '../sources/programs/run';
import type { Pipeline } from '../synth/stored/pipeline';
import { chartNamesIn } from '../synth/stored/split';
import { printJson } from './changes';
import type { Call, Command } from './command';
import { EVIDENCE_FLAGS, evidenceOf } from './evidence-flags';

const OVERRIDES = ['approve', 'force', 'ignore-windows'] as const;

export const command: Command = {
  operands: '[CHART…]',
  minOperands: 0,
  maxOperands: Infinity,
  description: [
    'Moves each chart to the next environment of a pipeline. It finds the newest version that has passed and soaked',
    'in the earlier environments, and copies that version from the output to live/. It does not run your app or',
    "commit, and is safe to repeat. If a result cannot be read or a move fails 'check', it makes the other moves",
    'and exits with 1.',
  ].join('\n'),
  flags: {
    environment: { value: 'NAME', help: 'Advance only this environment (default: all that follow another)' },
    ...EVIDENCE_FLAGS,
    approve: { help: 'Approve the versions that are ready, in an environment that needs approval' },
    force: { help: 'Move the latest commit even if it has not passed, soaked or been approved' },
    'ignore-windows': { help: 'Move even outside the release windows, or during a freeze' },
    'dry-run': { help: 'Show what would move, and write nothing' },
  },
  formats: ['text', 'json', 'markdown'],
  examples: [
    'rollouts advance --commit-statuses github',
    'rollouts advance --context staging=kind-staging --context prod-eu=eu-1',
    'rollouts advance shop --environment prod-eu --force',
  ],

  async run(call, io) {
    const project = readProject(io.cwd);
    const pipelines = readPipelines(project);
    const chosen = choose(call, io, pipelines);
    if (chosen.length === 0) {
      io.err("No environment follows another, so there is nothing to advance. See 'follows' of GitOpsApp.\n");
      if (call.format === 'json') printJson(io, { ok: true, changed: false, environments: [] });
      return 0;
    }

    const history = new OutputHistory(project, io.env);
    checkCharts(call.operands, chosen, history);
    const options: AdvanceOptions = {
      history,
      evidence: evidenceOf(call, io, history),
      now: Date.now(),
      pipelines,
      charts: call.operands,
      flags: new Set(OVERRIDES.filter((flag) => call.has(flag))),
    };
    const advances: Advance[] = [];
    for (const pipeline of chosen) advances.push(await planAdvance(pipeline, options));

    const changed = advances.filter(({ live, files }) => !live.holds(files));
    const paths = changed.flatMap(({ live, files }) =>
      [...files.keys()].map((path) => `${relative(io.cwd, live.root)}/${path}`),
    );
    if (reportIgnored(paths, 'error', io).length > 0) throw new CliError('Nothing was changed.');
    if (!call.has('dry-run')) {
      await withSignalsCaught(async () => {
        for (const { live, files } of changed) await live.write(files);
      });
    }

    const results = advances.map(({ result }) => result);
    const errors = new Set(results.flatMap((result) => result.errors));
    if (call.format === 'json')
      printJson(io, { ok: errors.size === 0, changed: changed.length > 0, environments: results });
    else io.out(call.format === 'markdown' ? asMarkdown(results) : asText(results));
    if (hasUncommittedOutput(project, io))
      io.err('warning: The output has changes that are not committed. Only what is committed can advance.\n');
    for (const error of errors) io.err(`error: ${error}\n`);
    if (changed.length > 0 && call.format === 'text') {
      const folders = changed.map(({ live }) => live.name).join(', ');
      io.err(call.has('dry-run') ? 'Nothing was written.\n' : `Commit and push ${folders} to apply the change.\n`);
    }
    return errors.size > 0 ? 1 : 0;
  },
};

function hasUncommittedOutput({ folder, output }: Project, { env }: Io): boolean {
  const args = ['--no-optional-locks', '--literal-pathspecs', 'status', '--porcelain', '--', output];
  const status = runProgram('git', args, { cwd: folder, env });
  return status.ok && status.stdout.length > 0;
}

function choose(call: Call, io: Io, pipelines: ReadonlyMap<string, Pipeline>): Pipeline[] {
  const asked = call.value('environment');
  const names = [...pipelines.keys()].join(', ');
  if (asked === undefined) {
    const flag = pipelines.size > 1 && OVERRIDES.find((one) => call.has(one));
    if (flag)
      throw new CliError(`--${flag} is for one environment at a time.`, `Add --environment with one of: ${names}.`);
    return [...pipelines.values()];
  }
  const pipeline = pipelines.get(chooseTree(readProject(io.cwd), asked).environment);
  if (pipeline) return [pipeline];
  throw new CliError(
    `The environment ${asked} follows no other: Flux applies its output as soon as that is pushed.`,
    names ? `Use one of: ${names}.` : "Give its GitOpsApp the prop 'follows'.",
  );
}

function checkCharts(asked: readonly string[], pipelines: readonly Pipeline[], history: OutputHistory): void {
  if (asked.length === 0) return;
  const known = new Set(
    pipelines.flatMap(({ environment }) => [
      ...chartNamesIn(history.output(environment).at(0)),
      ...new Live(history.project, environment).tree.charts.keys(),
    ]),
  );
  const missing = asked.find((name) => !known.has(name));
  if (missing !== undefined) throw noSuch(`No commit has a chart '${missing}' to advance.`, missing, [...known]);
}
