import { type Difference, differences } from '../../base/differences';
import { at, type FieldPath, isMap, type Json, listAt, mapAt, textAt } from '../../base/json';
import { isForced } from '../../diff/commits';
import { type KubeObject, typeOf } from '../../kube/object';
import { parseQuantity } from '../../kube/quantity';
import { essence, fill, storedData, storedPod } from '../../kube/stored';
import type { Rule } from '../core/rule';
import { updateRule } from './history-rule';

/** Gives the fields of one kind that an update changes and may not. */
type Fixed = (before: KubeObject, after: KubeObject) => Difference[];

function fixed(path: string, stored: (value: Json | undefined) => Json | undefined = essence): Fixed {
  const field = path.split('.');
  return (before, after) => differences(stored(at(before, ...field)), stored(at(after, ...field)), field);
}

const withDefault = (path: string, value: Json): Fixed => fixed(path, (given) => essence(given) ?? value);

const when =
  (applies: (before: KubeObject, after: KubeObject) => unknown, inner: Fixed): Fixed =>
  (before, after) =>
    applies(before, after) ? inner(before, after) : [];

/** For a field that the cluster fills in, so that Git may come to state the value that it has. */
const onceSet = (path: string): Fixed =>
  when((...both) => both.every((one) => essence(at(one, ...path.split('.'))) !== undefined), fixed(path));

function storedClaims(claims: Json | undefined): Json | undefined {
  const stored = structuredClone(listAt(claims)).filter(isMap);
  for (const claim of stored) fill(claim.spec, { volumeMode: 'Filesystem' });
  return essence(stored.map(({ metadata, spec }) => ({ metadata, spec })));
}

const SELECTOR = fixed('spec.selector');
const STORAGE: FieldPath = ['spec', 'resources', 'requests', 'storage'];
const ROLE_REF = [fixed('roleRef.kind'), fixed('roleRef.name')];

// Encrypting the same values again gives other text.
const isSealed = (before: KubeObject, after: KubeObject): boolean => before.immutable === true && !after.sops;
const CONFIG: Fixed[] = [
  when(isSealed, (before, after) => differences(storedData(before), storedData(after), ['data'])),
  when(isSealed, fixed('immutable')),
];

const hasAddress = (...both: KubeObject[]): boolean =>
  both.every((one) => textAt(one, 'spec', 'type') !== 'ExternalName');
const isHeadless = (service: KubeObject): boolean => textAt(service, 'spec', 'clusterIP') === 'None';

const FIXED: Readonly<Record<string, readonly Fixed[]>> = {
  'apps/Deployment': [SELECTOR],
  'apps/DaemonSet': [SELECTOR],
  'apps/ReplicaSet': [SELECTOR],
  'apps/StatefulSet': [
    SELECTOR,
    fixed('spec.serviceName'),
    fixed('spec.volumeClaimTemplates', storedClaims),
    withDefault('spec.podManagementPolicy', 'OrderedReady'),
  ],
  'core/ConfigMap': CONFIG,
  'core/Secret': [...CONFIG, withDefault('type', 'Opaque')],
  'core/Service': [
    when(hasAddress, (before, after) => (isHeadless(after) ? fixed : onceSet)('spec.clusterIP')(before, after)),
    when(
      (...both) => both.every((one) => textAt(one, 'spec', 'type') === 'LoadBalancer'),
      onceSet('spec.loadBalancerClass'),
    ),
  ],
  'core/PersistentVolumeClaim': [
    fixed('spec.accessModes'),
    fixed('spec.selector'),
    withDefault('spec.volumeMode', 'Filesystem'),
    onceSet('spec.storageClassName'),
    onceSet('spec.volumeName'),
    when(
      (before, after) => Number(parseQuantity(at(after, ...STORAGE))) < Number(parseQuantity(at(before, ...STORAGE))),
      fixed(STORAGE.join('.')),
    ),
  ],
  'rbac.authorization.k8s.io/RoleBinding': ROLE_REF,
  'rbac.authorization.k8s.io/ClusterRoleBinding': ROLE_REF,
  'apiextensions.k8s.io/CustomResourceDefinition': [fixed('spec.scope'), fixed('spec.names.kind')],
  'networking.k8s.io/IngressClass': [fixed('spec.controller')],
  'node.k8s.io/RuntimeClass': [fixed('handler')],
  'scheduling.k8s.io/PriorityClass': [fixed('value'), withDefault('preemptionPolicy', 'PreemptLowerPriority')],
  'storage.k8s.io/StorageClass': [
    fixed('provisioner'),
    fixed('parameters'),
    withDefault('reclaimPolicy', 'Delete'),
    withDefault('volumeBindingMode', 'Immediate'),
  ],
};

const JOB: readonly Fixed[] = [
  fixed('spec.template', storedPod),
  withDefault('spec.completionMode', 'NonIndexed'),
  when((before) => textAt(before, 'spec', 'completionMode') !== 'Indexed', onceSet('spec.completions')),
  ...['podFailurePolicy', 'successPolicy', 'backoffLimitPerIndex', 'managedBy'].map((key) => fixed(`spec.${key}`)),
];

/** The first field of an update that the API server refuses. A value that Flux has yet to substitute is not judged. */
export function immutableChange(before: KubeObject, after: KubeObject): Difference | undefined {
  const checks = typeOf(after) === 'batch/Job' ? JOB : FIXED[typeOf(after)];
  return checks
    ?.flatMap((check) => check(before, after))
    .find((one) =>
      [one.before, one.after].every((value) => typeof value !== 'string' || !/^\$\{[^}]+\}$|:\$\{/.test(value)),
    );
}

const BLOCKED = 'The API server refuses the update, and Flux then applies nothing of this Kustomization.';

/** Deleting one of these loses data, pods or an address. */
const COSTLY = /^(apps\/|core\/(Service|PersistentVolumeClaim)$|apiextensions)/;

const immutableField = updateRule(
  {
    id: 'history/immutable-field',
    severity: 'error',
    summary: 'A field changes that the API server lets no one change.',
    types: Object.keys(FIXED),
  },
  function* (object, before, context) {
    const change = immutableChange(before, object);
    if (!change) return;
    const { field, label } = change;
    const what = field.at(-1) === 'storage' && object.kind !== 'StatefulSet' ? 'shrink' : 'change';
    const fix = `Put it back. For the new value, add a ${object.kind} with another name, and remove this one in a later commit.`;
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
      fix: "Give the Job a new name, as ReleaseJob does, or annotate it with 'kustomize.toolkit.fluxcd.io/force: enabled'.",
    };
  },
);

export const immutableRules: readonly Rule[] = [immutableField, jobChanged];
