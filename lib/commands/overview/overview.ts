import { orderByDependency } from '../../base/graph';
import { compareText } from '../../base/names';
import { DEFAULT_ENVIRONMENT } from '../../lock/lock';
import { chartNamesIn } from '../../synth/stored/split';
import type { GivenEvidence, Outcome } from '../evidence/evidence';
import { type OutputHistory, versionIn } from '../releases/history';
import { imagesIn } from '../releases/images';
import { readPipelines } from '../releases/pipelines';
import { recordOf } from '../releases/record';
import { noSuch, outputTrees } from '../shared/output';

/** One chart in one environment, as the last commit has it. */
export interface Standing {
  readonly chart: string;
  readonly environment: string;
  /** The commit that brought this version. For a follower, it is the one whose output was copied. */
  readonly commit?: string;
  /** The tags of its images, by repository. Absent where the environment does not have the chart yet. */
  readonly images?: Readonly<Record<string, string>>;
  /** Absent with no source of evidence. */
  readonly state?: Outcome['state'];
  readonly detail?: string;
  /** Since when it is healthy. */
  readonly since?: string;
  /** Its source of evidence did not answer. */
  readonly isError?: true;
  /** How many newer versions the output has had, and when the first of those was committed. */
  readonly behind?: { readonly versions: number; readonly since: string };
  /** The output no longer has the chart. */
  readonly isDeleted?: true;
  /** It is rolled back, and stays so until its hold is ended. */
  readonly isHeld?: true;
}

/** Every chart, or the named ones, in every environment. Each environment comes after those that it follows. */
export async function readOverview(
  history: OutputHistory,
  asked: readonly string[],
  evidence: GivenEvidence,
): Promise<Standing[]> {
  const pipelines = readPipelines(history.project);
  const trees = outputTrees(history.project);
  const { order } = orderByDependency(trees, ({ environment }) =>
    trees.filter((one) => pipelines.get(environment)?.follows.includes(one.environment)),
  );
  const environments = order.map(({ environment, root }) =>
    root === history.project.output ? undefined : environment,
  );
  const chartsIn = (environment: string | undefined): Set<string> =>
    new Set([history.appliedAt(environment, 0), history.output(environment).at(0)].flatMap(chartNamesIn));
  const charts = new Map(environments.map((environment) => [environment, chartsIn(environment)]));
  const all = [...new Set([...charts.values()].flatMap((names) => [...names]))].sort(compareText);
  const missing = asked.find((name) => !all.includes(name));
  if (missing !== undefined) throw noSuch(`The last commit has no chart '${missing}'.`, missing, all);

  const wanted = all.filter((chart) => asked.length === 0 || asked.includes(chart));
  return Promise.all(
    wanted.flatMap((chart) =>
      environments
        .filter((environment) => charts.get(environment)?.has(chart))
        .map((environment) => standingOf(history, environment, chart, evidence)),
    ),
  );
}

async function standingOf(
  history: OutputHistory,
  environment: string | undefined,
  chart: string,
  evidence: GivenEvidence,
): Promise<Standing> {
  const release = history.currentRelease(environment, chart);
  const stored = release.read();
  const record = recordOf(history, release);
  const outcome = stored && evidence.covers(environment) ? await evidence.outcomeOf(release) : undefined;
  const source = stored && (record?.source ?? release.content);
  return {
    chart,
    environment: environment ?? DEFAULT_ENVIRONMENT,
    commit: stored && (record?.commit ?? release.commits[0]?.sha),
    images: stored && Object.fromEntries(imagesIn(stored)),
    state: outcome?.state,
    detail: outcome?.detail,
    since: outcome?.state === 'passed' ? new Date(outcome.since).toISOString() : undefined,
    isError: outcome?.state === 'unknown' ? outcome.isError : undefined,
    behind: lagOf(history, environment, chart, [source, release.content], record?.commit),
    isDeleted: versionIn(history.output(environment).at(0), chart).content === undefined || undefined,
    isHeld: release.isRollback || undefined,
  };
}

/** Goes back through a follower's output, to the version that is live or to the commit that it was copied from. */
function lagOf(
  history: OutputHistory,
  environment: string | undefined,
  chart: string,
  live: readonly (string | undefined)[],
  copiedFrom: string | undefined,
): Standing['behind'] {
  let behind: Standing['behind'];
  let [newer] = live;
  for (let position = 0; ; position++) {
    const commit = history.commitAt(position);
    if (!commit || commit.sha === copiedFrom || !history.isFollowerAt(environment, position)) return behind;
    const { content } = versionIn(history.output(environment).at(position), chart);
    if (live.includes(content)) return behind;
    const versions = (behind?.versions ?? 0) + (content === newer ? 0 : 1);
    behind = { versions, since: new Date(commit.time).toISOString() };
    newer = content;
  }
}
