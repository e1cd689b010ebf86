import { at, describe, typeOf } from '../../manifest/object';
import { scopeOf } from '../../manifest/scope';
import type { Rule } from '../rule';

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
    if (!appliedBy(job) || at(job, 'spec', 'ttlSecondsAfterFinished') === undefined) return;
    yield {
      field: ['spec', 'ttlSecondsAfterFinished'],
      message: 'Flux creates this Job again each time its TTL removes it, and can take a failure for a success.',
      fix: "Remove 'ttlSecondsAfterFinished'. For work that should repeat, use a CronJob.",
    };
  },
};

export const appliedObjectRules: readonly Rule[] = [namespaceMissing, jobWithTtl];
