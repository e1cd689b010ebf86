import { at, mapAt } from '../../base/json';
import { isForced } from '../../diff/commits';
import { immutableChange, TYPES_WITH_IMMUTABLE_FIELDS } from '../../kube/immutable';
import { typeOf } from '../../kube/object';
import { FORCE } from '../../systems/flux/names';
import type { Rule } from '../core/rule';
import { updateRule } from './history-rule';

const BLOCKED = 'The API server refuses the update, and Flux then applies nothing of this Kustomization.';

/** Deleting one of these loses data, pods or an address. */
const COSTLY = /^(apps\/|core\/(Service|PersistentVolumeClaim)$|apiextensions)/;

const immutableField = updateRule(
  {
    id: 'history/immutable-field',
    severity: 'error',
    summary: 'An immutable field changes.',
    types: TYPES_WITH_IMMUTABLE_FIELDS,
  },
  function* (object, before, context) {
    const change = immutableChange(before, object);
    if (!change) return;
    const { field, label } = change;
    const what = field.at(-1) === 'storage' && object.kind !== 'StatefulSet' ? 'shrink' : 'change';
    const fix = `Restore the old value. For the new value, add a ${object.kind} with another name, and remove this one in a later commit.`;
    if (!isForced(object, before, context)) {
      yield { field, message: `${label} cannot ${what} on a live ${object.kind}. ${BLOCKED}`, fix };
    } else if (COSTLY.test(typeOf(object))) {
      const message = `${label} cannot ${what} on a live ${object.kind}, so under 'force' Flux deletes it and makes a new one.`;
      yield { field, message, fix, severity: 'warning' };
    }
  },
);

/** Another tool deletes such a Job before each run. */
const HOOKS = ['helm.sh/hook', 'argocd.argoproj.io/hook'];

const jobChanged = updateRule(
  {
    id: 'history/job-changed',
    severity: 'error',
    summary: "A Job's template changes while its name stays.",
    types: ['batch/Job'],
  },
  function* (job, before, context) {
    const change = immutableChange(before, job);
    const isHook = !context.appliedBy(job) && HOOKS.some((key) => at(mapAt(job, 'metadata', 'annotations'), key));
    if (!change || isHook || isForced(job, before, context)) return;
    const expires = at(before, 'spec', 'ttlSecondsAfterFinished') !== undefined;
    yield {
      field: change.field,
      severity: expires ? 'warning' : 'error',
      message: `${change.label} cannot change on a Job that ${expires ? 'has not expired yet' : 'exists'}. ${BLOCKED}`,
      fix: `Give the Job a new name, as ReleaseJob does, or annotate it with '${FORCE}: enabled'.`,
    };
  },
);

export const immutableRules: readonly Rule[] = [immutableField, jobChanged];
