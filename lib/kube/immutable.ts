import { type Difference, differences } from '../base/differences';
import { at, copyJson, type FieldPath, isMap, type Json, listAt, textAt } from '../base/json';
import { type KubeObject, typeOf } from './object';
import { parseQuantity } from './quantity';
import { essence, fill, storedData, storedPod } from './stored';

/** Returns the immutable fields that an update changes. */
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
  const stored = copyJson(listAt(claims)).filter(isMap);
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

/** The types with immutable fields, other than Job. */
export const TYPES_WITH_IMMUTABLE_FIELDS: readonly string[] = Object.keys(FIXED);

const JOB: readonly Fixed[] = [
  fixed('spec.template', storedPod),
  withDefault('spec.completionMode', 'NonIndexed'),
  when((before) => textAt(before, 'spec', 'completionMode') !== 'Indexed', onceSet('spec.completions')),
  ...['podFailurePolicy', 'successPolicy', 'backoffLimitPerIndex', 'managedBy'].map((key) => fixed(`spec.${key}`)),
];

/** The first field of an update that the API server refuses. Values that still hold a Flux variable are skipped. */
export function immutableChange(before: KubeObject, after: KubeObject): Difference | undefined {
  // Where a file has not changed, both commits share what was parsed from it.
  if (Object.keys({ ...before, ...after }).every((key) => key === 'metadata' || before[key] === after[key]))
    return undefined;
  const checks = typeOf(after) === 'batch/Job' ? JOB : FIXED[typeOf(after)];
  return checks
    ?.flatMap((check) => check(before, after))
    .find((one) =>
      [one.before, one.after].every((value) => typeof value !== 'string' || !/^\$\{[^}]+\}$|:\$\{/.test(value)),
    );
}
