import { at, type FieldPath, isMap, type Json, listAt, mapAt, numberAt, textAt } from '../../base/json';
import { isDnsSubdomain } from '../../base/names';
import { containersOf } from '../../kube/pod-template';
import { isServing, PROBES } from '../../systems/knative/container-defaults';
import type { Feature } from '../../systems/knative/features';
import type { Rule } from '../core/rule';
import { beyondLimit, flagIsOff, flagOf } from './cluster-settings';
import { podRule } from './serving';

/** Each place where a pattern such as `ports.*.hostPort` has a value. */
function* fieldsAt(root: Json | undefined, pattern: string, path: FieldPath = []): Iterable<FieldPath> {
  const [step = '', ...rest] = pattern.split('.');
  for (const key of step === '*' ? listAt(root).keys() : [step]) {
    const value = at(root, key) ?? undefined;
    if (value === undefined) continue;
    if (rest.length === 0) yield [...path, key];
    else yield* fieldsAt(value, rest.join('.'), [...path, key]);
  }
}

const NEVER_IN_POD = [
  ...['activeDeadlineSeconds', 'ephemeralContainers', 'hostname', 'hostUsers', 'nodeName', 'os', 'overhead'],
  ...['preemptionPolicy', 'priority', 'readinessGates', 'resourceClaims', 'resources', 'restartPolicy'],
  ...['schedulingGates', 'serviceAccount', 'setHostnameAsFQDN', 'subdomain', 'terminationGracePeriodSeconds'],
  ...['fsGroupChangePolicy', 'seLinuxOptions', 'sysctls', 'windowsOptions'].map((key) => `securityContext.${key}`),
  ...['downwardAPI', 'nfs'].map((source) => `volumes.*.${source}`),
];
const NEVER_IN_CONTAINER = [
  ...['lifecycle', 'resizePolicy', 'restartPolicy', 'stdin', 'stdinOnce', 'tty', 'volumeDevices', 'resources.claims'],
  ...['ports.*.hostIP', 'ports.*.hostPort', 'volumeMounts.*.recursiveReadOnly', 'volumeMounts.*.subPathExpr'],
  ...['appArmorProfile', 'procMount', 'seLinuxOptions', 'windowsOptions'].map((key) => `securityContext.${key}`),
];

function* forbiddenFields(pod: Json): Iterable<FieldPath> {
  for (const pattern of NEVER_IN_POD) yield* fieldsAt(pod, pattern);
  if (at(pod, 'automountServiceAccountToken') === true) yield ['automountServiceAccountToken'];
  for (const [container, path] of containersOf(pod)) {
    for (const pattern of [...NEVER_IN_CONTAINER, ...(path[0] === 'initContainers' ? PROBES : [])]) {
      yield* fieldsAt(container, pattern, path);
    }
    if (at(container, 'securityContext', 'privileged') === true) yield [...path, 'securityContext', 'privileged'];
  }
}

const forbiddenField = podRule(
  'knative/forbidden-field',
  'A pod has a field that Knative never accepts.',
  function* (pod) {
    for (const field of forbiddenFields(pod)) {
      yield {
        field,
        message: `Knative refuses '${field.at(-1)}' here, whatever its feature flags.`,
        fix: 'Remove it.',
      };
    }
  },
);

/** `allowed` is enough for these. */
const POD_FLAGS: Readonly<Record<string, Feature>> = {
  affinity: 'kubernetes.podspec-affinity',
  dnsConfig: 'kubernetes.podspec-dnsconfig',
  dnsPolicy: 'kubernetes.podspec-dnspolicy',
  hostAliases: 'kubernetes.podspec-hostaliases',
  hostIPC: 'kubernetes.podspec-hostipc',
  hostNetwork: 'kubernetes.podspec-hostnetwork',
  hostPID: 'kubernetes.podspec-hostpid',
  nodeSelector: 'kubernetes.podspec-nodeselector',
  priorityClassName: 'kubernetes.podspec-priorityclassname',
  runtimeClassName: 'kubernetes.podspec-runtimeclassname',
  schedulerName: 'kubernetes.podspec-schedulername',
  securityContext: 'kubernetes.podspec-securitycontext',
  shareProcessNamespace: 'kubernetes.podspec-shareprocessnamespace',
  tolerations: 'kubernetes.podspec-tolerations',
  topologySpreadConstraints: 'kubernetes.podspec-topologyspreadconstraints',
};
const VOLUME_FLAGS: Readonly<Record<string, Feature>> = {
  csi: 'kubernetes.podspec-volumes-csi',
  emptyDir: 'kubernetes.podspec-volumes-emptydir',
  ephemeral: 'kubernetes.podspec-volumes-ephemeral',
  hostPath: 'kubernetes.podspec-volumes-hostpath',
  image: 'kubernetes.podspec-volumes-image',
  persistentVolumeClaim: 'kubernetes.podspec-persistent-volume-claim',
};

type Need = readonly [field: FieldPath, feature: Feature, allowedIsEnough?: true];

function* podNeeds(pod: Json, hasSecureDefaults: boolean): Iterable<Need> {
  for (const [key, feature] of Object.entries(POD_FLAGS)) {
    const value = at(pod, key);
    // Go holds this one boolean as a pointer, so `false` counts as set.
    if (!(value || (value === false && key === 'shareProcessNamespace'))) continue;
    if (key === 'securityContext' && hasSecureDefaults && isOnlyStockSeccomp(value)) continue;
    yield [[key], feature, true];
  }
  for (const [source, feature] of Object.entries(VOLUME_FLAGS)) {
    for (const field of fieldsAt(pod, `volumes.*.${source}`)) yield [field, feature];
  }
  for (const field of fieldsAt(pod, 'volumes.*.persistentVolumeClaim')) {
    if (!at(pod, ...field, 'readOnly')) yield [field, 'kubernetes.podspec-persistent-volume-write'];
  }
  if (listAt(pod, 'initContainers').length > 0) yield [['initContainers'], 'kubernetes.podspec-init-containers'];
  if (listAt(pod, 'containers').length > 1) yield [['containers', 1], 'multi-container'];
}

function isOnlyStockSeccomp(context: Json): boolean {
  const isAlone = isMap(context) && Object.keys(context).every((key) => key === 'seccompProfile');
  return isAlone && textAt(context, 'seccompProfile', 'type') !== 'Localhost';
}

function* containerNeeds(pod: Json, hasSecureDefaults: boolean): Iterable<Need> {
  for (const [container, path] of containersOf(pod)) {
    for (const source of ['fieldRef', 'resourceFieldRef']) {
      for (const field of fieldsAt(container, `env.*.valueFrom.${source}`, path)) {
        yield [field, 'kubernetes.podspec-fieldref', true];
      }
    }
    for (const field of fieldsAt(container, 'volumeMounts.*.mountPropagation', path)) {
      yield [field, 'kubernetes.podspec-volumes-mount-propagation'];
    }
    const added = listAt(container, 'securityContext', 'capabilities', 'add');
    if (added.length > 0 && !(hasSecureDefaults && added.length === 1 && added[0] === 'NET_BIND_SERVICE')) {
      yield [[...path, 'securityContext', 'capabilities', 'add'], 'kubernetes.containerspec-addcapabilities'];
    }
    if (path[0] !== 'containers' || isServing(pod, path)) continue;
    for (const probe of PROBES) if (mapAt(container, probe)) yield [[...path, probe], 'multi-container-probing'];
  }
}

const featureOff = podRule(
  'knative/feature-off',
  'A pod has a field that Knative accepts only with a feature flag, and the flag is off.',
  function* (pod, context) {
    const hasSecureDefaults = flagOf(context, 'secure-pod-defaults') !== 'disabled';
    const needs = [...podNeeds(pod, hasSecureDefaults), ...containerNeeds(pod, hasSecureDefaults)];
    for (const [field, feature, allowedIsEnough] of needs) {
      const value = flagOf(context, feature);
      if (value === 'enabled' || (value === 'allowed' && allowedIsEnough)) continue;
      yield flagIsOff(context, field, feature, 'Knative refuses this');
    }
  },
);

const overLimit = podRule(
  'knative/over-limit',
  "A revision's timeout or concurrency is beyond what the cluster allows.",
  function* (pod, context) {
    for (const [key, stock] of [
      ['timeoutSeconds', 600],
      ['containerConcurrency', 1000],
    ] as const) {
      const value = numberAt(pod, key) ?? 0;
      const limit = context.cluster.knative?.limits?.[key] ?? stock;
      if (value < 0) yield { field: [key], message: `Knative refuses a negative ${key}.`, fix: 'Give 0 or more.' };
      else if (value > limit) yield beyondLimit(context, [key], `a ${key} above ${limit}`, key);
    }
  },
);

const invalidAccount = podRule(
  'knative/invalid-account',
  "A revision's `serviceAccountName` is not a valid name.",
  function* (pod) {
    const name = textAt(pod, 'serviceAccountName');
    if (!name || isDnsSubdomain(name)) return;
    const fix = "Give the name alone, in lower-case letters, digits, '-' and '.'.";
    yield { field: ['serviceAccountName'], message: `Knative refuses '${name}' as the name of a ServiceAccount.`, fix };
  },
);

export const podFieldRules: readonly Rule[] = [forbiddenField, featureOff, overLimit, invalidAccount];
