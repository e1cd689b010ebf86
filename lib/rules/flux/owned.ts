import { append } from '../../base/maps';
import { gatedReleaseOf } from '../../diff/gated-release';
import type { KubeObject } from '../../kube/object';
import type { ObjectIndex } from '../../kube/object-index';
import { dependenciesOf } from '../../systems/flux/kustomization';
import { KUSTOMIZATION } from '../../systems/flux/names';
import type { RuleContext } from '../core/rule';

const owned = new WeakMap<RuleContext, Map<KubeObject | undefined, KubeObject[]>>();

/** The objects that a Kustomization applies. */
export function objectsOf(owner: KubeObject, context: RuleContext): readonly KubeObject[] {
  let lists = owned.get(context);
  if (!lists) {
    lists = new Map();
    for (const object of context.index.objects) append(lists, context.appliedBy(object), object);
    owned.set(context, lists);
  }
  return lists.get(owner) ?? [];
}

function dependents(index: ObjectIndex): Map<KubeObject | undefined, KubeObject> {
  return new Map(
    index.ofType(KUSTOMIZATION).flatMap((dependent) => dependenciesOf(dependent, index).map((on) => [on, dependent])),
  );
}

/** A Kustomization that relies on this one's health. Where a runner judges that, `gate/verdict-not-awaited` applies. */
export function dependentOf(owner: KubeObject | undefined, index: ObjectIndex): KubeObject | undefined {
  return owner && !gatedReleaseOf(owner, index) ? index.derive(dependents).get(owner) : undefined;
}
