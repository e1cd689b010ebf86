import { type KubeObject, typeOf } from '../../../kube/object';
import { KNATIVE_CONFIGURATION, KNATIVE_SERVICE } from '../../../systems/knative/names';
import type { RuleContext } from '../../core/rule';
import { builtInShapes } from './built-in';
import { type Definition, definitionsIn } from './custom';
import { openMap, type Shape } from './shape';

export interface FoundDefinitions {
  /** More than one where a repository has a CRD for each of its clusters. */
  readonly candidates: readonly Definition[];
  /** Flux applies this CRD to the same cluster, so the cluster has no newer one. */
  readonly isApplied: boolean;
}

export function definitionsOf(object: KubeObject, context: RuleContext): FoundDefinitions | undefined {
  const type = typeOf(object);
  const own = context.index.derive(definitionsIn).get(type);
  if (own?.every(({ crd }) => context.appliedBy(crd))) return { candidates: own, isApplied: true };
  const others = context.crds?.derive(definitionsIn).get(type);
  return own || others ? { candidates: [...(own ?? []), ...(others ?? [])], isApplied: false } : undefined;
}

/** The shape of a built-in kind, or of the pod template in one of Knative's. */
export function builtInShapeOf(object: KubeObject): Shape | undefined {
  const type = typeOf(object);
  if (type !== KNATIVE_SERVICE && type !== KNATIVE_CONFIGURATION) return builtInShapes().ofKind(object);
  knativeShape ??= withRevisionTemplate();
  return object.apiVersion.endsWith('/v1') ? knativeShape : undefined;
}

let knativeShape: Shape | undefined;

/** What a revision has beside the fields of a pod. */
const REVISION_FIELDS = ['containerConcurrency', 'timeoutSeconds', 'responseStartTimeoutSeconds', 'idleTimeoutSeconds'];

function withRevisionTemplate(): Shape {
  const shapes = builtInShapes();
  const metadata = shapes.named('ObjectMeta');
  const fields = new Map(shapes.named('PodSpec').fields);
  for (const key of REVISION_FIELDS) fields.set(key, shapes.named('integer'));
  const template: Shape = {
    type: 'map',
    fields: new Map([
      ['metadata', metadata],
      ['spec', { type: 'map', fields }],
    ]),
  };
  return openMap({ metadata, spec: openMap({ template }) });
}
