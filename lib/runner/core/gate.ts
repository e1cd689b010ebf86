import { at, listAt, textAt } from '../../base/json';
import type { KubeObject } from '../../kube/object';
import type { Progress } from '../../kube/readiness';
import { conditionOf, DONE, waiting } from '../../kube/readiness';
import { CURRENT_GATE, PROMOTIONS } from '../../protocol/conventions';
import type { Mark } from '../../protocol/gate-mark';
import { HEARTBEAT_MS, MARK_TYPE, markCondition, markOf, OPEN_REASONS } from '../../protocol/gate-mark';
import { entryOf } from '../../protocol/ledger';
import type { Plan } from '../../protocol/plan';
import { releaseRef } from '../../protocol/plan';
import { candidateOf, type Promotion, type RolloutBase } from '../../protocol/rollout-plan';
import { Superseded } from './endings';
import { hasStatus, Kube } from './kube';
import type { World } from './world';

const RUNNING = { reason: 'Running', text: 'The runner is at work.' } as const;

/**
 * The gate's Kustomization, through which Flux and the runner talk. The newest commit speaks in its annotations, which
 * Flux applies even while that Kustomization is blocked. The runner answers with a mark on its status.
 */
export class Gate {
  private kustomization?: KubeObject;
  private markedAt = -Infinity;
  /** The revisions at which Flux was seen to have applied this very Job. */
  private readonly revisions = new Set<string | undefined>();
  private readonly kube: Kube;

  constructor(
    private readonly world: World,
    private readonly plan: Plan,
    private readonly uid: string | undefined,
  ) {
    this.kube = new Kube(world);
  }

  /** Looks again, and says whether this Job is the newest commit's. With no Flux in the cluster, it always is. */
  async isCurrent(): Promise<boolean> {
    await this.look();
    if (!this.isNamed) return false;
    if (this.world.now() - this.markedAt >= HEARTBEAT_MS) await this.update((own) => own ?? RUNNING);
    return true;
  }

  /** Whether this Job has let the release through, as of the last look. */
  get hasPassed(): boolean {
    return OPEN_REASONS.some((reason) => reason === this.ownMark?.reason);
  }

  /** The gate's revision as of the last look. For an OCI artifact, it is that of the commit behind it. */
  get revision(): string | undefined {
    const status = (key: string): string | undefined => textAt(this.kustomization, 'status', key);
    return status('lastAppliedOriginRevision') || status('lastAttemptedRevision');
  }

  /** Whether a dependency keeps Flux from applying the gate, and so the release, as of the last look. */
  get isBlocked(): boolean {
    return conditionOf(this.kustomization, 'Ready').detail.startsWith('DependencyNotReady');
  }

  /** Looks again, and says whether a newer commit has replaced this Job, in the annotation or in Flux's inventory. */
  async isReplaced(): Promise<boolean> {
    await this.look();
    return !this.isNamed || (this.kustomization !== undefined && !this.isInInventory);
  }

  /**
   * `guard` runs before each try, and throws to prevent it. A runner that has lost the lock must not open a gate that
   * its successor has closed.
   *
   * @throws Superseded if the gate is another Job's by now
   */
  mark(reason: 'Passed' | 'Succeeded', text: string, guard?: () => Promise<void>): Promise<void> {
    return this.report(() => ({ reason, text }), guard);
  }

  /** Marks a failure, which leaves the gate open or closed as it is. */
  fail(text: string): Promise<void> {
    return this.report(() => ({ reason: this.hasPassed ? 'ReleaseFailed' : 'Failed', text }));
  }

  /** Holds the release again, if this Job had let it through. */
  async close(): Promise<void> {
    await this.look();
    await this.update(() => (this.hasPassed ? RUNNING : undefined));
  }

  /** Done unless the gate or the release is suspended. */
  async thaw(): Promise<Progress> {
    if (!this.kustomization) return DONE;
    const both = [this.kustomization, await this.kube.get(releaseRef(this.plan))];
    const suspended = both.find((one) => at(one, 'spec', 'suspend') === true);
    return suspended ? waiting(`the Kustomization ${suspended.metadata.name} is suspended`) : DONE;
  }

  /** Done once Flux has applied the release of a commit that has this Job. */
  async release(): Promise<Progress> {
    if (!this.kustomization) return DONE;
    const release = await this.kube.get(releaseRef(this.plan));
    const isOurs = (key: string): boolean => this.revisions.has(textAt(release, 'status', key) ?? '');
    if (isOurs('lastAppliedRevision')) return DONE;
    const { status, detail } = conditionOf(release, 'Ready');
    const hasFailed = isOurs('lastAttemptedRevision') && status === 'False' && !detail.startsWith('DependencyNotReady');
    // Where Flux checks health too, the release is applied, and the runner's own checks say what is wrong.
    if (hasFailed && detail.startsWith('HealthCheckFailed')) return DONE;
    return hasFailed ? { state: 'failed', why: detail } : waiting('Flux has not applied it yet');
  }

  /** Whether Flux has never applied any release of the chart in this cluster. */
  async isFirstRelease(): Promise<boolean> {
    const release = await this.kube.get(releaseRef(this.plan));
    return ['lastAppliedRevision', 'inventory'].every((key) => at(release, 'status', key) === undefined);
  }

  /** Whether Flux is at work on the release at this moment. */
  async isApplying(): Promise<boolean> {
    return conditionOf(await this.kube.get(releaseRef(this.plan)), 'Ready').status === 'Unknown';
  }

  /** What was allowed to this very candidate, as of the last look. */
  promotionOf(rollout: RolloutBase): Promotion | undefined {
    try {
      const promotion = entryOf<Promotion>(JSON.parse(this.annotation(PROMOTIONS) ?? '{}'), rollout.name);
      return promotion?.candidate === candidateOf(rollout) ? promotion : undefined;
    } catch {
      // Text that synth did not write promotes nothing.
      return undefined;
    }
  }

  private async report(next: () => Pick<Mark, 'reason' | 'text'>, guard?: () => Promise<void>): Promise<void> {
    await this.look();
    await this.update(() => (this.isNamed ? next() : undefined), guard);
    if (!this.isNamed) throw new Superseded();
  }

  private get isNamed(): boolean {
    return !this.kustomization || this.annotation(CURRENT_GATE) === this.world.job;
  }

  private get isInInventory(): boolean {
    const id = `${this.plan.namespace}_${this.world.job}_batch_Job`;
    return listAt(this.kustomization, 'status', 'inventory', 'entries').some((entry) => textAt(entry, 'id') === id);
  }

  /** A Job of the same name that was deleted, or that a revert has brought back, has another uid. */
  private get ownMark(): Mark | undefined {
    const mark = markOf(this.kustomization, this.world.job);
    return mark?.uid === this.uid ? mark : undefined;
  }

  private annotation(key: string): string | undefined {
    return textAt(this.kustomization, 'metadata', 'annotations', key);
  }

  private async look(): Promise<void> {
    const live = await this.kube.get(this.plan.kustomization);
    this.kustomization = live;
    const [applied, attempted] = ['Applied', 'Attempted'].map((word) => textAt(live, 'status', `last${word}Revision`));
    if (this.isInInventory && applied === attempted) this.revisions.add(applied);
  }

  /** A compare-and-swap, since the conditions are one list, which Flux writes too. `next` is asked at each try. */
  private async update(
    next: (own: Mark | undefined) => Pick<Mark, 'reason' | 'text'> | undefined,
    guard?: () => Promise<void>,
  ): Promise<void> {
    for (let live = this.kustomization; live; live = this.kustomization) {
      const mark = this.isNamed || this.ownMark ? next(this.ownMark) : undefined;
      if (!mark) return;
      await guard?.();
      const others = listAt(live, 'status', 'conditions').filter((one) => textAt(one, 'type') !== MARK_TYPE);
      const own = markCondition(this.world.job, { ...mark, uid: this.uid, at: `${this.world.date().slice(0, 19)}Z` });
      try {
        const patch = {
          metadata: { resourceVersion: live.metadata.resourceVersion },
          status: { conditions: [...others, own] },
        };
        this.kustomization = await this.kube.patchStatus(this.plan.kustomization, patch);
        this.markedAt = this.world.now();
        return;
      } catch (error) {
        if (!hasStatus(error, 404, 409)) throw error;
      }
      await this.look();
    }
  }
}
