import { condition, type KubeObject } from '../objects';
import { holds } from './cel';
import { groupOf, type HealthExpressions, type Kustomization } from './kustomization';

/** A status of kstatus. `Unknown` comes with the error of an expression. */
export type Health = 'Current' | 'InProgress' | 'Failed' | 'Terminating' | 'NotFound' | `Unknown: ${string}`;

/** Judges an object as kustomize-controller does. */
export function health(object: KubeObject | undefined, spec: Partial<Kustomization['spec']> = {}): Health {
  if (!object) return 'NotFound';
  const group = groupOf(object);
  const is = (type: string): boolean => condition(object, type)?.status === 'True';

  const { generation, deletionTimestamp } = object.metadata;
  const observed = object.status?.observedGeneration;
  const stale = typeof observed === 'number' && generation !== undefined && observed !== generation;
  const ofGroup = (spec.healthCheckExprs ?? []).filter((entry) => groupOf(entry) === group);
  const expressions = ofGroup.find(({ kind }) => kind === object.kind) ?? ofGroup.find(({ kind }) => !kind);
  // Unless it impersonates a ServiceAccount, Flux asks its own reader of Jobs first and ignores an expression for them.
  if (group === 'batch' && object.kind === 'Job' && !(expressions && spec.serviceAccountName)) {
    if (object.spec?.suspend || is('Complete')) return 'Current';
    return is('Failed') ? 'Failed' : 'InProgress';
  }
  if (expressions) return stale ? 'InProgress' : evaluate(object, expressions);

  if (deletionTimestamp) return 'Terminating';
  if (stale || is('Reconciling')) return 'InProgress';
  if (is('Stalled')) return 'Failed';

  const done = (finished: boolean): Health => (finished ? 'Current' : 'InProgress');
  const allPods = (...counts: string[]): boolean =>
    counts.every((count) => (object.status?.[count] ?? 0) === (object.spec?.replicas ?? 1));
  switch (`${group}/${object.kind}`) {
    case 'apps/Deployment': {
      const progress = condition(object, 'Progressing')?.reason;
      if (progress === 'ProgressDeadlineExceeded') return 'Failed';
      const rolled = allPods('replicas', 'updatedReplicas', 'readyReplicas', 'availableReplicas');
      return done(rolled && progress === 'NewReplicaSetAvailable' && is('Available'));
    }
    case 'apps/StatefulSet':
      return done(allPods('replicas', 'readyReplicas', 'updatedReplicas'));
    case '/PersistentVolumeClaim':
      return done(object.status?.phase === 'Bound');
    case 'apiextensions.k8s.io/CustomResourceDefinition':
      return done(is('Established'));
    default:
      return done(!condition(object, 'Ready') || is('Ready'));
  }
}

function evaluate(object: KubeObject, { inProgress, failed, current }: HealthExpressions): Health {
  try {
    if (holds(inProgress, object)) return 'InProgress';
    if (holds(failed, object)) return 'Failed';
    return holds(current, object) ? 'Current' : 'InProgress';
  } catch (error) {
    return `Unknown: ${(error as Error).message}`;
  }
}
