import { isDeepStrictEqual } from 'node:util';
import { ApiError, type Client } from '../client';
import { eventually } from '../eventually';
import type { KubeObject, Ref } from '../objects';
import { health } from './health';
import { describe, FLUX, groupOf } from './kustomization';

const fieldManager = 'kustomize-controller';
const DEFINITIONS = ['CustomResourceDefinition', 'Namespace', 'ClusterRole'];
const FIRST = [
  ...DEFINITIONS,
  'ClusterRoleBinding',
  'ResourceQuota',
  'ServiceAccount',
  'Role',
  'RoleBinding',
  'ConfigMap',
  'Secret',
  'Service',
  'LimitRange',
  'Deployment',
  'StatefulSet',
  'CronJob',
  'PodDisruptionBudget',
];

export type Action = 'created' | 'configured' | 'deleted';

/** Applies and prunes the objects of one Kustomization, in Flux's order and by its rules. */
export class Applier {
  // The live version at which an object of a build showed no drift. It spares an idle loop its dry runs.
  private readonly settled = new WeakMap<KubeObject, string | undefined>();

  constructor(
    private readonly kube: Client,
    private readonly owner: Ref,
    private readonly record: (action: Action, object: Ref) => void,
  ) {}

  /** Returns the objects that were not skipped, which are those that `wait` checks. */
  async apply(objects: readonly KubeObject[], force = false): Promise<KubeObject[]> {
    const managed: KubeObject[] = [];
    for (const stage of [0, 1, 2]) {
      const members = objects.filter((object) => stageOf(object) === stage).sort(inApplyOrder);
      const actions: (Action | 'unchanged' | 'skipped')[] = [];
      for (const object of members) actions.push(await this.dryRun(object, force));

      for (const [index, object] of members.entries()) {
        const action = actions[index];
        if (action !== 'skipped') managed.push(object);
        if (action !== 'created' && action !== 'configured') continue;
        await this.kube.apply(object, { fieldManager });
        this.record(action, object);
      }
      for (const object of members.filter((_, index) => stage < 2 && actions[index] === 'created')) {
        await eventually(async () => health(await this.kube.find(object)) === 'Current');
      }
    }
    return managed;
  }

  async prune(stale: readonly Ref[]): Promise<void> {
    for (const target of [...stale].sort(inApplyOrder).reverse()) {
      const live = await this.kube.find(target);
      if (!live || excluded(live) || marked(live, 'prune', 'disabled')) continue;
      const { [`${FLUX}/name`]: name, [`${FLUX}/namespace`]: namespace } = live.metadata.labels ?? {};
      if (name !== this.owner.metadata.name || namespace !== this.owner.metadata.namespace) continue;
      await this.kube.delete(target);
      this.record('deleted', target);
    }
  }

  private async dryRun(object: KubeObject, force: boolean): Promise<Action | 'unchanged' | 'skipped'> {
    const live = await this.kube.find(object);
    if (excluded(object) || (live && (excluded(live) || marked(object, 'ssa', 'IfNotPresent')))) return 'skipped';
    if (live && this.settled.get(object) === live.metadata.resourceVersion) return 'unchanged';

    let merged: KubeObject;
    try {
      merged = await this.kube.apply(object, { fieldManager, dryRun: true });
    } catch (error) {
      const immutable = error instanceof ApiError && [409, 422].includes(error.code);
      if (!live || !immutable || !(force || marked(object, 'force', 'enabled') || marked(live, 'force', 'enabled'))) {
        throw new Error(`${describe(object)} dry-run failed: ${(error as Error).message}`);
      }
      await this.kube.delete(object);
      this.record('deleted', object);
      await eventually(async () => !(await this.kube.find(object)));
      return this.dryRun(object, false);
    }
    if (!live) return 'created';

    const takenOver = !marked(object, 'ssa', 'Merge') && !marked(live, 'ssa', 'Merge') && (await this.takeOver(live));
    if (takenOver || !isDeepStrictEqual(comparable(live), comparable(merged))) return 'configured';
    this.settled.set(object, live.metadata.resourceVersion);
    return 'unchanged';
  }

  /** Makes kubectl's fields Flux's own, so that the next apply removes those that Git lacks. */
  private async takeOver(live: KubeObject): Promise<boolean> {
    const entries = live.metadata.managedFields ?? [];
    const own = entries.find(({ manager, operation }) => manager === fieldManager && operation === 'Apply');
    const taken = entries.filter(({ manager, operation, subresource }) => {
      const updated = operation === 'Update' && [fieldManager, 'before-first-apply'].includes(manager);
      return !subresource && (manager.startsWith('kubectl') || updated);
    });
    if (taken.length === 0) return false;

    const fieldsV1 = taken.reduce((all, entry) => union(all, entry.fieldsV1), own?.fieldsV1 ?? {});
    const others = entries.filter((entry) => entry !== own && !taken.includes(entry));
    const value = [{ ...(own ?? taken[0]), manager: fieldManager, operation: 'Apply', fieldsV1 }, ...others];
    await this.kube.patch(live, [{ op: 'replace', path: '/metadata/managedFields', value }], { fieldManager });
    return true;
  }
}

function stageOf({ kind }: Ref): number {
  if (DEFINITIONS.includes(kind)) return 0;
  return kind.endsWith('Class') ? 1 : 2;
}

function inApplyOrder(a: Ref, b: Ref): number {
  const key = (object: Ref): string => {
    const { kind, metadata } = object;
    const rank = FIRST.includes(kind) ? 10 + FIRST.indexOf(kind) : kind.endsWith('WebhookConfiguration') ? 99 : 50;
    return [rank, groupOf(object), kind, metadata.namespace, metadata.name].join(' ');
  };
  return key(a) < key(b) ? -1 : 1;
}

function marked({ metadata }: KubeObject, key: string, value: string): boolean {
  return [metadata.labels, metadata.annotations].some(
    (map) => map?.[`${FLUX}/${key}`]?.toLowerCase() === value.toLowerCase(),
  );
}

function excluded(object: KubeObject): boolean {
  return marked(object, 'reconcile', 'disabled') || marked(object, 'ssa', 'Ignore');
}

function comparable({ metadata, status: _status, ...rest }: KubeObject): object {
  return { ...rest, labels: metadata.labels, annotations: metadata.annotations };
}

function union(a: object = {}, b: object = {}): object {
  const merged: Record<string, object> = { ...a };
  for (const [key, value] of Object.entries(b)) merged[key] = union(merged[key], value);
  return merged;
}
