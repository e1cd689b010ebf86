import { resolve } from 'node:path';
import { CliError } from '../base/errors';
import { isDnsLabel } from '../base/names';
import { Checkout } from '../commands/ci/checkout';
import { type CiContext, worstOf } from '../commands/ci/context';
import { githubJob } from '../commands/ci/github';
import { gitlabJob } from '../commands/ci/gitlab';
import type { CiJob } from '../commands/ci/host';
import { review } from '../commands/ci/review';
import { update } from '../commands/ci/update';
import { readProject } from '../commands/shared/config';
import type { Io } from '../commands/shared/io';
import { noSuch } from '../commands/shared/output';
import { printJson } from './changes';
import { CLUSTER_FLAGS } from './cluster-flags';
import type { Call, Command } from './command';
import { EVIDENCE_FLAGS } from './evidence-flags';

const JOBS = ['review', 'update'];

const CHECK_FLAGS: Command['flags'] = {
  ...CLUSTER_FLAGS,
  crds: { value: 'DIR', help: "Passed to 'check'" },
  baseline: { value: 'FILE', help: "Passed to 'check'" },
};

/** The app needs none of them. */
const TOKENS = ['GITHUB_TOKEN', 'GH_TOKEN', 'GITLAB_TOKEN', 'ROLLOUTS_COMMENT_TOKEN'];

export const command: Command = {
  operands: 'review|update',
  minOperands: 1,
  maxOperands: 1,
  description: [
    "Runs a job of the CI that 'rollouts init' writes, in GitHub Actions or GitLab CI. 'review' checks a pull",
    "request and posts its plan as a comment. 'update' runs 'synth', 'rollback --failed' and 'advance' on the",
    'default branch, and commits and pushes each result. If the branch is protected, it opens a pull request',
    'instead.',
  ].join('\n'),
  flags: {
    approve: { value: 'ENVIRONMENT', help: "With 'update': approve this environment, and advance it too" },
    ...EVIDENCE_FLAGS,
    ...CHECK_FLAGS,
  },
  formats: ['text', 'json'],
  examples: ['rollouts ci review', 'rollouts ci update --commit-statuses github'],

  async run(call, given) {
    const [name = ''] = call.operands;
    if (!JOBS.includes(name)) throw noSuch(`There is no job '${name}'.`, name, JOBS);
    const stray = name === 'review' && ['approve', ...Object.keys(EVIDENCE_FLAGS)].find((flag) => call.has(flag));
    if (stray) throw new CliError(`--${stray} is only for 'update'.`, 'Remove it.');
    const approved = call.value('approve');
    if (approved !== undefined && !isDnsLabel(approved))
      throw new CliError(`'${approved}' is not the name of an environment.`, "Give one name, such as 'production'.");

    const context = contextOf(call, call.format === 'json' ? { ...given, out: given.err } : given);
    const steps = name === 'update' ? await update(context, approved) : undefined;
    const status = steps ? worstOf(steps.map((step) => step.status)) : await review(context);
    if (call.format === 'json') printJson(given, { ok: status === 0, steps });
    return status;
  },
};

function contextOf(call: Call, io: Io): CiContext {
  // `plan` runs at the top of the repository, and has to find the settings from there.
  const passed = (flags: Command['flags']): string[] =>
    Object.keys(flags).flatMap((flag) =>
      call.values(flag).map((value) => `--${flag}=${flag === 'cluster' ? resolve(io.cwd, value) : value}`),
    );
  const withoutTokens = Object.fromEntries(Object.entries(io.env).filter(([name]) => !TOKENS.includes(name)));
  return {
    job: jobOf(io.env),
    checkout: new Checkout(readProject(io.cwd), io.env),
    io,
    flags: { plan: passed(CLUSTER_FLAGS), check: passed(CHECK_FLAGS), evidence: passed(EVIDENCE_FLAGS) },
    async run(args, cwd = io.cwd) {
      let out = '';
      const env = args[0] === 'synth' ? withoutTokens : io.env;
      const status = await call.dispatch(args, { ...io, cwd, env, hasColor: false, out: (text) => (out += text) });
      return { status, out };
    },
  };
}

function jobOf(env: NodeJS.ProcessEnv): CiJob {
  if (env.GITHUB_ACTIONS === 'true') return githubJob(env);
  if (env.GITLAB_CI === 'true') return gitlabJob(env);
  throw new CliError(
    'This command is for GitHub Actions and GitLab CI.',
    "Elsewhere, run 'rollouts synth --verify', 'check', 'plan', 'rollback --failed' and 'advance' yourself.",
  );
}
