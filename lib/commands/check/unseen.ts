import { at, findField, formatPath, type Json } from '../../base/json';
import { describe, type KubeObject } from '../../kube/object';
import { mayShow } from '../../kube/secret-values';
import type { Finding } from '../../rules/core/rule';
import type { Unchecked, View } from '../../sources/read-repository';
import { currentCanaries, targetNameOf, targetOf } from '../../systems/flagger/canary';
import { optsOut } from '../../systems/flux/variables';

/** What Flux, SOPS or a script has yet to fill in. */
const FLUX_PLACEHOLDER = /\$\{[^}]*\}|ENC\[AES/;
/** Placeholders in a file that is not applied as it is: `{{ .x }}`, `$X`, `<image>`, `{user}`, `ko://`. */
const TEMPLATE_PLACEHOLDER =
  /\{\{|\$\(?[A-Za-z_]|<[\w -]+>|\{[\w-]+\}|\[[A-Z_-]+\]|^ko:\/\/|__[A-Z]|\b[A-Z]+_[A-Z_]+\b/;

/** The rules that are about such text. */
const READS_PLACEHOLDERS =
  /^flux\/(substitution-|variable-|job-writes|kubectl-|.*marker|policy-cannot)|^flagger\/(query-template|invalid-promql|missing-variable)/;

function holds(pattern: RegExp, value: Json | undefined): boolean {
  return (
    findField(
      [value ?? null],
      (key, inner) =>
        pattern.test(typeof inner === 'string' ? inner : '') || (typeof key === 'string' && pattern.test(key)),
    ) !== undefined
  );
}

/** Whether a finding depends on a value that is not filled in yet, and so may be false. */
export function dependsOnPlaceholder({ rule, object, field, message }: Finding, view: View): boolean {
  // No value makes a field known.
  if (READS_PLACEHOLDERS.test(rule) || rule === 'kubernetes/unknown-field') return false;
  const value = field.length > 0 ? at(object, ...field) : undefined;
  // A map or a list can hold a script, so only their short values count.
  const parts = typeof value === 'object' ? shortTexts(value) : [value ?? null];
  const hasPlaceholder = (pattern: RegExp): boolean => holds(pattern, [...parts, `${field.at(-1)}`]);
  if (hasPlaceholder(FLUX_PLACEHOLDER) || FLUX_PLACEHOLDER.test(message)) return true;
  return !view.appliedBy(object) && rule.startsWith('kubernetes/') && hasPlaceholder(TEMPLATE_PLACEHOLDER);
}

function shortTexts(value: Json): Json[] {
  const texts: Json[] = [];
  findField(value, (_, inner) => {
    if (typeof inner === 'string' && !/\s/.test(inner)) texts.push(inner);
    return false;
  });
  return texts;
}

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
