import type { Timeline } from '../base/timeline';
import { KNATIVE_SERVING_GROUP } from '../kube/api-groups';
import { describe, type KubeObject } from '../kube/object';

/** In the order in which they happen within one Kustomization. Scripts match on these words, so none can change. */
export const KINDS = [
  'suspended',
  'immutable',
  'creates',
  'adopts',
  'updates',
  'recreates',
  'scales',
  'restarts',
  'keeps-pods',
  'revision',
  'promotes',
  'traffic',
  'helm',
  'prunes',
  'leaves',
  'runner',
  'job',
  'upgrade',
  'canary',
  'refused',
] as const;

export type Kind = (typeof KINDS)[number];

export interface ObjectName {
  readonly kind: string;
  readonly namespace?: string;
  readonly name: string;
}

export interface PlannedTask {
  /** As the runner's events name it. */
  readonly label: string;
  readonly does: string;
}

/** One thing that a change does in the cluster. */
export interface Consequence {
  readonly kind: Kind;
  /** It starts with a verb: `restarts the pods of …`. */
  readonly text: string;
  readonly object?: ObjectName;
  /** In the order in which they run. */
  readonly tasks?: readonly PlannedTask[];
  readonly timeline?: Timeline;
  /** What was decided by hand: to skip the analysis, to release a pause, or to go back to an earlier version. */
  readonly promotion?: 'full' | 'pause' | 'rollback';
}

export function nameOf({ kind, metadata }: KubeObject): ObjectName {
  return { kind, namespace: metadata.namespace, name: metadata.name };
}

/** `namespace/name`, as a plan names a Kustomization. */
export function qualifiedName({ metadata }: KubeObject): string {
  return [metadata.namespace, metadata.name].filter(Boolean).join('/');
}

/** As `describe`, but tells Knative's Service from the core one. */
export function workloadTitle(object: KubeObject): string {
  return `${object.apiVersion.startsWith(`${KNATIVE_SERVING_GROUP}/`) ? 'Knative ' : ''}${describe(object)}`;
}

/** `a, b and c`, or the first few and how many more. */
export function listed(items: readonly string[], limit = 6): string {
  const shown = items.length > limit ? [...items.slice(0, limit - 1), `${items.length - limit + 1} more`] : items;
  return shown.length > 1 ? `${shown.slice(0, -1).join(', ')} and ${shown.at(-1)}` : (shown[0] ?? '');
}
