import { CliError } from '../base/errors';
import { entryIn } from '../base/maps';
import { ClusterEvidence } from '../commands/evidence/cluster';
import { StatusEvidence } from '../commands/evidence/commit-statuses';
import { type Evidence, type GivenEvidence, type Outcome, sentence } from '../commands/evidence/evidence';
import { gitHostOf } from '../commands/evidence/git-hosts';
import { Revisions } from '../commands/evidence/revisions';
import { StatusReader } from '../commands/evidence/status-reader';
import { DAMAGED, type OutputHistory } from '../commands/releases/history';
import type { Release } from '../commands/releases/release';
import type { Io } from '../commands/shared/io';
import { noSuch, outputTrees } from '../commands/shared/output';
import { kubectlReader } from '../commands/status/kubectl';
import { DEFAULT_ENVIRONMENT } from '../lock/lock';
import type { Call, Flag } from './command';

export const EVIDENCE_FLAGS: Readonly<Record<string, Flag>> = {
  context: {
    value: 'ENVIRONMENT=CONTEXT',
    repeats: true,
    help: "Read an environment's results from its cluster, with this kube context",
  },
  kubeconfig: { value: 'FILE', help: 'Passed to kubectl' },
  'commit-statuses': {
    value: 'github|gitlab',
    help: 'Read results from commit statuses, for environments with no --context',
  },
};

/** Whether a call names any source of evidence. */
export function hasEvidence(call: Call): boolean {
  return call.has('context') || call.has('commit-statuses');
}

/**
 * The evidence that a call's flags name. No source is asked before the first question.
 *
 * @throws CliError for a wrong flag, or a missing variable
 */
export function evidenceOf(call: Call, io: Io, history: OutputHistory): GivenEvidence {
  const kind = call.value('commit-statuses');
  const statuses = kind === undefined ? undefined : new StatusEvidence(new StatusReader(gitHostOf(kind, io.env)));
  const revisions = new Revisions(history, io.env);
  const kubeconfig = call.values('kubeconfig').map((file) => `--kubeconfig=${file}`);
  const clusters = new Map<string, Evidence>();
  for (const [environment, context] of contextsOf(call, history)) {
    const cluster = kubectlReader([...kubeconfig, `--context=${context}`], { cwd: io.cwd, env: io.env });
    clusters.set(environment, new ClusterEvidence(context, cluster, revisions));
  }

  const ask = async (release: Release): Promise<Outcome> => {
    if (release.content === DAMAGED) return { state: 'unknown', detail: 'Its files cannot be read.' };
    const environment = release.environment ?? DEFAULT_ENVIRONMENT;
    try {
      const source = clusters.get(environment) ?? statuses;
      if (source) return await source.outcomeOf(release);
      const fix = `Add --context ${environment}=CONTEXT, or --commit-statuses.`;
      throw new CliError(`No source of evidence is given for ${environment}.`, fix);
    } catch (error) {
      if (!(error instanceof CliError)) throw error;
      return {
        state: 'unknown',
        detail: [sentence(error.message), error.fix].filter(Boolean).join(' '),
        isError: true,
      };
    }
  };
  const outcomes = new Map<string, Promise<Outcome>>();
  return {
    covers: (environment) => statuses !== undefined || clusters.has(environment ?? DEFAULT_ENVIRONMENT),
    outcomeOf: (release) =>
      entryIn(outcomes, `${release.environment} ${release.chart} ${release.commits.at(-1)?.sha}`, () => ask(release)),
  };
}

/** The environment may be left out where it is the only one. */
function contextsOf(call: Call, { project }: OutputHistory): Map<string, string> {
  const known = outputTrees(project).map(({ environment }) => environment);
  const contexts = new Map<string, string>();
  for (const given of call.values('context')) {
    const implied = known.length === 1 ? known[0] : undefined;
    const [, environment = implied, context] = /^(?:([^=]*)=)?(.*)$/s.exec(given) ?? [];
    if (!environment || !context) {
      const fix = `Write --context ENVIRONMENT=CONTEXT, once for each of: ${known.join(', ')}.`;
      throw new CliError(`--context ${given} does not name both an environment and a context.`, fix);
    }
    if (!known.includes(environment))
      throw noSuch(`--context names '${environment}', which is no environment.`, environment, known);
    if (contexts.has(environment))
      throw new CliError(`--context names ${environment} twice.`, 'An environment is one cluster.');
    contexts.set(environment, context);
  }
  return contexts;
}
