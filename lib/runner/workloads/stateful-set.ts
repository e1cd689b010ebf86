import { at, ensureMap, isMap, type JsonObject, mapAt, numberAt, textAt } from '../../base/json';
import { parseJson, stringifyJson } from '../../base/json-text';
import { clip } from '../../base/text';
import { appliedBy } from '../../kube/compare';
import type { KubeObject } from '../../kube/object';
import { configMapRef, describeRef } from '../../kube/object-ref';
import { firstOrdinal, ordinalPattern, partitionOf } from '../../kube/ordinals';
import { renameConfigMap } from '../../kube/pod-template';
import { DONE, isObserved, NOT_OBSERVED, type Progress, readiness, waiting } from '../../kube/readiness';
import { replicasOf } from '../../kube/scaling';
import { hasCandidate, versionOf } from '../../protocol/conditions';
import { CANDIDATE, STABLE_TEMPLATE } from '../../protocol/conventions';
import type { OpenRollout, Restore } from '../../protocol/ledger';
import { type RolloutBase, versionIn } from '../../protocol/rollout-plan';
import { hasSameData } from '../../protocol/same-pods';
import { obstacleOf, type StatefulSetPlan } from '../../protocol/workloads/stateful-set';
import { FLUX_MANAGER } from '../../systems/flux/names';
import { applyAsFlux } from '../core/apply-as-flux';
import { GateFailed } from '../core/endings';
import { hasStatus, isRefusal } from '../core/kube';
import type { Placement } from '../core/placement';
import type { Session } from '../core/session';
import { warningOn } from '../pods/explain';
import { keepReplicas } from './keep-replicas';
import { deleteUnready, isUnready, type Member, membersOf, REVISION_LABEL } from './stateful-pods';
import type { Subject, Subjects, Workload } from './workload';

/**
 * The canary is the target's own last pods. Of its spec, only the template and the partition are ever changed. The
 * stable template goes into an annotation in the same write, so a rollback needs no ledger.
 */
export class StatefulSetWorkload implements Workload {
  /** As of the last `run`. `since` is when its youngest canary pod was created, unless one is missing. */
  private seen?: { live: KubeObject; stable: number; since?: number };

  constructor(
    private readonly session: Session,
    private readonly rollout: RolloutBase,
    private readonly plan: StatefulSetPlan,
  ) {}

  isAltered(live: KubeObject): boolean {
    return at(live, 'metadata', 'annotations', CANDIDATE) !== undefined;
  }

  async prepare(live: KubeObject): Promise<void> {
    const { session, rollout, plan } = this;
    const { target, template, version } = rollout;
    if (plan.autoscaled) await keepReplicas(session.kube, target, live);
    // The runner that rolled back a watch for this commit has not waited for the pods.
    await session.until(describeRef(target), () => this.unblockLatest(), rollout.readyTimeoutMs);
    if (versionOf(live) === version && !this.isAltered(live)) return;

    // A canary tries only the template, so a change of an immutable field would fail after it.
    const whole = { ...plan.released, spec: { ...mapAt(plan.released, 'spec'), template } };
    await session.kube.apply(target, whole, { manager: FLUX_MANAGER, force: true, dryRun: true }).catch((error) => {
      if (!isRefusal(error)) throw error;
      if (hasStatus(error, 422))
        this.fail(`cannot be updated to this commit: ${error.message}`, 'Commit a spec that the API server accepts');
    });
  }

  async leftoverPods(live: KubeObject): Promise<number | undefined> {
    return this.isAltered(live) ? 0 : undefined;
  }

  async snapshot(): Promise<Restore | undefined> {
    const { session, rollout } = this;
    if (session.gate.promotionOf(rollout)?.full) return {};
    // A partition would stop the last release halfway. One that is stuck is not waited for: this may be its fix.
    let isServing = false;
    const look = async (): Promise<Progress> => {
      const live = await session.kube.get(rollout.target);
      if (!live) return DONE;
      const obstacle = this.isAltered(live) ? undefined : obstacleOf(live, replicasOf(live), this.plan);
      if (obstacle)
        this.fail(
          `can have no canary: ${obstacle.why}`,
          `Change '${obstacle.change}' and the pods in separate commits`,
        );
      const members = await membersOf(session, live);
      isServing = !members.every(isUnready);
      return members.some(({ isStuck }) => isStuck) ? DONE : readiness(live);
    };
    await session.until(describeRef(rollout.target), look, rollout.readyTimeoutMs);
    return isServing ? {} : undefined;
  }

  /** Its pods have load as soon as they run. */
  async preview(): Promise<Progress> {
    return DONE;
  }

  async run(open: OpenRollout, { pods }: Placement, live: KubeObject | undefined): Promise<Progress> {
    const { session, rollout } = this;
    if (!live) return { state: 'failed', why: `${describeRef(rollout.target)} was deleted` };
    const stable = pods?.stable ?? 0;
    const members = await membersOf(session, live);
    const isWritten = hasCandidate(live, rollout.version);
    const current = isWritten ? partitionOf(live) : members.length;

    // No further pod is stopped while one is down, which under `Parallel` the controller would not see to.
    const down = members.find((one, position) => isUnready(one) && (position < stable || position >= current));
    const next = down ? current : stable;
    if (!isWritten || next < current) {
      await this.write(live, await this.candidateTemplate(), next, open.candidate);
      this.seen = { live, stable };
      return NOT_OBSERVED;
    }

    const revision = textAt(live, 'status', 'updateRevision');
    const canary = members.slice(stable);
    const updated = canary.filter((one) => one.revision === revision && one.version === rollout.version);
    const since = updated.length < canary.length ? undefined : Math.max(...updated.map((one) => one.createdAt ?? 0));
    this.seen = { live, stable, since };
    if (!isObserved(live)) return NOT_OBSERVED;

    const minReadyMs = 1000 * (numberAt(live, 'spec', 'minReadySeconds') ?? 0);
    const readyBy = minReadyMs > 0 ? Date.parse(session.timestamp()) - minReadyMs : Infinity;
    const ready = updated.filter(({ readyAt }) => readyAt !== undefined && readyAt <= readyBy).length;
    if (ready === canary.length) return DONE;
    return waiting(`${ready} of ${canary.length} canary pods are ready${await this.holdUp(live, members)}`);
  }

  subjects(): Subjects {
    const { live, stable = 0, since } = this.seen ?? {};
    const revision = (key: string): string | undefined => textAt(live, 'status', key);
    return {
      canary: this.subject(live, stable, replicasOf(live), revision('updateRevision')),
      stable: stable > 0 ? this.subject(live, 0, stable, revision('currentRevision')) : undefined,
      // A pod's time is cut to the second, in the rest of which the old pod may still have been scraped.
      namedAt: since === undefined ? Infinity : since + 1000,
    };
  }

  candidatePods(): string | undefined {
    return this.seen && this.releasedPods(this.seen.live);
  }

  stableTemplate(_open: unknown, live: KubeObject): JsonObject {
    try {
      const saved = parseJson(textAt(live, 'metadata', 'annotations', STABLE_TEMPLATE) ?? '');
      if (isMap(saved)) return saved;
    } catch {
      // No canary has started, so the template is the stable one.
    }
    return mapAt(appliedBy(live, FLUX_MANAGER), 'spec', 'template') ?? mapAt(live, 'spec', 'template') ?? {};
  }

  releasedPods(live: KubeObject): string | undefined {
    const revision = textAt(live, 'status', 'updateRevision');
    return revision && `${REVISION_LABEL}=${revision}`;
  }

  releasedSubject(live: KubeObject): Subject {
    return this.subject(live, 0, replicasOf(live), textAt(live, 'status', 'updateRevision'));
  }

  /** The annotations stay until the pods are back, so that any later runner can finish this. */
  async rollBack(): Promise<void> {
    const live = await this.session.kube.get(this.rollout.target);
    const candidate = textAt(live, 'metadata', 'annotations', CANDIDATE);
    if (!live || !candidate) return;
    const template = this.stableTemplate(undefined, live);
    // Someone has removed the saved template. Without the partition, the candidate would reach every pod.
    if (versionOf({ spec: { template } }) !== versionIn(candidate)) await this.write(live, template, 0, candidate);
  }

  async awaitRollback(): Promise<Progress> {
    const { session, rollout } = this;
    const { target, readyTimeoutMs } = rollout;
    // The deadline is for each pod.
    let [fewest, deadline] = [Infinity, Infinity];
    const look = async (): Promise<Progress> => {
      const live = await session.kube.get(target);
      const candidate = textAt(live, 'metadata', 'annotations', CANDIDATE);
      if (!live || !candidate) return DONE;
      const isRejected = ({ version }: Pick<Member, 'version'>): boolean => versionIn(candidate) === version;
      if (isRejected({ version: versionOf(live) })) return { state: 'failed', why: 'it has the rejected template' };

      await this.unblock(live);
      const members = await membersOf(session, live);
      // A stable pod that cannot start is not the rollback's to wait for.
      const left = members.filter((one) => isRejected(one) || (isUnready(one) && !one.isStuck)).map(({ name }) => name);
      if (left.length < fewest) [fewest, deadline] = [left.length, session.elapsed() + readyTimeoutMs];
      const why = `not ready on the stable version: ${clip(left.join(', '), 200)}`;
      if (left.length > 0 && session.elapsed() < deadline) return waiting(why);
      await this.write(live, this.stableTemplate(undefined, live), 0);
      return left.length > 0 ? { state: 'failed', why } : DONE;
    };
    return session.until(describeRef(target), look);
  }

  /**
   * The controller waits for ever for a pod that is not ready, even once its template is gone. So this deletes those
   * of a rejected version, when it is certain that they come back with another.
   */
  async unblock(live: KubeObject): Promise<void> {
    const { session } = this;
    if (!isObserved(live) || partitionOf(live) > 0) return;
    const candidate = textAt(live, 'metadata', 'annotations', CANDIDATE);
    const rejected = (candidate ? [candidate] : this.rejectedCandidates()).map(versionIn);
    if (rejected.length === 0) return;
    const isRejected = ({ version = '' }: Member): boolean => version !== versionOf(live) && rejected.includes(version);
    await deleteUnready(session, live, isRejected);
  }

  private async unblockLatest(): Promise<Progress> {
    const live = this.rejectedCandidates().length > 0 && (await this.session.kube.get(this.rollout.target));
    if (live && !isObserved(live)) return NOT_OBSERVED;
    if (live) await this.unblock(live);
    return DONE;
  }

  private rejectedCandidates(): string[] {
    const records = Object.values(this.session.ledger.rollouts);
    return records.flatMap(({ rejected }) => rejected.map(({ candidate }) => candidate));
  }

  /** Any difference from Git's template replaces the pods again at the promotion, so it names only the copies it needs. */
  private async candidateTemplate(): Promise<JsonObject> {
    const { kube, plan } = this.session;
    const template = structuredClone(this.rollout.template);
    const read = (name: string): Promise<KubeObject | undefined> => kube.get(configMapRef(plan.namespace, name));
    for (const { original, copy } of this.rollout.config ?? []) {
      if (!hasSameData(await read(original), await read(copy)))
        renameConfigMap(ensureMap(template, 'spec'), original, copy);
    }
    return template;
  }

  /** All else stays as Flux last applied it. With no candidate, the runner's annotations are removed. */
  private async write(live: KubeObject, template: JsonObject, partition: number, candidate?: string): Promise<void> {
    const applied = appliedBy(live, FLUX_MANAGER) ?? {};
    const annotations = {
      ...mapAt(applied, 'metadata', 'annotations'),
      [CANDIDATE]: candidate,
      [STABLE_TEMPLATE]: candidate && stringifyJson(this.stableTemplate(undefined, live)),
    };
    const manifest = { ...applied, metadata: { ...mapAt(applied, 'metadata'), annotations } };
    const spec = { template, updateStrategy: strategyWith(applied, partition) };
    await applyAsFlux(this.session.kube, this.rollout.target, live, manifest, spec);
  }

  /** What the pod checks cannot see: a pod of another version that the controller waits for, or one it cannot create. */
  private async holdUp(live: KubeObject, members: readonly Member[]): Promise<string> {
    const other = members.find((one) => one.uid && isUnready(one) && one.version !== this.rollout.version);
    if (other) return `, and none is replaced until the earlier version's pod ${other.name} is ready or deleted`;
    const refusal =
      members.some(({ uid }) => !uid) &&
      (await warningOn(this.session, live, (event) => textAt(event, 'reason') === 'FailedCreate'));
    return refusal ? ` (${refusal})` : '';
  }

  private subject(live: KubeObject | undefined, from: number, to: number, revision = ''): Subject {
    const target = this.rollout.target.name;
    return { target, revision, pods: ordinalPattern(target, { start: firstOrdinal(live) + from, count: to - from }) };
  }

  private fail(why: string, fix: string): never {
    throw new GateFailed(`${this.rollout.name}: ${describeRef(this.rollout.target)} ${why}. ${fix}.`);
  }
}

/** A partition of 0 is written too: with none, the controller brings a deleted pod back with the version that it had. */
export function strategyWith(manifest: JsonObject | undefined, partition: number): JsonObject {
  const rollingUpdate = { ...mapAt(manifest, 'spec', 'updateStrategy', 'rollingUpdate'), partition };
  return { type: 'RollingUpdate', rollingUpdate };
}
