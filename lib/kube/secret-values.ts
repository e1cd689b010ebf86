import { at, type FieldPath, findField, type Json, toText } from '../base/json';
import type { KubeObject } from './object';

// Messages end up in CI logs and in pull requests, so none may show a Secret's value.

export const HIDDEN = '(hidden)';

const OPEN_IN_SECRET = ['apiVersion', 'kind', 'metadata', 'type', 'immutable'];
const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';
/** Where other kinds hold a Secret's values. */
const SECRET_KEYS: readonly unknown[] = ['stringData', 'encryptedData'];
/** Signs of a Secret's values in YAML or JSON text, such as the inline patch of a Kustomization. */
const IN_TEXT =
  /\bstringData\b|\bsecretGenerator\b|\bkind"?\s*:\s*["']?Secret\b[\s\S]*\bdata"?\s*:|\bdata"?\s*:[\s\S]*\bkind"?\s*:\s*["']?Secret\b/;

/** Whether a value has a Secret's values somewhere in it, as data or as text. */
export function holdsSecret(value: Json | undefined): boolean {
  const isSign = (key: string | number, inner: Json | undefined): boolean =>
    SECRET_KEYS.includes(key) ||
    key === LAST_APPLIED ||
    (at(inner, 'kind') === 'Secret' && at(inner, 'data') !== undefined) ||
    (typeof inner === 'string' && /stringData|[sS]ecret/.test(inner) && IN_TEXT.test(inner));
  return findField([value ?? null], isSign) !== undefined;
}

/** Whether a field is, or lies within, the values of a Secret. That may be a Secret inside another object. */
export function isSecretField(object: KubeObject, field: FieldPath): boolean {
  return field.some((step, depth) => {
    if (SECRET_KEYS.includes(step)) return true;
    if (at(object, ...field.slice(0, depth), 'kind') !== 'Secret') return false;
    // Below the top, `kind: Secret` is most often a reference, whose other fields are open.
    return depth > 0 ? step === 'data' : !OPEN_IN_SECRET.includes(`${step}`) || field.includes(LAST_APPLIED);
  });
}

export function mayShow(object: KubeObject, field: FieldPath): boolean {
  return !isSecretField(object, field) && !holdsSecret(at(object, ...field));
}

/** A message about a field without the Secret's value that is there, or any quoted part of that. */
export function withoutSecret(message: string, object: KubeObject, field: FieldPath): string {
  const value = at(object, ...field);
  if (value === undefined || !(typeof value === 'string' ? !mayShow(object, field) : isSecretField(object, field)))
    return message;
  const secret = toText(value);
  // A value that is only the name of a variable gives nothing away.
  if (!/[\p{L}\p{N}]/u.test(secret) || /^\$\{\w+\}$/.test(secret)) return message;

  const isPart = (quoted: string): boolean => {
    const part = quoted.replace(/^\$\{|\}$/g, '');
    return /[\p{L}\p{N}]/u.test(part) && secret.includes(part);
  };
  const quotes = [...message.matchAll(/['"]/g)].map(({ index }) => index);
  // The value may hold quotes itself, so any two of them may be a pair.
  const parts = quotes.flatMap((start) => quotes.map((end) => message.slice(start + 1, end))).filter(isPart);
  const masked = parts
    .sort((a, b) => b.length - a.length)
    .reduce((text, part) => text.replaceAll(`'${part}'`, HIDDEN).replaceAll(`"${part}"`, HIDDEN), message);
  // Without quotes, only a number, a list or a map is ever shown.
  return typeof value === 'string' || !masked.includes(secret) ? masked : masked.replace(asWord(secret), HIDDEN);
}

function asWord(text: string): RegExp {
  return new RegExp(`(?<!\\w)${text.replace(/[^\w\s]/g, '\\$&')}(?!\\w)`, 'g');
}
