import { at, type FieldPath, type Json, listAt, textAt } from '../../base/json';
import { counterpart, isDeleted } from '../../diff/commits';
import { describe, identity, type KubeObject, typeOf } from '../../kube/object';
import type { ObjectIndex } from '../../kube/object-index';
import { configReferences, podTemplatePath, WORKLOAD_TYPES } from '../../kube/pod-template';
import { canariesOf } from '../../systems/flagger/canary';
import { trackersOf } from '../../systems/flagger/config-tracking';
import { waitsFor } from '../../systems/flux/kustomization';
import { PRUNE } from '../../systems/flux/names';
import type { Rule } from '../core/rule';
import { twoCommits, updateRule } from './history-rule';

/** The types that own a Secret, which is deleted with them, and the field that can set the Secret's name. */
const SECRET_MAKERS: Readonly<Record<string, FieldPath>> = {
  'bitnami.com/SealedSecret': ['metadata', 'name'],
  'external-secrets.io/ExternalSecret': ['spec', 'target', 'name'],
};

/** For each Secret and ServiceAccount, the object in Git that it comes from. */
function origins(index: ObjectIndex): Map<string, KubeObject> {
  const found = new Map<string, KubeObject>();
  for (const type of ['core/ServiceAccount', 'core/Secret', ...Object.keys(SECRET_MAKERS)]) {
    const path = SECRET_MAKERS[type];
    for (const object of index.ofType(type)) {
      const { name, namespace } = object.metadata;
      if (['Merge', 'None', 'Orphan'].includes(textAt(object, 'spec', 'target', 'creationPolicy') ?? '')) continue;
      found.set(identity(path ? 'core/Secret' : type, namespace, (path && textAt(object, ...path)) ?? name), object);
    }
  }
  return found;
}

/** The Secrets and the ServiceAccount without which a pod does not start, each with the field that names it. */
function needsOf(pod: Json | undefined, namespace: string | undefined): Map<string, FieldPath> {
  const secrets = [
    ...configReferences(pod).flatMap(({ kind, path }) => (kind === 'Secret' ? [path] : [])),
    ...listAt(pod, 'imagePullSecrets').map((_, position) => ['imagePullSecrets', position, 'name']),
  ].filter((path) => at(pod, ...path.slice(0, -1), 'optional') !== true);
  const need = (type: string, path: FieldPath): [string, FieldPath] => [
    identity(type, namespace, textAt(pod, ...path) ?? ''),
    path,
  ];
  return new Map([
    ...secrets.map((path) => need('core/Secret', path)),
    need('core/ServiceAccount', ['serviceAccountName']),
  ]);
}

const removedWhileInUse = updateRule(
  {
    id: 'history/removed-while-in-use',
    severity: 'error',
    summary: 'A Secret or ServiceAccount is removed while the running version still uses it.',
    types: WORKLOAD_TYPES.filter((type) => type !== 'batch/Job'),
  },
  function* (workload, before, context) {
    const { base, index } = context;
    const { namespace } = workload.metadata;
    const pod = [...(podTemplatePath(workload) ?? []), 'spec'];
    const stillNeeded = needsOf(at(workload, ...pod), namespace);

    for (const need of needsOf(at(before, ...pod), namespace).keys()) {
      const origin = base.index.derive(origins).get(need);
      if (!origin || index.derive(origins).has(need) || !isDeleted(origin, base, context)) continue;

      const field = stillNeeded.get(need);
      if (field) {
        yield {
          field: [...pod, ...field],
          severity: 'warning',
          message: `${describe(origin)} is removed, and this still uses it. Unless something else makes it again, no new pod starts.`,
          fix: `Keep it. To hand it to another tool, first annotate it with '${PRUNE}: disabled'.`,
        };
        continue;
      }

      // If both are applied together, the old pods lack it only during the rolling update, as with any generated name.
      const [pruner, owner] = [base.appliedBy(origin), context.appliedBy(workload)];
      const first = pruner && counterpart(pruner, context);
      const isHeld = first && owner && waitsFor(owner, first, index);
      const isAnalysed = canariesOf(base.index, before).length > 0;
      const hasOwnCopy =
        isAnalysed &&
        typeOf(origin) !== 'core/ServiceAccount' &&
        trackersOf(origin, { ...context, ...base }).length > 0;
      if (hasOwnCopy || !(isHeld || (isAnalysed && origin.kind === 'ServiceAccount'))) continue;
      yield {
        field: pod,
        message: `${describe(origin)} is pruned before this change is rolled out. The running version uses it, and can no longer start a pod, even after a rollback.`,
        fix: twoCommits(`stop using it, and keep the ${origin.kind}`, 'remove it'),
      };
    }
  },
);

export const inUseRules: readonly Rule[] = [removedWhileInUse];
