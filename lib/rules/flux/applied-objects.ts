import { at, findField, numberAt } from '../../base/json';
import { describe, typeOf } from '../../kube/object';
import { scopeOf } from '../../kube/scope';
import { hasOnlyPlainText, MAX_KEY, MERGE_KEY, UNBUILDABLE } from '../../systems/flux/plain-text';
import type { Rule } from '../core/rule';

const namespaceMissing: Rule = {
  id: 'flux/namespace-missing',
  severity: 'error',
  summary: 'An object has no namespace, and Flux has no default for it.',
  types: 'all',
  *check(object, { appliedBy }) {
    if (object.metadata.namespace !== undefined || scopeOf(typeOf(object)) !== 'namespace') return;
    const owner = appliedBy(object);
    if (!owner || at(owner, 'spec', 'targetNamespace')) return;
    yield {
      field: ['metadata', 'namespace'],
      message: `${describe(object)} has no namespace, so Flux refuses it and all that is applied with it.`,
      fix: "Set 'namespace' on its chart or in its metadata.",
    };
  },
};

const jobWithTtl: Rule = {
  id: 'flux/job-with-ttl',
  severity: 'error',
  summary: 'A Job with a TTL is deleted when it ends, created again by Flux, and so runs for ever.',
  types: ['batch/Job'],
  *check(job, { appliedBy }) {
    if (!appliedBy(job) || numberAt(job, 'spec', 'ttlSecondsAfterFinished') === undefined) return;
    yield {
      field: ['spec', 'ttlSecondsAfterFinished'],
      message: 'Flux creates this Job again each time its TTL removes it, and can mistake a failure for a success.',
      fix: "Remove 'ttlSecondsAfterFinished'. For work that should repeat, use a CronJob.",
    };
  },
};

/** Every gate has a copy of the runner's script, which is longer than all its other text together. */
let longestBuildable = '';

function isBuildable(text: string): boolean {
  if (text === longestBuildable) return true;
  if (UNBUILDABLE.test(text)) return false;
  if (text.length > longestBuildable.length) longestBuildable = text;
  return true;
}

function buildFault(text: string, isKey: boolean): { message: string; fix: string } | undefined {
  if (!isBuildable(text)) {
    const code = text.charCodeAt(text.search(UNBUILDABLE)).toString(16).toUpperCase().padStart(4, '0');
    return {
      message: `Flux cannot build the control character U+${code}: it fails, or writes a space instead.`,
      fix: "Remove it; it often comes from text read in the wrong encoding. Put bytes in 'binaryData', as base64.",
    };
  }
  if (!isKey) return undefined;
  if (text === MERGE_KEY) return { message: "Flux drops a key called '<<', with its value.", fix: 'Use another key.' };
  if (text.length <= MAX_KEY) return undefined;
  return { message: `Flux cannot build a key of more than ${MAX_KEY} characters.`, fix: 'Use a shorter key.' };
}

const unbuildableText: Rule = {
  id: 'flux/unbuildable-text',
  severity: 'error',
  summary: 'A key or a value is valid YAML, but the kustomize build inside Flux fails on it or changes it.',
  types: 'all',
  *check(object, { appliedBy, index }) {
    if (hasOnlyPlainText(object, index) || !appliedBy(object)) return;
    const hit = findField(
      object,
      (key, value) =>
        (typeof key === 'string' && buildFault(key, true)) || (typeof value === 'string' && buildFault(value, false)),
    );
    if (hit) yield { field: hit.field, ...hit.found };
  },
};

export const appliedObjectRules: readonly Rule[] = [namespaceMissing, jobWithTtl, unbuildableText];
