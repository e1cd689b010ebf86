import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '../client';
import { type Condition, condition, type KubeObject, type Ref, ref } from '../objects';
import { type Action, Applier } from './applier';
import { checkExpressions, health } from './health';
import {
  describe,
  FLUX,
  fromEntry,
  type Kustomization,
  type KustomizationStatus,
  NotReady,
  toEntry,
} from './kustomization';
import type { Source } from './source';

const UNSUPPORTED = ['ignore', 'kubeConfig'];

export interface Controller {
  readonly kube: Client;
  /** Milliseconds that a health check waits. */
  readonly timeout: number;
  readonly stopped: AbortSignal;
  record(kustomization: string, revision: string, action: Action, object: Ref): void;
  /** Called when a Kustomization turns ready. */
  wake(): void;
}

/** Reconciles one Kustomization. Unlike Flux, it leaves the status alone in a round that finds nothing new. */
export class Reconciler {
  /** The revision of the last round that came to an end. */
  finished?: string;
  private live?: Kustomization;
  private applier?: Applier;
  private revision = '';
  private written = '';

  constructor(
    private readonly controller: Controller,
    readonly target: Ref,
  ) {}

  /** One round. Returns false once the Kustomization is gone, and its objects with it. */
  async reconcile(source: Source): Promise<boolean> {
    this.revision = source.revision;
    const live = await this.controller.kube.find<Kustomization>(this.target);
    if (!live) {
      await this.finalize();
      return false;
    }
    this.live = live;
    if (live.spec.suspend) return true;

    try {
      await this.converge(live, source);
    } catch (error) {
      const { reason = 'ReconciliationFailed', message } = error as Partial<NotReady>;
      const stalled = reason === 'InvalidCELExpression';
      const other = stalled ? { type: 'Stalled', reason } : { type: 'Reconciling', reason: 'ProgressingWithRetry' };
      const started = reason !== 'DependencyNotReady' || condition(live, 'Reconciling');
      await this.write(live, stalled ? { observedGeneration: live.metadata.generation } : {}, [
        { type: 'Ready', status: 'False', reason, message },
        ...(started ? [{ ...other, status: 'True', message }] : []),
      ]);
    }
    this.finished = source.revision;
    return true;
  }

  private async converge(live: Kustomization, source: Source): Promise<void> {
    const { kube, record, wake } = this.controller;
    const { spec, metadata } = live;
    const { revision } = source;
    const unsupported =
      UNSUPPORTED.find((key) => key in spec) ?? (spec.dependsOn?.some((on) => on.readyExpr) && 'readyExpr');
    if (unsupported) throw new Error(`The stand-in for Flux does not know '${unsupported}'`);
    checkExpressions(spec.healthCheckExprs);
    await this.checkDependencies(live, revision);

    if (live.status?.lastAttemptedRevision !== revision)
      await this.progressing(live, { lastAttemptedRevision: revision });
    const objects = await source.build(live);
    const client =
      spec.serviceAccountName && (await kube.asServiceAccount(spec.serviceAccountName, metadata.namespace ?? ''));
    if (client || !this.applier) {
      this.applier = new Applier(client || kube, live, (action, object) =>
        record(metadata.name, this.revision, action, object),
      );
    }
    const managed = await this.applier.apply(objects, spec.force);

    const entries = objects.map(toEntry);
    const stale = live.status?.inventory?.entries.filter((old) => !entries.some(({ id }) => id === old.id)) ?? [];
    if (spec.prune) await this.applier.prune(stale.map(fromEntry));
    live.status = { ...live.status, inventory: { entries } };

    await this.checkHealth(live, managed);
    const ready = {
      type: 'Ready',
      status: 'True',
      reason: 'ReconciliationSucceeded',
      message: `Applied revision: ${revision}`,
    };
    if (await this.write(live, { lastAppliedRevision: revision, observedGeneration: metadata.generation }, [ready]))
      wake();
  }

  private async checkDependencies(live: Kustomization, revision: string): Promise<void> {
    const sourceOf = ({ spec: { sourceRef }, metadata }: Kustomization): string =>
      [sourceRef.kind, sourceRef.namespace ?? metadata.namespace, sourceRef.name].join('/');
    for (const { name, namespace = live.metadata.namespace } of live.spec.dependsOn ?? []) {
      const blocked = (why: string): NotReady =>
        new NotReady('DependencyNotReady', `dependency '${namespace}/${name}' ${why}`);
      const other = await this.controller.kube.find<Kustomization>(ref(`${FLUX}/v1/Kustomization`, name, namespace));
      if (!other) throw blocked('not found');
      const observed = other.status?.observedGeneration === other.metadata.generation;
      if (!observed || condition(other, 'Ready')?.status !== 'True') throw blocked('is not ready');
      if (sourceOf(other) === sourceOf(live) && other.status?.lastAppliedRevision !== revision) {
        throw blocked('revision is not up to date');
      }
    }
  }

  private async checkHealth(live: Kustomization, managed: readonly KubeObject[]): Promise<void> {
    const { kube, timeout, stopped } = this.controller;
    const { wait, healthChecks = [] } = live.spec;
    const named = healthChecks.map(({ apiVersion = 'apps/v1', kind, name, namespace }) =>
      ref(`${apiVersion}/${kind}`, name, namespace),
    );
    const targets: readonly KubeObject[] = wait ? managed : named;
    const deadline = Date.now() + timeout;
    for (;;) {
      const states = await Promise.all(
        targets.map(async (target) => {
          const state = health(await kube.find(target), live.spec);
          const expired = state === 'NotFound' && target.spec?.ttlSecondsAfterFinished !== undefined;
          return { state: expired ? 'Current' : state, text: `${describe(target)} status: '${state}'` };
        }),
      );
      const open = states.filter(({ state }) => state !== 'Current');
      if (open.length === 0) return;

      // Flux looks at one object after another, and stops at the first that has failed.
      const failed = open.filter(({ state }) => state === 'Failed').slice(0, 1);
      const fault = (why: string, list: typeof open): NotReady =>
        new NotReady('HealthCheckFailed', `${why}: [${list.map(({ text }) => text).join(', ')}]`);
      if (failed.length > 0) throw fault('failed early due to stalled resources', failed);
      if (Date.now() >= deadline || stopped.aborted) throw fault('timeout waiting for', open);
      await this.progressing(live);
      await sleep(200);
    }
  }

  private async finalize(): Promise<void> {
    const { suspend, prune, deletionPolicy = 'MirrorPrune' } = this.live?.spec ?? {};
    if (suspend || (deletionPolicy === 'MirrorPrune' ? !prune : deletionPolicy === 'Orphan')) return;
    await this.applier?.prune(this.live?.status?.inventory?.entries.map(fromEntry) ?? []);
  }

  private progressing(live: Kustomization, status: KustomizationStatus = {}): Promise<boolean> {
    const progress = { reason: 'Progressing', message: 'Reconciliation in progress' };
    return this.write(live, status, [
      { type: 'Ready', status: 'Unknown', ...progress },
      { type: 'Reconciling', status: 'True', ...progress },
    ]);
  }

  /** Returns whether that changed the status. */
  private async write(live: Kustomization, changes: KustomizationStatus, conditions: Condition[]): Promise<boolean> {
    const { generation, uid } = live.metadata;
    const { lastAppliedRevision, lastAttemptedRevision, observedGeneration, inventory } = {
      ...live.status,
      ...changes,
    };
    const status = { lastAppliedRevision, lastAttemptedRevision, observedGeneration, inventory };
    live.status = { ...status, conditions };
    const key = JSON.stringify([uid, generation, live.status]);
    if (key === this.written) return false;

    const stamp = { observedGeneration: generation, lastTransitionTime: new Date().toISOString() };
    const stamped = conditions.map((entry) => ({ ...entry, message: entry.message?.slice(0, 20_000), ...stamp }));
    await this.controller.kube.patchStatus(
      live,
      { ...status, conditions: stamped },
      { fieldManager: 'gotk-kustomize-controller' },
    );
    this.written = key;
    return true;
  }
}
