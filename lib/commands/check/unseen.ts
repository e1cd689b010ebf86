import { findField, formatPath } from '../../base/json';
import { describe, type KubeObject } from '../../kube/object';
import { mayShow } from '../../kube/secret-values';
import type { Unchecked, View } from '../../sources/read-repository';
import { currentCanaries, targetNameOf, targetOf } from '../../systems/flagger/canary';
import { optsOut } from '../../systems/flux/variables';

/** Why the rules cannot check all of an object. `text` is that of its file. */
export function unseenIn(object: KubeObject, text: string): string | undefined {
  if (object.kind === 'HelmRelease') return `The objects inside the chart of ${describe(object)} cannot be seen.`;
  if (object.sops) return `${describe(object)} is encrypted.`;
  if (!text.includes('${') || object.kind === 'CustomResourceDefinition') return undefined;
  const hit = findField(object, (_, value) => typeof value === 'string' && /(?<!\$)\$\{\w+\}/.exec(value)?.[0]);
  return hit && !optsOut(object)
    ? `${describe(object)} has values that are not known here, such as ${mayShow(object, hit.field) ? hit.found : formatPath(hit.field)}.`
    : undefined;
}

/** The Canaries whose targets are not among the objects. */
export function unseenTargets(view: View): Unchecked[] {
  return currentCanaries(view.index)
    .filter((canary) => targetNameOf(canary) && !targetOf(canary, view.index))
    .map((canary) => ({
      file: view.sourceOf(canary).file,
      reason: `The target of ${describe(canary)} is not among these objects.`,
    }));
}
