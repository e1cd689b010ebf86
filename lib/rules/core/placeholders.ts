import { at, findField, type Json } from '../../base/json';
import type { Finding } from './rule';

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

/**
 * Whether a finding depends on a value that is not filled in yet, and so may be false. `isApplied`: a Flux Kustomization
 * applies its object, which is therefore no template for some other tool.
 */
export function dependsOnPlaceholder({ rule, object, field, message }: Finding, isApplied: boolean): boolean {
  // No value makes a field known.
  if (READS_PLACEHOLDERS.test(rule) || rule === 'kubernetes/unknown-field') return false;
  const value = field.length > 0 ? at(object, ...field) : undefined;
  // A map or a list can hold a script, so only their short values count.
  const parts = typeof value === 'object' ? shortTexts(value) : [value ?? null];
  const hasPlaceholder = (pattern: RegExp): boolean => holds(pattern, [...parts, `${field.at(-1)}`]);
  if (hasPlaceholder(FLUX_PLACEHOLDER) || FLUX_PLACEHOLDER.test(message)) return true;
  return !isApplied && rule.startsWith('kubernetes/') && hasPlaceholder(TEMPLATE_PLACEHOLDER);
}

function shortTexts(value: Json): Json[] {
  const texts: Json[] = [];
  findField(value, (_, inner) => {
    if (typeof inner === 'string' && !/\s/.test(inner)) texts.push(inner);
    return false;
  });
  return texts;
}
