import type { Condition, KubeObject, Ref } from '../objects';

export const FLUX = 'kustomize.toolkit.fluxcd.io';

export interface HealthExpressions {
  apiVersion: string;
  kind?: string;
  current: string;
  failed?: string;
  inProgress?: string;
}

export interface KustomizationStatus {
  conditions?: Condition[];
  observedGeneration?: number;
  lastAppliedRevision?: string;
  lastAttemptedRevision?: string;
  inventory?: { entries: InventoryEntry[] };
  history?: Snapshot[];
}

/** The reconciles of one build that had one outcome. */
export interface Snapshot {
  digest: string;
  firstReconciled: string;
  lastReconciled: string;
  lastReconciledStatus: string;
  totalReconciliations: number;
  metadata: { revision: string };
}

/** `id` is `namespace_name_group_kind`, and `v` the version. */
export interface InventoryEntry {
  id: string;
  v: string;
}

/** The parts of a Kustomization that the stand-in reads. */
export interface Kustomization extends KubeObject<object, KustomizationStatus> {
  spec: {
    path?: string;
    sourceRef: { kind: string; name: string; namespace?: string };
    dependsOn?: { name: string; namespace?: string; readyExpr?: string }[];
    prune?: boolean;
    deletionPolicy?: string;
    force?: boolean;
    suspend?: boolean;
    wait?: boolean;
    serviceAccountName?: string;
    healthChecks?: { apiVersion?: string; kind: string; name: string; namespace?: string }[];
    healthCheckExprs?: HealthExpressions[];
  };
}

/** Ends a reconcile with Ready=False, for one of Flux's reasons. */
export class NotReady extends Error {
  constructor(
    readonly reason: string,
    message: string,
  ) {
    super(message);
  }
}

export function groupOf({ apiVersion }: { apiVersion: string }): string {
  return apiVersion.includes('/') ? (apiVersion.split('/')[0] ?? '') : '';
}

/** As Flux names an object: `Deployment/shop/web`. */
export function describe({ kind, metadata }: Ref): string {
  return [kind, metadata.namespace, metadata.name].filter(Boolean).join('/');
}

export function toEntry(object: Ref): InventoryEntry {
  const { name, namespace = '' } = object.metadata;
  const id = [namespace, name.replaceAll(':', '__'), groupOf(object), object.kind].join('_');
  return { id, v: object.apiVersion.split('/').at(-1) ?? '' };
}

export function fromEntry({ id, v }: InventoryEntry): Ref {
  const [, namespace, name = '', group, kind = ''] = /^([^_]*)_(.*)_([^_]*)_([^_]*)$/.exec(id) ?? [];
  return { apiVersion: group ? `${group}/${v}` : v, kind, metadata: { name: name.replaceAll('__', ':'), namespace } };
}
