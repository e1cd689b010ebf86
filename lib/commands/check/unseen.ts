import { findField, formatPath } from '../../base/json';
import { describe, type KubeObject } from '../../kube/object';
import { mayShow } from '../../kube/secret-values';
import type { Unchecked, View } from '../../sources/read-repository';
import { currentCanaries, targetNameOf, targetOf } from '../../systems/flagger/canary';
import { optsOut, variablesOf } from '../../systems/flux/variables';
import type { Scope } from './scope';

/** Why the rules cannot check all of an object. `text` is that of its file. */
export function unseenIn(object: KubeObject, view: View, text: string): string | undefined {
  if (object.kind === 'HelmRelease') return `The objects inside the chart of ${describe(object)} cannot be seen.`;
  if (object.sops) return `${describe(object)} is encrypted.`;
  if (!text.includes('${') || object.kind === 'CustomResourceDefinition') return undefined;
  const hit = findField(object, (_, value) => typeof value === 'string' && /(?<!\$)\$\{\w+\}/.exec(value)?.[0]);
  if (!hit || optsOut(object)) return undefined;
  const owner = view.appliedBy(object);
  const variables = owner && variablesOf(owner, view.index.get.bind(view.index));
  const what =
    variables?.values.get(hit.found.slice(2, -1)) === undefined
      ? 'values that are not known here'
      : 'Flux variables whose values are not checked, because they can change the YAML around them';
  return `${describe(object)} has ${what}, such as ${mayShow(object, hit.field) ? hit.found : formatPath(hit.field)}.`;
}

/** The Canaries whose targets are not among the objects. */
export function unseenTargets(view: View, scope: Scope): Unchecked[] {
  return currentCanaries(view.index)
    .filter((canary) => scope.hasObject(canary, view) && targetNameOf(canary) && !targetOf(canary, view.index))
    .map((canary) => ({
      file: view.sourceOf(canary).file,
      reason: `The target of ${describe(canary)} is not among these objects.`,
    }));
}
