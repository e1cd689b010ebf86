import { posix } from 'node:path';
import { CliError } from '../../base/errors';
import { at } from '../../base/json';
import type { KubeObject } from '../../kube/object';
import { conditionOf } from '../../kube/readiness';
import { chartNamesIn } from '../../synth/stored/split';
import type { StoredChart } from '../../synth/stored/stored-chart';
import { FLUX_OWNER, FLUX_OWNER_NAMESPACE } from '../../systems/flux/names';
import { versionIn } from '../releases/history';
import type { Release } from '../releases/release';
import type { ListingReader } from '../status/kubectl';
import { type ClusterLook, lookAt, treeOf } from './cluster-look';
import { outcomeAtWork, outcomeReplaced, outcomesIn } from './cluster-release';
import { type Evidence, type Outcome, timeText } from './evidence';
import { attemptedBy, historyOf, stayOf } from './flux-history';
import type { Revisions } from './revisions';
import { asOutput, pathOf } from './stored';

/** Asks the cluster of one environment. It looks once, at the first question, so all its answers are of one moment. */
export class ClusterEvidence implements Evidence {
  private look?: Promise<ClusterLook>;

  constructor(
    private readonly context: string,
    private readonly cluster: ListingReader,
    private readonly revisions: Revisions,
  ) {}

  /** @throws CliError if the cluster cannot be read, or is not that of the release's environment */
  async outcomeOf(release: Release): Promise<Outcome> {
    this.look ??= lookAt(this.cluster, release.environment, this.revisions).catch((error) => {
      throw error instanceof CliError ? new CliError(`Context ${this.context}: ${error.message}`, error.fix) : error;
    });
    const look = await this.look;
    const latest = this.latestOf(release);
    if (!latest) return { state: 'unknown', detail: 'The environment has never had a chart.' };
    const root = this.rootOf(look, latest, release);
    const stored = release.read();
    if (!stored) return this.outcomeOfDeletion(look, release, posix.join(treeOf(latest), release.chart), root);

    const placeOf = (revision: string | undefined) => this.revisions.placeOf(revision, release);
    const revision = look.revisionOf(stored);
    this.checkRevision(revision, release);
    const inquiry = {
      look,
      chart: asOutput(stored),
      committedAt: release.commits[0]?.time ?? 0,
      replacedAt: release.next?.commits[0]?.time,
      placeOf,
    };
    const atWork = look.atWork.get(release.chart);
    if (placeOf(revision) === 'current' && atWork) return outcomeAtWork(inquiry, atWork);
    const isDeleted = revision === undefined && placeOf(attemptedBy(root)) === 'later';
    if (placeOf(revision) === 'later' || isDeleted) return outcomeReplaced(inquiry);
    return { state: 'unknown', detail: `Flux has not reached it: ${whyBehind(look, stored, revision)}.` };
  }

  /** The chart as it last was in its environment, or else any chart there. It tells where the cluster should point. */
  private latestOf({ environment, chart }: Release): StoredChart | undefined {
    const { history } = this.revisions;
    const head = history.appliedAt(environment, 0);
    for (const name of [chart, ...chartNamesIn(head)]) {
      const { stored } = versionIn(head, name);
      if (stored) return stored;
    }
    for (const release of history.releases(environment, chart)) if (release.read()) return release.read();
    return undefined;
  }

  /** The Kustomization that applies the environment's `flux/`. Finding it shows that this is the right cluster. */
  private rootOf(look: ClusterLook, latest: StoredChart, { environment }: Release): KubeObject | undefined {
    const tree = treeOf(latest);
    const own = look.kustomizations.filter((one) => pathOf(one).startsWith(`${tree}/`));
    const gate = look.live(latest.kustomizations.gate);
    if (own.length === 0 || (gate && !own.includes(gate))) {
      const trees = look.kustomizations.flatMap((one) => /^(.*)\/[^/]+\/gate$/.exec(pathOf(one))?.[1] ?? []);
      const found = trees.length > 0 ? `applies ${[...new Set(trees)].join(' and ')}` : 'applies no app';
      throw new CliError(
        `Context ${this.context} ${found}, and not ${tree}.`,
        `Give the context of the cluster that runs ${environment ?? 'the app'}, and point its Flux at ${tree}/flux.`,
      );
    }
    const labels = (gate ?? own.find((one) => pathOf(one).endsWith('/gate')))?.metadata.labels;
    const owner = look.kustomizations.find(
      ({ metadata }) => metadata.name === labels?.[FLUX_OWNER] && metadata.namespace === labels[FLUX_OWNER_NAMESPACE],
    );
    const root = own.find((one) => pathOf(one) === `${tree}/flux`);
    if (!root && owner && pathOf(owner).endsWith(`/${environment}/flux`)) {
      throw new CliError(
        `In context ${this.context}, the Kustomization ${owner.metadata.name} applies ${pathOf(owner)}.`,
        `Point it at ${tree}/flux.`,
      );
    }
    return root ?? owner;
  }

  private checkRevision(revision: string | undefined, { environment, chart }: Release): void {
    if (revision === undefined || this.revisions.locate(revision, environment, chart)) return;
    throw new CliError(
      `In context ${this.context}, Flux is at ${revision}, which is no commit that this repository has or can fetch.`,
      "Check that Flux reads this repository, and run 'git pull'.",
    );
  }

  /** A deletion has passed once the root Kustomization has applied it, and the chart's own are gone. */
  private async outcomeOfDeletion(
    look: ClusterLook,
    release: Release,
    folder: string,
    root: KubeObject | undefined,
  ): Promise<Outcome> {
    if (!root) {
      const path = `${posix.dirname(folder)}/flux`;
      throw new CliError(
        `No Kustomization that context ${this.context} may list applies ${path}.`,
        "Give it 'list' on Kustomizations in that one's namespace.",
      );
    }
    const isOwn = (revision: string | undefined): boolean => this.revisions.placeOf(revision, release) === 'current';
    this.checkRevision(attemptedBy(root), release);
    const isReplaced = this.revisions.placeOf(attemptedBy(root), release) === 'later';
    const stay = stayOf(root, isOwn);
    const { name } = root.metadata;
    if (!stay)
      return { state: 'unknown', detail: `The Kustomization ${name} is not known to have applied the deletion.` };
    if (!stay.isGood) return { state: 'running', detail: `The Kustomization ${name} reports ${stay.failure.result}.` };
    const left = isReplaced ? undefined : look.kustomizations.find((one) => pathOf(one).startsWith(`${folder}/`));
    if (left) {
      const why = at(root, 'spec', 'prune') === true ? 'is still there' : `stays, since ${name} does not prune`;
      return { state: 'running', detail: `The Kustomization ${left.metadata.name} ${why}.` };
    }

    const sightings = stay.isCutShort ? await this.sightingsOf(look, release, isOwn) : [];
    const since = Math.max(release.commits[0]?.time ?? 0, Math.min(stay.since, ...sightings));
    const detail = `The cluster has pruned it, by ${timeText(since)}.`;
    return { state: 'passed', since, seenUntil: isReplaced && !release.next ? stay.until : undefined, detail };
  }

  /** Each release of another chart pushes an entry out of the root's history, but leaves a time and a revision itself. */
  private async sightingsOf(
    look: ClusterLook,
    { environment }: Release,
    isOwn: (revision?: string) => boolean,
  ): Promise<number[]> {
    const head = this.revisions.history.appliedAt(environment, 0);
    const times: number[] = [];
    for (const name of look.atWork.keys()) {
      const { stored } = versionIn(head, name);
      if (!stored) continue;
      const verdicts = await outcomesIn(look, asOutput(stored));
      const seen = [
        ...verdicts.map(({ revision, at }) => ({ revision, last: Date.parse(at) })),
        ...historyOf(look.live(stored.kustomizations.gate)),
      ];
      times.push(Math.min(...seen.filter(({ revision }) => isOwn(revision)).map(({ last }) => last)));
    }
    return times;
  }
}

function whyBehind(look: ClusterLook, { kustomizations }: StoredChart, revision: string | undefined): string {
  const gate = look.live(kustomizations.gate);
  const { name } = kustomizations.gate.metadata;
  if (!gate) return `the cluster has no Kustomization ${name}`;
  if (at(gate, 'spec', 'suspend') === true) return `the Kustomization ${name} is suspended`;
  const ready = conditionOf(gate, 'Ready');
  if (ready.status === 'False') return `${name} reports ${ready.detail}`;
  return revision ? `it is at ${revision.replace(/(:[0-9a-f]{8})[0-9a-f]+$/, '$1')}` : 'it has applied nothing';
}
