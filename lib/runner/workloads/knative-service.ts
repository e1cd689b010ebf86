import { at, type JsonObject, mapAt, textAt } from '../../base/json';
import { appliedBy } from '../../kube/compare';
import type { KubeObject } from '../../kube/object';
import { describeRef } from '../../kube/object-ref';
import { podPattern } from '../../kube/pod-names';
import { conditionOf, DONE, isObserved, type Progress, waiting } from '../../kube/readiness';
import { hasCandidate, versionOf } from '../../protocol/conditions';
import { CANDIDATE } from '../../protocol/conventions';
import type { OpenRollout, Restore } from '../../protocol/ledger';
import type { RolloutBase } from '../../protocol/rollout-plan';
import type { KnativeServicePlan } from '../../protocol/workloads/knative-service';
import { FLUX_MANAGER } from '../../systems/flux/names';
import { REVISION_LABEL } from '../../systems/knative/names';
import { NOT_SEEN_BY_KNATIVE } from '../../systems/knative/traffic';
import { applyAsFlux } from '../core/apply-as-flux';
import type { Placement } from '../core/placement';
import type { Session } from '../core/session';
import type { Subject, Subjects, Workload } from './workload';

/** The canary is the next revision of the target itself. */
export class KnativeServiceWorkload implements Workload {
  private revision?: string;

  constructor(
    private readonly session: Session,
    private readonly rollout: RolloutBase,
    private readonly plan: KnativeServicePlan,
  ) {}

  isAltered(live: KubeObject): boolean {
    return at(live, 'metadata', 'annotations', CANDIDATE) !== undefined;
  }

  /** Until the revision that a rollback made is ready, the latest ready one is the one that was rolled back. */
  checkRelease(): Promise<Progress> {
    const { target, version, readyTimeoutMs } = this.rollout;
    const look = async (): Promise<Progress> => {
      const live = await this.session.kube.get(target);
      const pinned = textAt(live, 'spec', 'traffic', 0, 'revisionName');
      const [created, ready] = ['Created', 'Ready'].map((word) => textAt(live, 'status', `latest${word}RevisionName`));
      if (!live || !pinned || (isObserved(live) && (ready === created || ready === pinned))) return DONE;
      const why = `revision ${created} is not ready, so this commit would send all traffic to ${ready}`;
      if (conditionOf(live, 'ConfigurationsReady').status !== 'False') return waiting(why);
      // A rollback to another version makes a revision of its own, which may be the only one that can start.
      return this.session.plan.rollback && versionOf(live) !== version ? DONE : { state: 'failed', why };
    };
    return this.session.until(describeRef(target), look, readyTimeoutMs);
  }

  async leftoverPods(live: KubeObject): Promise<number | undefined> {
    return this.isAltered(live) ? 0 : undefined;
  }

  async snapshot(): Promise<Restore> {
    const { target, readyTimeoutMs } = this.rollout;
    // The last release may still be moving to its own revision, which is then the one to keep.
    let live: KubeObject | undefined;
    const look = async (): Promise<Progress> => {
      live = await this.session.kube.get(target);
      const isSettled =
        !live || (isObserved(live) && ['True', 'False'].includes(conditionOf(live, 'Ready').status ?? ''));
      return isSettled ? DONE : waiting('the last change has not settled');
    };
    await this.session.until(describeRef(target), look, readyTimeoutMs);

    const applied = live && appliedBy(live, FLUX_MANAGER);
    return {
      service: at(applied, 'spec', 'template') ? applied : { spec: { template: at(live, 'spec', 'template') } },
    };
  }

  async run(open: OpenRollout, { pinned }: Placement, live: KubeObject | undefined): Promise<Progress> {
    const { target, version } = this.rollout;
    if (!live) return { state: 'failed', why: `${describeRef(target)} was deleted` };
    if (!hasCandidate(live, version)) {
      const { candidate } = this.plan;
      const annotations = { ...candidate.metadata.annotations, [CANDIDATE]: open.candidate };
      const marked = { ...candidate, metadata: { ...candidate.metadata, annotations } };
      await applyAsFlux(this.session.kube, target, live, marked, pinned);
      return NOT_SEEN_BY_KNATIVE;
    }

    const made = conditionOf(live, 'ConfigurationsReady');
    const revision = textAt(live, 'status', 'latestCreatedRevisionName');
    if (!isObserved(live)) return NOT_SEEN_BY_KNATIVE;
    if (revision !== open.restore?.revision) this.revision = revision;
    if (made.status === 'False') return { state: 'failed', why: `revision ${revision} cannot start: ${made.detail}` };
    const isReady = made.status === 'True' && revision === textAt(live, 'status', 'latestReadyRevisionName');
    if (!isReady || !revision || revision === open.restore?.revision) return waiting('the new revision is not ready');
    return DONE;
  }

  subjects(open: OpenRollout): Subjects {
    return { canary: this.subject(this.revision), stable: this.subject(open.restore?.revision) };
  }

  candidatePods(): string | undefined {
    return this.revision && `${REVISION_LABEL}=${this.revision}`;
  }

  stableTemplate({ restore }: OpenRollout): JsonObject {
    return mapAt(restore?.service, 'spec', 'template') ?? {};
  }

  releasedPods(live: KubeObject): string | undefined {
    const revision = textAt(live, 'status', 'latestCreatedRevisionName');
    return revision && `${REVISION_LABEL}=${revision}`;
  }

  releasedSubject(live: KubeObject): Subject {
    return this.subject(textAt(live, 'status', 'latestReadyRevisionName'));
  }

  private subject(revision = ''): Subject {
    return { target: this.rollout.target.name, revision, pods: podPattern(`${revision}-deployment`) };
  }

  /** Restores the template: `latestRevision`, which Git has, must never come to mean the rejected revision. */
  async rollBack({ restore }: OpenRollout, { pinned }: Placement): Promise<void> {
    const { kube } = this.session;
    const live = await kube.get(this.rollout.target);
    if (live && restore?.service) await applyAsFlux(kube, this.rollout.target, live, restore.service, pinned);
  }
}
