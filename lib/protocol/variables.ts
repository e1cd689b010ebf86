import { contentHash } from '../base/hash';
import { type FieldPath, isMap, type Json } from '../base/json';
import { parseJson } from '../base/json-text';
import { isSubstitutable } from '../systems/flux/variables';
import { resolvePlain } from '../yaml/read-scalar';
import type { Plan } from './plan';

// Flux substitutes variables in YAML text, so a value with a quote would break the JSON of a plan. The JSON is therefore
// hidden from Flux. Each text of the plan that Flux would change is also a key of its own in the plan's ConfigMap, where
// Flux treats it as it treats the same text in the release. The runner reads the results back.

/** A text of a plan that Flux would change. */
export interface VariableText {
  readonly text: string;
  readonly path: FieldPath;
  /** It is a value in a Kubernetes object, and not a query, a URL, a name or a key. */
  readonly isYaml: boolean;
}

/** The parts of a rollout's plan that are copied from its target. */
const OF_THE_TARGET: readonly unknown[] = ['template', 'workload'];

function isYamlAt(path: FieldPath): boolean {
  const [section, , part] = path;
  return (section === 'rollouts' && OF_THE_TARGET.includes(part)) || path.includes('patch') || path.includes('equals');
}

/** A copy of a plan, with `replace` applied to each text that Flux would change. */
function mapTexts(plan: Plan, replace: (found: VariableText) => Json): Plan {
  const optedOut = plan.rollouts.map(({ name }) => plan.variables?.optedOut.includes(name));
  const map = (value: Json, path: FieldPath): Json => {
    const [section, position, part] = path;
    if (section === 'rollouts' && optedOut[Number(position)] && OF_THE_TARGET.includes(part)) return value;
    if (typeof value === 'string')
      return isSubstitutable(value) ? replace({ text: value, path, isYaml: isYamlAt(path) }) : value;
    if (Array.isArray(value)) return value.map((item, index) => map(item, [...path, index]));
    if (!isMap(value)) return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, inner]) => [
        isSubstitutable(key) ? String(replace({ text: key, path, isYaml: false })) : key,
        inner === undefined ? inner : map(inner, [...path, key]),
      ]),
    );
  };
  return map(plan as unknown as Json, []) as unknown as Plan;
}

/**
 * What Flux gets to substitute for a text. A last line break makes it a YAML block, in which any value is plain text.
 * That is also needed where the result can be a number or a boolean, which a ConfigMap cannot hold.
 */
function carrierOf({ text, isYaml }: VariableText): string {
  const mayChangeType = /^[\w.+-]*$/.test(text.replace(/\$\{.*\}/, ''));
  return isYaml && !mayChangeType ? text : `${text}\n`;
}

function keyOf(carrier: string): string {
  return `text-${contentHash(carrier)}`;
}

export function variablesIn(plan: Plan): VariableText[] {
  const all: VariableText[] = [];
  mapTexts(plan, (found) => {
    all.push(found);
    return found.text;
  });
  return all;
}

/** The keys that a plan's ConfigMap needs for Flux to substitute its variables. */
export function textsToSubstitute(plan: Plan): Record<string, string> {
  const carriers = plan.variables ? variablesIn(plan).map(carrierOf) : [];
  return Object.fromEntries(carriers.map((carrier) => [keyOf(carrier), carrier]));
}

/** A plan with the values of its variables. `read` gives a key of its ConfigMap, as the cluster has it. */
export function withVariables(plan: Plan, read: (key: string) => string): Plan {
  if (!plan.variables) return plan;
  return mapTexts(plan, (found) => {
    const carrier = carrierOf(found);
    const substituted = read(keyOf(carrier));
    if (carrier === found.text) return substituted;
    return found.isYaml ? readYamlValue(substituted) : substituted.replace(/\n$/, '');
  });
}

/** What a line means after `key: ` in YAML. A list or a map is understood only if it is also JSON. */
function readYamlValue(line: string): Json {
  const text = line.trim();
  const [, singleQuoted] = /^'(.*)'$/.exec(text) ?? [];
  if (singleQuoted !== undefined) return singleQuoted.replaceAll("''", "'");
  if (!/^["[{]/.test(text)) return resolvePlain(text.replace(/(^|\s+)#.*/, ''), 'kubectl');
  try {
    return parseJson(text);
  } catch {
    return text;
  }
}
