import type { Fault } from '../../base/fault';
import { at, type FieldPath, type Json, listAt, textAt } from '../../base/json';
import { changesPods, counterpart, isDeleted } from '../../diff/commits';
import { type KeyUse, keysOf, keyUses } from '../../kube/config-keys';
import { describe, identity, type KubeObject, typeOf } from '../../kube/object';
import type { ObjectIndex } from '../../kube/object-index';
import { type ConfigReference, configReferences, podTemplatePath, WORKLOAD_TYPES } from '../../kube/pod-template';
import { ROLE } from '../../protocol/conventions';
import { canariesOf } from '../../systems/flagger/canary';
import { trackersOf } from '../../systems/flagger/config-tracking';
import { waitsFor } from '../../systems/flux/kustomization';
import { PRUNE } from '../../systems/flux/names';
import { isLeftAlone } from '../../systems/flux/policy';
import type { Rule } from '../core/rule';
import { type HistoryContext, twoCommits, updateRule } from './history-rule';

/** The types that own a Secret, which is deleted with them, and the field that can set the Secret's name. */
const SECRET_MAKERS: Readonly<Record<string, FieldPath>> = {
  'bitnami.com/SealedSecret': ['metadata', 'name'],
  'external-secrets.io/ExternalSecret': ['spec', 'target', 'name'],
};

/** For each ConfigMap, Secret and ServiceAccount, the object in Git that it comes from. */
function origins(index: ObjectIndex): Map<string, KubeObject> {
  const found = new Map<string, KubeObject>();
  for (const type of ['core/ServiceAccount', 'core/ConfigMap', 'core/Secret', ...Object.keys(SECRET_MAKERS)]) {
    const path = SECRET_MAKERS[type];
    for (const object of index.ofType(type)) {
      const { name, namespace } = object.metadata;
      if (['Merge', 'None', 'Orphan'].includes(textAt(object, 'spec', 'target', 'creationPolicy') ?? '')) continue;
      found.set(identity(path ? 'core/Secret' : type, namespace, (path && textAt(object, ...path)) ?? name), object);
    }
  }
  return found;
}

/** The config and the ServiceAccount without which a pod does not start, each with the field that names it. */
function needsOf(pod: Json | undefined, namespace: string | undefined): Map<string, FieldPath> {
  const references = [
    ...configReferences(pod),
    ...listAt(pod, 'imagePullSecrets').map((_, position) => ({
      kind: 'Secret',
      path: ['imagePullSecrets', position, 'name'],
    })),
    { kind: 'ServiceAccount', path: ['serviceAccountName'] },
  ].filter(({ path }) => at(pod, ...path.slice(0, -1), 'optional') !== true);
  return new Map(
    references.map(({ kind, path }) => [identity(`core/${kind}`, namespace, textAt(pod, ...path) ?? ''), path]),
  );
}

function podPath(workload: KubeObject): FieldPath {
  return [...(podTemplatePath(workload) ?? []), 'spec'];
}

/**
 * Whether the running pods go on serving after Flux has changed an object that they use. If both are applied together,
 * they miss it only during the rolling update, as with any generated name.
 */
function outlives(before: KubeObject, origin: KubeObject, context: HistoryContext): boolean {
  const { base, index } = context;
  if (canariesOf(base.index, before).length > 0) {
    // Flagger's primary has a copy of the config that it tracks, whoever made that.
    const name = textAt(origin, ...(SECRET_MAKERS[typeOf(origin)] ?? [])) ?? origin.metadata.name;
    const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name, namespace: origin.metadata.namespace } };
    return trackersOf(typeOf(origin) in SECRET_MAKERS ? secret : origin, { ...context, ...base }).length === 0;
  }
  const [changer, workload] = [base.appliedBy(origin), counterpart(before, context)];
  const [first, owner] = [changer && counterpart(changer, context), workload && context.appliedBy(workload)];
  return first !== undefined && owner !== undefined && waitsFor(owner, first, index);
}

function* removedObjects(workload: KubeObject, before: KubeObject, context: HistoryContext): Iterable<Fault> {
  const { base, index } = context;
  const { namespace } = workload.metadata;
  const pod = podPath(workload);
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
    } else if (outlives(before, origin, context)) {
      yield {
        field: pod,
        message: `${describe(origin)} is pruned before this change is rolled out. The running version uses it, and can no longer start a pod, even after a rollback.`,
        fix: twoCommits(`stop using it, and keep the ${origin.kind}`, 'remove it'),
      };
    }
  }
}

const WITHOUT_KEY = {
  name: 'does not start',
  subPath: 'gets an empty folder in the place of the file',
  variable: 'gets a $(VARIABLE) that is not expanded',
  all: 'no longer gets the old name',
} as const;

function* removedKeys(workload: KubeObject, before: KubeObject, context: HistoryContext): Iterable<Fault> {
  const { base, index } = context;
  const pod = podPath(workload);
  const idOf = ({ kind, name }: ConfigReference): string => identity(`core/${kind}`, workload.metadata.namespace, name);
  const usesIn = (object: KubeObject, among: ObjectIndex): KeyUse[] =>
    keyUses(at(object, ...pod), (reference) => {
      const origin = among.derive(origins).get(idOf(reference));
      return origin && keysOf(origin);
    });

  for (const id of new Set(configReferences(at(before, ...pod)).map(idOf))) {
    const [old, now] = [base.index, index].map((one) => one.derive(origins).get(id));
    const [had, has] = [old && keysOf(old), now && keysOf(now)];
    if (!old || !now || !had || !has || isLeftAlone(now)) continue;
    const lost = had.filter((key) => !has.includes(key));
    if (lost.length === 0) continue;

    const ofLost = (uses: readonly KeyUse[]): KeyUse[] =>
      uses.filter((use) => idOf(use) === id && use.key !== undefined && lost.includes(use.key));
    const loses = (keys: readonly (string | undefined)[]): string => {
      const quoted = [...new Set(keys)].map((key) => `'${key}'`);
      return `${describe(now)} loses the ${quoted.length > 1 ? 'keys' : 'key'} ${quoted.join(', ')}`;
    };
    const fix = twoCommits('add any new key beside the old one, and stop using the old one', 'remove it');

    const still = ofLost(usesIn(workload, index));
    if (still[0]) {
      const message = `${loses(still.map(({ key }) => key))}, which this still uses. A new pod ${WITHOUT_KEY[still[0].by]}.`;
      yield { field: [...pod, ...still[0].path], message, fix };
      continue;
    }
    if (!outlives(before, old, context)) continue;

    const running = usesIn(before, base.index);
    const used = ofLost(running);
    const effect = (by: KeyUse['by']): string =>
      `before this change is rolled out. A new pod of the running version ${WITHOUT_KEY[by]}, even after a rollback.`;
    const isRenamed = has.some((key) => !had.includes(key)) && changesPods(before, workload);
    if (used[0]) yield { field: pod, message: `${loses(used.map(({ key }) => key))} ${effect(used[0].by)}`, fix };
    else if (isRenamed && running.some((use) => idOf(use) === id && use.by === 'all'))
      yield { field: pod, severity: 'warning', message: `${loses(lost)} ${effect('all')}`, fix };
  }
}

const removedWhileInUse = updateRule(
  {
    id: 'history/removed-while-in-use',
    severity: 'error',
    summary:
      'A Secret, a ConfigMap, one of their keys or a ServiceAccount is removed while the running version uses it.',
    types: WORKLOAD_TYPES.filter((type) => type !== 'batch/Job'),
  },
  function* (workload, before, context) {
    // A rollout's copy of a workload has the same faults as the workload.
    if (workload.metadata.labels?.[ROLE]) return;
    yield* removedObjects(workload, before, context);
    yield* removedKeys(workload, before, context);
  },
);

export const inUseRules: readonly Rule[] = [removedWhileInUse];
