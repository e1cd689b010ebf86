import type { Fault, Severity } from '../../base/fault';
import { at, listAt, mapAt, numberAt, textAt } from '../../base/json';
import { append } from '../../base/maps';
import { isDns1035Label, isDnsLabel, MAX_LABEL } from '../../base/names';
import { describe, type KubeObject, typeOf } from '../../kube/object';
import type { ObjectIndex } from '../../kube/object-index';
import { containersOf } from '../../kube/pod-template';
import {
  apexOf,
  canariesOf,
  currentCanaries,
  hasPrimary,
  TYPES_WITH_PRIMARY,
  targetIdentityOf,
  targetNameOf,
  targetOf,
  targetTypeOf,
} from '../../systems/flagger/canary';
import { PRIMARY_SUFFIX, primaryOf } from '../../systems/flagger/names';
import { podLabelOf, selectorLabelsOf } from '../../systems/flagger/selector';
import { PRUNE } from '../../systems/flux/names';
import { isPutBack } from '../../systems/flux/policy';
import { KNATIVE_SERVICE } from '../../systems/knative/names';
import { objectRule } from '../core/object-rule';
import type { Rule, RuleContext } from '../core/rule';
import { canaryRule, SERVICE } from './canary-rule';

const POD = ['spec', 'template', 'spec'];
const MAX_NAME = MAX_LABEL - PRIMARY_SUFFIX.length;

/** A rule on the workloads that a Canary names. */
export function targetRule(
  id: string,
  severity: Severity,
  summary: string,
  types: readonly string[],
  check: (target: KubeObject, canary: KubeObject, context: RuleContext) => Iterable<Fault>,
): Rule {
  return objectRule(id, severity, summary, types, (target, context) => {
    const [canary] = canariesOf(context.index, target);
    return canary ? check(target, canary, context) : [];
  });
}

const replicasInGit = targetRule(
  'flagger/replicas-in-git',
  'error',
  "A Canary's target declares replicas, so Flux and Flagger keep undoing each other.",
  ['apps/Deployment'],
  function* (target, canary, { appliedBy }) {
    const replicas = at(target, 'spec', 'replicas') ?? undefined;
    if (replicas === undefined || !isPutBack(target, '/spec/replicas', appliedBy(target))) return;
    const field = ['spec', 'replicas'];
    const fix = "Remove 'replicas'. For a fixed size, give the Canary an HPA whose minimum equals its maximum.";
    if (replicas === 0) {
      const message = `Flux scales this to 0 in the middle of a release of ${describe(canary)}, which can take production to 0 too.`;
      yield { field, message, fix, severity: 'warning' };
    } else {
      const message = `${describe(canary)} scales this Deployment to 0 and Flux scales it back, so a rejected version runs again.`;
      yield { field, message, fix };
    }
  },
);

const selectorLabel = targetRule(
  'flagger/selector-label',
  'error',
  "A target's selector has no label that Flagger can use.",
  TYPES_WITH_PRIMARY,
  function* (target, canary, { cluster }) {
    if (!mapAt(target, 'spec', 'selector')) return;
    const keys = selectorLabelsOf(cluster);
    const label = podLabelOf(target, keys);
    const field = ['spec', 'selector', 'matchLabels'];
    if (!label) {
      yield {
        field,
        message: `Flagger selects pods by one of ${keys.join(', ')}, so ${describe(canary)} never gets past Initializing.`,
        fix: 'Add one to the selector and to the pods. A live workload has to be recreated for that.',
      };
    } else if (label.value.length > MAX_NAME) {
      yield {
        field: [...field, label.key],
        message: `With '${PRIMARY_SUFFIX}' this value is longer than ${MAX_LABEL} characters, so Flagger cannot create the primary.`,
        fix: `Shorten it, or the name that it comes from, to ${MAX_NAME} characters.`,
      };
    }
  },
);

const daemonSet = targetRule(
  'flagger/daemon-set',
  'error',
  'A DaemonSet under a Canary has no rolling update, or cannot run twice on a node.',
  ['apps/DaemonSet'],
  function* (target, canary) {
    const field = ['spec', 'updateStrategy', 'type'];
    if (textAt(target, ...field) === 'OnDelete') {
      yield {
        field,
        message: `With this strategy, ${describe(canary)} never gets past Initializing.`,
        fix: "Use 'RollingUpdate'.",
      };
    }
    for (const [container, path] of containersOf(at(target, ...POD))) {
      for (const [position, port] of listAt(container, 'ports').entries()) {
        if (!numberAt(port, 'hostPort')) continue;
        yield {
          field: [...POD, ...path, 'ports', position, 'hostPort'],
          severity: 'warning',
          message: 'During a release the canary and the primary run on every node, and only one can hold this port.',
          fix: 'Remove the host port, and reach the pods through the Service.',
        };
      }
    }
  },
);

function workloadsByName(index: ObjectIndex): Map<string, KubeObject[]> {
  const workloads = new Map<string, KubeObject[]>();
  for (const workload of [...TYPES_WITH_PRIMARY, KNATIVE_SERVICE].flatMap((type) => index.ofType(type))) {
    if (canariesOf(index, workload).length > 0 || !workload.metadata.namespace) continue;
    append(workloads, `${typeOf(workload)} ${workload.metadata.name}`, workload);
  }
  return workloads;
}

const targetElsewhere = canaryRule(
  'flagger/target-in-other-namespace',
  'warning',
  "A Canary's target seems to be in another namespace, where Flagger does not look.",
  function* (canary, { index }) {
    if (!canary.metadata.namespace || targetOf(canary, index)) return;
    const [other] = index.derive(workloadsByName).get(`${targetTypeOf(canary)} ${targetNameOf(canary)}`) ?? [];
    if (!other) return;
    yield {
      field: ['spec', 'targetRef', 'name'],
      message: `There is a ${describe(other)}, but Flagger looks only in '${canary.metadata.namespace}'.`,
      fix: 'Put the Canary in the namespace of its target.',
    };
  },
);

const KINDS = [
  ['targetRef', ['Deployment', 'DaemonSet', 'Service']],
  ['autoscalerRef', ['HorizontalPodAutoscaler', 'ScaledObject']],
] as const;

// https://github.com/fluxcd/flagger/issues/451
const unsupportedKind = canaryRule(
  'flagger/unsupported-kind',
  'error',
  "Flagger does not support the kind of a Canary's target or autoscaler.",
  function* (canary) {
    for (const [reference, kinds] of KINDS) {
      const field = ['spec', reference, 'kind'];
      const kind = textAt(canary, ...field);
      if (kind === undefined || kinds.some((one) => one === kind)) continue;
      const other = kind === 'StatefulSet' ? ' For a StatefulSet, use a WorkerRollout.' : '';
      yield { field, message: `Flagger's CRD refuses the kind '${kind}'.`, fix: `Use ${kinds.join(' or ')}.${other}` };
    }
  },
);

const apexKey = (canary: KubeObject): string => `${canary.metadata.namespace}/${apexOf(canary)}`;

function canariesByApex(index: ObjectIndex): Map<string, KubeObject[]> {
  const canaries = new Map<string, KubeObject[]>();
  for (const canary of currentCanaries(index).filter(hasPrimary)) append(canaries, apexKey(canary), canary);
  return canaries;
}

const twoCanaries = canaryRule(
  'flagger/two-canaries',
  'error',
  'Two Canaries have the same target or the same Service name.',
  function* (canary, { index }) {
    const isOtherCanary = (first: KubeObject | undefined): first is KubeObject =>
      first !== undefined && first.metadata.name !== canary.metadata.name;
    const [byTarget] = canariesOf(index, targetIdentityOf(canary) ?? '');
    const [byApex] = hasPrimary(canary) ? (index.derive(canariesByApex).get(apexKey(canary)) ?? []) : [];
    if (isOtherCanary(byTarget)) {
      const message = `${describe(byTarget)} has the same target, and the two undo each other's steps.`;
      yield { field: ['spec', 'targetRef', 'name'], message, fix: 'Keep one of them.' };
    } else if (isOtherCanary(byApex)) {
      const message = `${describe(byApex)} also makes the Service '${apexOf(canary)}', and each points it at its own pods.`;
      yield { field: [...SERVICE, 'name'], message, fix: 'Give each its own service name.' };
    }
  },
);

const invalidService = canaryRule(
  'flagger/invalid-service',
  'error',
  'Flagger cannot create the Services of a Canary.',
  function* (canary) {
    if (!hasPrimary(canary)) return;
    if (!at(canary, ...SERVICE, 'port')) {
      const message =
        'Flagger makes Services for every target, and without a port the Canary never gets past Initializing.';
      yield { field: [...SERVICE, 'port'], message, fix: 'Give a port, for a worker too.' };
    }
    if (!isDnsLabel(textAt(canary, ...SERVICE, 'portName') || 'http')) {
      const message = 'No port of a Service can have this name, so the Canary never gets past Initializing.';
      yield { field: [...SERVICE, 'portName'], message, fix: "Use lower-case letters, digits and '-', as in 'grpc'." };
    }
    const apex = apexOf(canary) ?? '';
    if (!isDns1035Label(apex) || apex.length > MAX_NAME) {
      yield {
        field: textAt(canary, ...SERVICE, 'name') ? [...SERVICE, 'name'] : ['spec', 'targetRef', 'name'],
        message: `'${primaryOf(apex)}' is not a valid name for a Service, so Flagger cannot create it.`,
        fix: `Give a 'service.name' of at most ${MAX_NAME} lower-case letters, digits and '-' that starts with a letter.`,
      };
    }
  },
);

const targetPort = canaryRule(
  'flagger/target-port',
  'error',
  "A Canary's Services lead to a port that no container declares.",
  function* (canary, { index }) {
    const containers = [...containersOf(at(targetOf(canary, index), ...POD))];
    const ports = containers.flatMap(([container]) => listAt(container, 'ports'));
    const field = [...SERVICE, at(canary, ...SERVICE, 'targetPort') ? 'targetPort' : 'port'];
    const port = at(canary, ...field);
    const declared = ports.map((one) => at(one, typeof port === 'string' ? 'name' : 'containerPort'));
    if (!hasPrimary(canary) || !port || containers.length === 0 || declared.includes(port)) return;
    if (declared.some((one) => String(one).includes('${'))) return;

    if (typeof port === 'string') {
      const message = `No container of the target has a port named '${port}', so the Services have no endpoints.`;
      yield { field, message, fix: "Give the port's number, or the name that the container gives it." };
    } else if (declared.length > 0) {
      const message = `The Services lead to port ${port}, but the target declares only ${declared.join(', ')}.`;
      yield { field, message, fix: "Give the container's port as 'service.targetPort'.", severity: 'warning' };
    }
  },
);

const noRevert = canaryRule(
  'flagger/no-revert-on-deletion',
  'warning',
  'Removing the Canary from Git would leave its workload with no pods.',
  function* (canary, { appliedBy }) {
    const field = ['spec', 'revertOnDeletion'];
    const isKept = textAt(canary, 'metadata', 'annotations', PRUNE) === 'disabled';
    const isPruned = at(appliedBy(canary), 'spec', 'prune') === true && !isKept;
    if (!hasPrimary(canary) || !isPruned || at(canary, ...field) !== undefined) return;
    yield {
      field,
      message: 'If this Canary is ever pruned, the primary is deleted with it and the target stays at zero pods.',
      fix: "Set 'revertOnDeletion' to true.",
    };
  },
);

export const targetRules: readonly Rule[] = [
  replicasInGit,
  selectorLabel,
  daemonSet,
  targetElsewhere,
  unsupportedKind,
  twoCanaries,
  invalidService,
  targetPort,
  noRevert,
];
