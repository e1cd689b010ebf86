import { at, type JsonObject, listAt, mapAt, numberAt, textAt } from '../../base/json';
import { appliedBy, contains } from '../../kube/compare';
import type { KubeObject } from '../../kube/object';
import { describeRef } from '../../kube/object-ref';
import { conditionOf, DONE, isObserved, type Progress, readiness, waiting } from '../../kube/readiness';
import { versionOf } from '../../protocol/conditions';
import { CANDIDATE } from '../../protocol/conventions';
import type { OpenRollout } from '../../protocol/ledger';
import { podPattern } from '../../protocol/pod-share';
import type { KnativeRolloutPlan } from '../../protocol/rollout-plan';
import { FLUX_MANAGER, FLUX_OWNER, FLUX_OWNER_NAMESPACE } from '../../systems/flux/names';
import { hasStatus } from '../core/kube';
import type { Session } from '../core/session';
import type { Driver, Subject } from './driver';

/**
 * The candidate is the next revision of the target itself. All writes go under Flux's field manager, so that Flux's own
 * apply later replaces them whole and leaves no field behind.
 */
export class KnativeDriver implements Driver {
  private revision = '';

  constructor(
    private readonly session: Session,
    private readonly plan: KnativeRolloutPlan,
  ) {}

  appliedVersion(live: KubeObject): string | undefined {
    return this.isAltered(live) ? undefined : versionOf(live);
  }

  isAltered(live: KubeObject): boolean {
    return at(live, 'metadata', 'annotations', CANDIDATE) !== undefined;
  }

  /** Until the revision that a rollback made is ready, the latest ready one is the one that it took back. */
  async objection(): Promise<string | undefined> {
    const { target, readyTimeoutMs } = this.plan;
    const look = async (): Promise<Progress> => {
      const live = await this.session.kube.get(target);
      const pinned = textAt(live, 'spec', 'traffic', 0, 'revisionName');
      const [created, ready] = ['Created', 'Ready'].map((word) => textAt(live, 'status', `latest${word}RevisionName`));
      if (!live || !pinned || (isObserved(live) && (ready === created || ready === pinned))) return DONE;
      const why = `revision ${created} is not ready, so this commit would send all traffic to ${ready}`;
      return { state: conditionOf(live, 'ConfigurationsReady').status === 'False' ? 'failed' : 'waiting', why };
    };
    const progress = await this.session.until(describeRef(target), look, readyTimeoutMs);
    return progress.state === 'done' ? undefined : progress.why;
  }

  async snapshot(): Promise<OpenRollout['restore']> {
    const { target, readyTimeoutMs } = this.plan;
    // The last release may still be moving to its own revision, which is then the one to keep.
    let live: KubeObject | undefined;
    const look = async (): Promise<Progress> => {
      live = await this.session.kube.get(target);
      const isSettled =
        !live || (isObserved(live) && ['True', 'False'].includes(conditionOf(live, 'Ready').status ?? ''));
      return isSettled ? DONE : waiting('the last change has not settled');
    };
    await this.session.until(describeRef(target), look, readyTimeoutMs);

    const percentOf = (entry: unknown): number => numberAt(entry as JsonObject, 'percent') ?? 0;
    const served = listAt(live, 'status', 'traffic').toSorted((a, b) => percentOf(b) - percentOf(a));
    const revision = textAt(served.find((entry) => textAt(entry, 'tag') === 'stable') ?? served[0], 'revisionName');
    if (!live || revision === undefined) return undefined;
    const service = appliedBy(live, FLUX_MANAGER);
    return {
      revision,
      service: at(service, 'spec', 'template') ? service : { spec: { template: at(live, 'spec', 'template') } },
    };
  }

  preview(open: OpenRollout): Promise<Progress> {
    return this.serve(open, 0);
  }

  async serve(open: OpenRollout, percent: number): Promise<Progress> {
    const { target, candidate, version } = this.plan;
    const stable = open.restore?.revision;
    const marked = { ...candidate, metadata: withAnnotation(candidate, open.candidate) };
    let live = await this.session.kube.get(target);
    if (!live) return { state: 'failed', why: `${describeRef(target)} was deleted` };

    try {
      if (!this.isAltered(live) || versionOf(live) !== version) {
        // Knative updates its Route after its Configuration, so the pin must be served before a new revision can exist.
        const pinned = await this.pin(open, live);
        if (pinned.state !== 'done') return pinned;
        live = await this.apply(marked, this.stableOnly(stable), live);
      }

      const made = conditionOf(live, 'ConfigurationsReady');
      const revision = textAt(live, 'status', 'latestCreatedRevisionName');
      if (!isObserved(live)) return waiting('Knative has not seen the latest change');
      if (made.status === 'False') return { state: 'failed', why: `revision ${revision} cannot start: ${made.detail}` };
      const isReady = made.status === 'True' && revision === textAt(live, 'status', 'latestReadyRevisionName');
      if (!isReady || !revision || revision === stable) return waiting('the new revision is not ready');
      this.revision = revision;

      const traffic = [entry(stable, 100 - percent, 'stable'), entry(revision, percent, 'candidate')];
      if (!contains(at(live, 'spec', 'traffic'), traffic)) live = await this.apply(marked, traffic, live);
      const progress = isServed(live, traffic, 'Ready');
      if (progress.state === 'done') open.share = percent;
      return progress;
    } catch (error) {
      if (!hasStatus(error, 400, 403, 422)) throw error;
      return { state: 'failed', why: `the API server refuses ${describeRef(target)}: ${error.message}` };
    }
  }

  subjects(open: OpenRollout): { canary: Subject; stable: Subject } {
    const target = this.plan.target.name;
    const subject = (revision: string): Subject => ({ target, revision, pods: podPattern(`${revision}-deployment`) });
    return { canary: subject(this.revision), stable: subject(open.restore?.revision ?? '') };
  }

  /** Restores the template too: `latestRevision`, as Git has it, must never come to mean the rejected revision. */
  async withdraw(open: OpenRollout): Promise<void> {
    const { session, plan } = this;
    const live = await session.kube.get(plan.target);
    if (!live || !open.restore?.service) return;
    const traffic = this.stableOnly(open.restore.revision);
    // Traffic first and alone: admission may refuse the old template by now.
    if (!contains(at(live, 'spec', 'traffic'), traffic))
      await this.apply(appliedBy(live, FLUX_MANAGER) ?? open.restore.service, traffic, live);
    await this.apply(open.restore.service, traffic, live);
  }

  async settle({ restore }: OpenRollout): Promise<void> {
    const { session, plan } = this;
    if (!restore) return;
    const traffic = this.stableOnly(restore.revision);
    const look = async (): Promise<Progress> => {
      const now = await session.kube.get(plan.target);
      if (!now) return DONE;
      const made = conditionOf(now, 'ConfigurationsReady');
      const isLost = made.status === 'False' && isServed(now, traffic, 'RoutesReady').state === 'done';
      return isLost ? { state: 'failed', why: made.detail } : isServed(now, traffic, 'Ready');
    };
    const progress = await session.until(describeRef(plan.target), look, plan.readyTimeoutMs);
    if (progress.state !== 'done') {
      await session.reporter.event(
        'RollbackSlow',
        `${describeRef(plan.target)} is restored, but not ready: ${progress.why}`,
        'Warning',
      );
    }
  }

  private async pin(open: OpenRollout, live: KubeObject): Promise<Progress> {
    const traffic = this.stableOnly(open.restore?.revision);
    const isPinned = contains(at(live, 'spec', 'traffic'), traffic);
    // Not Ready: the newest revision of the last release may be broken, and this candidate its fix.
    return isServed(
      isPinned ? live : await this.apply(open.restore?.service ?? {}, traffic, live),
      traffic,
      'RoutesReady',
    );
  }

  private stableOnly(revision: string | undefined): JsonObject[] {
    return [entry(revision, 100, 'stable'), ...(this.plan.keepCandidateTag ? [entry(revision, 0, 'candidate')] : [])];
  }

  private apply(service: JsonObject, traffic: JsonObject[], live: KubeObject): Promise<KubeObject> {
    const owner = [FLUX_OWNER, FLUX_OWNER_NAMESPACE].map((key) => [key, live.metadata.labels?.[key]]);
    const labels = { ...mapAt(service, 'metadata', 'labels'), ...Object.fromEntries(owner) };
    const manifest = {
      metadata: { ...mapAt(service, 'metadata'), labels },
      spec: { ...mapAt(service, 'spec'), traffic },
    };
    return this.session.kube.apply(this.plan.target, manifest, { manager: FLUX_MANAGER, force: true });
  }
}

function entry(revisionName: string | undefined, percent: number, tag: string): JsonObject {
  return { revisionName, percent, tag, latestRevision: false };
}

function withAnnotation({ metadata }: KubeObject, candidate: string): JsonObject {
  return { ...metadata, annotations: { ...metadata.annotations, [CANDIDATE]: candidate } };
}

/** `status.traffic` is written before the ingress has it, and stays as it was after a bad target. Only both will do. */
function isServed(service: KubeObject, traffic: JsonObject[], condition: 'Ready' | 'RoutesReady'): Progress {
  if (!isObserved(service)) return waiting('Knative has not seen the latest change');
  if (conditionOf(service, condition).status !== 'True') {
    const ready = readiness(service);
    return ready.state === 'done' ? waiting('its Route is not ready') : ready;
  }
  return contains(at(service, 'status', 'traffic'), traffic) ? DONE : waiting('the split is not served yet');
}
