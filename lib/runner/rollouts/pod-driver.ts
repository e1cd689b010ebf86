import { at, listAt, mapAt, numberAt, textAt } from '../../base/json';
import { appliedBy } from '../../kube/compare';
import type { KubeObject } from '../../kube/object';
import { describeRef } from '../../kube/object-ref';
import { DONE, type Progress, readiness, waiting } from '../../kube/readiness';
import { versionOf } from '../../protocol/conditions';
import { madeRef } from '../../protocol/conventions';
import type { OpenRollout } from '../../protocol/ledger';
import { canaryPods, podPattern, shareOf, type WorkerPods, workerPods } from '../../protocol/pod-share';
import type { PodRolloutPlan } from '../../protocol/rollout-plan';
import { FLUX_MANAGER } from '../../systems/flux/names';
import { hasStatus } from '../core/kube';
import { referenceTo } from '../core/reporter';
import type { Session } from '../core/session';
import type { Driver, Subject } from './driver';

/** The canary is a second Deployment, owned by the gate Job. Its load follows from its number of pods. */
export class PodDriver implements Driver {
  constructor(
    private readonly session: Session,
    private readonly plan: PodRolloutPlan,
  ) {}

  appliedVersion(live: KubeObject): string | undefined {
    return versionOf(live);
  }

  isAltered(): boolean {
    return false;
  }

  /** When Git drops `replicas` and Flux alone owns the field, the Deployment falls to one pod. A second owner prevents it. */
  async prepare(live: KubeObject): Promise<void> {
    if (!this.plan.autoscaled || at(appliedBy(live, FLUX_MANAGER), 'spec', 'replicas') === undefined) return;
    const manifest = { spec: { replicas: replicasOf(live) } };
    await this.session.kube.apply(this.plan.target, manifest).catch((error) => {
      // The autoscaler has just moved the field, and so owns it.
      if (!hasStatus(error, 409)) throw error;
    });
  }

  async snapshot(): Promise<OpenRollout['restore']> {
    const live = await this.session.kube.get(this.plan.target);
    return this.plan.replaceStable ? { replicas: replicasOf(live) } : {};
  }

  async preview(): Promise<Progress> {
    const { preview, canaryService } = this.plan;
    const service = canaryService ? await this.make(canaryService) : DONE;
    return preview && service.state === 'done' ? this.make(preview, 1) : service;
  }

  async serve(open: OpenRollout, size: number): Promise<Progress> {
    const { kube } = this.session;
    const { target, type, cap, replaceStable, canary, preview, canaryService } = this.plan;
    const stable = await kube.get(target);
    const live = replicasOf(stable);
    const pods: WorkerPods =
      type === 'replica'
        ? { canary: canaryPods(size, live, cap), stable: live }
        : workerPods(size, open.restore?.replicas ?? live, replaceStable, cap);

    if (pods.stable !== live) await kube.patch(target, { spec: { replicas: pods.stable } });
    if (replaceStable && (numberAt(stable, 'status', 'replicas') ?? 0) > pods.stable)
      return waiting('the stable pods have not made room yet');
    if (canaryService) await this.make(canaryService);
    const progress = await this.make(canary, pods.canary);
    if (preview && progress.state === 'done' && (await kube.get(madeRef(preview)))) await kube.delete(madeRef(preview));

    open.pods = pods.canary;
    open.share = Math.round(shareOf(pods.canary, pods.stable) * 10) / 10;
    return pods.canary > 0
      ? progress
      : waiting(`${live} stable pods leave no room for a canary under the cap of ${cap}`);
  }

  subjects(): { canary: Subject; stable: Subject } {
    const subject = (name: string): Subject => ({ target: name, pods: podPattern(name), revision: name });
    return { canary: subject(this.plan.canary.metadata.name), stable: subject(this.plan.target.name) };
  }

  async withdraw(open: OpenRollout): Promise<void> {
    // The canary of another commit has another name, and has gone with its gate Job.
    await removeCanary(this.session, this.plan);
    const replicas = open.restore?.replicas;
    if (replicas !== undefined && (await this.session.kube.get(this.plan.target))) {
      await this.session.kube.patch(this.plan.target, { spec: { replicas } });
    }
  }

  /** Writes only on a difference, since this runs at every poll. */
  private async make(object: KubeObject, replicas?: number): Promise<Progress> {
    const { kube, job } = this.session;
    const ref = madeRef(object);
    let live = await kube.get(ref);
    if (at(live, 'metadata', 'deletionTimestamp')) return waiting(`an earlier ${describeRef(ref)} is being deleted`);

    const isOurs = listAt(live, 'metadata', 'ownerReferences').some(
      (owner) => textAt(owner, 'uid') === job.metadata.uid,
    );
    if (!live || !isOurs || numberAt(live, 'spec', 'replicas') !== replicas) {
      const metadata = { ...object.metadata, ownerReferences: [referenceTo(job)] };
      try {
        // It is created empty: only a write to an object that exists can be refused for coming too late.
        for (const size of live || !replicas ? [replicas] : [0, replicas])
          live = await kube.apply(
            ref,
            { metadata, spec: { ...mapAt(object, 'spec'), replicas: size } },
            { force: true },
          );
      } catch (error) {
        if (!hasStatus(error, 400, 403, 422)) throw error;
        return { state: 'failed', why: `the API server refuses ${describeRef(ref)}: ${error.message}` };
      }
    }
    return replicas === undefined || !live ? DONE : readiness(live);
  }
}

/** Deletes all that the runner has made for a rollout. */
export async function removeCanary({ kube }: Session, plan: PodRolloutPlan): Promise<void> {
  for (const object of [plan.canary, plan.preview, plan.canaryService]) if (object) await kube.delete(madeRef(object));
}

function replicasOf(deployment: KubeObject | undefined): number {
  return numberAt(deployment, 'spec', 'replicas') ?? 0;
}
