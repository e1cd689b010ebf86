import { at, isMap, type Json, listAt, mapAt, textAt, toText } from '../../base/json';
import type { KubeObject } from '../../kube/object';
import { resolvePlain } from '../../yaml/read-scalar';
import { SUBSTITUTE } from './names';

/** The `postBuild` variables of a Kustomization. */
export interface Variables {
  /** An encrypted value is `undefined`. */
  readonly values: ReadonlyMap<string, string | undefined>;
  /** Every ConfigMap and Secret in `substituteFrom` was found, so there are no other variables. */
  readonly isComplete: boolean;
}

type Find = (type: string, namespace: string | undefined, name: string) => KubeObject | undefined;

/** `undefined` where Flux substitutes nothing. */
export function variablesOf(kustomization: KubeObject, find: Find): Variables | undefined {
  const postBuild = mapAt(kustomization, 'spec', 'postBuild');
  if (!postBuild) return undefined;
  const values = new Map<string, string | undefined>();
  let isComplete = true;
  for (const from of listAt(postBuild, 'substituteFrom')) {
    const kind = textAt(from, 'kind');
    const holder = find(`core/${kind}`, kustomization.metadata.namespace, textAt(from, 'name') ?? '');
    isComplete &&= holder !== undefined;
    for (const [name, value] of Object.entries({ ...mapAt(holder, 'data'), ...mapAt(holder, 'stringData') })) {
      // What a Secret holds must never reach a message.
      values.set(name, kind === 'ConfigMap' && !holder?.sops ? toText(value) : undefined);
    }
  }
  for (const [name, value] of Object.entries(mapAt(postBuild, 'substitute') ?? {})) values.set(name, toText(value));
  return values.size > 0 || !isComplete || postBuild.substituteStrategy === 'Always'
    ? { values, isComplete }
    : undefined;
}

export const VARIABLE_NOT_SUBSTITUTED = 'flux/variable-not-substituted';

export function substitutes(kustomization: KubeObject): boolean {
  return mapAt(kustomization, 'spec', 'postBuild') !== undefined;
}

/** Whether a text has a variable or an escape, which are all that substitution changes. */
export function isSubstitutable(text: string): boolean {
  return /\$[${]/.test(text);
}

export function optsOut(object: KubeObject): boolean {
  return ['annotations', 'labels'].some((section) => at(object, 'metadata', section, SUBSTITUTE) === 'disabled');
}

/** A YAML string with no escape in it. */
const QUOTED = /^(?:"[^"\\\n]*"|'[^'\n]*')$/;

/**
 * Copies a value, and substitutes each variable whose value is one word, or is in quotes and fills its field. Flux
 * substitutes in YAML text, where any other value may change the structure; those stay as they are written, as do
 * escapes and unknown variables.
 */
export function substitute(value: Json | undefined, variables: Variables): Json {
  if (Array.isArray(value)) return value.map((item) => substitute(item, variables));
  if (isMap(value)) {
    return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, substitute(inner, variables)]));
  }
  if (typeof value !== 'string') return value ?? null;

  let quoted: string | undefined;
  const text = value.replace(
    /\$\$|\$\{(\w+)(?:(?::[-=]|=)([^${}]*))?\}/g,
    (written, name?: string, fallback?: string) => {
      if (name === undefined) return written;
      // In a script a default may be meant for the shell, which a rule can tell only while it is still there.
      const isUnset = variables.isComplete && !variables.values.has(name) && !/\s/.test(value);
      const known = isUnset ? fallback : variables.values.get(name);
      if (written === value) quoted = QUOTED.exec(known ?? '')?.[0].slice(1, -1);
      return known !== undefined && /^[\w./][\w./:@-]*$/.test(known) ? known : written;
    },
  );
  if (quoted !== undefined) return quoted;
  // Flux reads the substituted text as kubectl would, where `yes` is a boolean.
  return text !== value && value.startsWith('${') ? resolvePlain(text, 'kubectl') : text;
}
