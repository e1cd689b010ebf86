import { parseDuration } from '../../base/duration';
import { at, type FieldPath, mapAt, numberAt, textAt } from '../../base/json';
import { stringifyJson } from '../../base/json-text';
import type { KubeObject } from '../../kube/object';
import { parseQuantity } from '../../kube/quantity';
import { awaits } from '../../systems/flux/kustomization';
import {
  KNATIVE_CONFIGURATION,
  NETWORKING_DOMAIN,
  OWNER_SERVICE,
  PROGRESS_DEADLINE,
  QUEUE_SIDECAR,
  USER_ANNOTATIONS,
} from '../../systems/knative/names';
import { rolloutDurationAt } from '../../systems/knative/rollout-duration';
import { isAtLeast } from '../../systems/knative/version';
import type { Rule } from '../core/rule';
import { POD, ROUTED, servingRule, TEMPLATE_METADATA, TEMPLATED, targetsOf } from './serving';

const OWN = ['metadata', 'annotations'];
const TEMPLATE = [...TEMPLATE_METADATA, 'annotations'];

const millisAt = (object: KubeObject, ...field: FieldPath): number | undefined =>
  parseDuration(textAt(object, ...field) ?? '');

const invalidDuration = servingRule({
  id: 'knative/invalid-duration',
  severity: 'error',
  summary: 'A rollout duration or a progress deadline is not a duration in whole seconds.',
  types: [...ROUTED, KNATIVE_CONFIGURATION],
  *check(object) {
    const rollout = object.kind === 'Configuration' ? undefined : rolloutDurationAt(object);
    for (const field of [rollout, [...TEMPLATE, PROGRESS_DEADLINE]]) {
      if (!field || !textAt(object, ...field)) continue;
      const millis = millisAt(object, ...field) ?? NaN;
      if (millis >= 0 && millis % 1000 === 0) continue;
      const message = `Knative refuses '${textAt(object, ...field)}' as a duration.`;
      yield { field, message, fix: "Give whole seconds with a unit, such as '90s' or '5m'." };
    }
  },
});

const rolloutDurationIgnored = servingRule({
  id: 'knative/rollout-duration-ignored',
  severity: 'warning',
  summary: 'A rollout duration has no effect, so traffic moves at once.',
  types: [...ROUTED, KNATIVE_CONFIGURATION],
  *check(object) {
    const misplaced = rolloutDurationAt(object, TEMPLATE);
    if (misplaced) {
      const fix = "Move it to the annotations of the Service or the Route, as the prop 'rolloutDuration' does.";
      yield { field: misplaced, message: 'Knative ignores a rollout duration on the template.', fix };
    }
    const field = rolloutDurationAt(object);
    if (!field || !millisAt(object, ...field) || hasGradualShare(object)) return;
    yield {
      field,
      message:
        'A rollout duration acts only on a share above 1 percent that follows the latest revision, and there is none.',
      fix: 'Remove it, or let a share follow the latest revision.',
    };
  },
});

function hasGradualShare(object: KubeObject): boolean {
  const targets = targetsOf(object).map(([target]) => target);
  const floating = targets.filter((target) => !at(target, 'revisionName'));
  return targets.length === 0 || floating.reduce<number>((sum, one) => sum + (numberAt(one, 'percent') ?? 0), 0) > 1;
}

const outlastsTimeout = servingRule({
  id: 'knative/rollout-outlasts-timeout',
  severity: 'warning',
  summary: 'A gradual rollout takes longer than Flux waits for it, so each release is reported as failed.',
  types: ROUTED,
  *check(object, { appliedBy }) {
    const [field, owner] = [rolloutDurationAt(object), appliedBy(object)];
    if (!field || !owner || !hasGradualShare(object) || !awaits(owner, object)) return;
    // A short timeout with a short retry interval waits for a long time without blocking one of Flux's workers.
    if ((millisAt(owner, 'spec', 'retryInterval') ?? Infinity) <= 60_000) return;

    const interval = millisAt(owner, 'spec', 'interval') ?? Infinity;
    const timeout = millisAt(owner, 'spec', 'timeout') ?? Math.max(interval - 30_000, 30_000);
    if ((millisAt(object, ...field) ?? 0) < timeout) return;
    yield {
      field,
      message: `The ${object.kind} is not ready during a rollout, and the Kustomization '${owner.metadata.name}' gives up after ${timeout / 1000}s.`,
      fix: "Raise the Kustomization's 'timeout', or shorten the rollout.",
    };
  },
});

const reservedMetadata = servingRule({
  id: 'knative/reserved-metadata',
  severity: 'error',
  summary: 'An object has a label or an annotation that only Knative may write.',
  types: [...ROUTED, KNATIVE_CONFIGURATION],
  *check(object) {
    for (const key of USER_ANNOTATIONS) {
      const field = [...OWN, key];
      const user = textAt(object, ...field);
      if (user === undefined) continue;
      yield {
        field,
        // Knative accepts it as long as it names the account that applies the object.
        severity: user.startsWith('system:serviceaccount:') ? 'warning' : 'error',
        message:
          "Knative writes this itself, and refuses a later apply that differs. With 'force', Flux can react " +
          'by deleting the object and all its revisions.',
        fix: 'Remove the annotation.',
      };
    }
    const field = ['metadata', 'labels', OWNER_SERVICE];
    if (object.kind !== 'Service' && at(object, ...field) !== undefined && !at(object, 'metadata', 'ownerReferences')) {
      yield {
        field,
        message: `Knative refuses this label on a ${object.kind} that no Service owns.`,
        fix: 'Remove it.',
      };
    }
  },
});

const NETWORKING_ON_TEMPLATE =
  /\/(ingress[.-]class|certificate[.-]class|disableAutoTLS|disable-(auto|external-domain)-tls|httpOption|http-protocol)$/;

const networkingOnTemplate = servingRule({
  id: 'knative/networking-on-template',
  severity: 'error',
  summary: 'A template has a networking annotation, which Knative has rejected since 1.21.',
  types: TEMPLATED,
  *check(object, { cluster }) {
    const applies = isAtLeast(cluster.knative?.version, 21);
    for (const key of applies === false ? [] : Object.keys(mapAt(object, ...TEMPLATE) ?? {})) {
      if (!key.startsWith(NETWORKING_DOMAIN) || NETWORKING_ON_TEMPLATE.test(key)) continue;
      yield {
        field: [...TEMPLATE, key],
        severity: applies ? 'error' : 'warning',
        message: 'Since 1.21, Knative refuses this annotation on a template.',
        fix: 'Remove it. Networking is set on the Service or the Route.',
      };
    }
  },
});

const SIDECAR_RESOURCE = /^(cpu|memory|ephemeral-storage)-resource-(request|limit)$/;

const invalidSidecarResources = servingRule({
  id: 'knative/invalid-sidecar-resources',
  severity: 'error',
  summary: "A resource amount for Knative's sidecar does not parse.",
  types: TEMPLATED,
  *check(object) {
    for (const [key, amount] of Object.entries(mapAt(object, ...TEMPLATE) ?? {})) {
      const isResource = key.startsWith(QUEUE_SIDECAR) && SIDECAR_RESOURCE.test(key.slice(QUEUE_SIDECAR.length));
      if (!isResource || parseQuantity(amount) !== undefined) continue;
      const fix = "Write it as Kubernetes does: '250m' for CPU, '512Mi' for memory.";
      yield { field: [...TEMPLATE, key], message: `Knative refuses ${stringifyJson(amount)} as an amount.`, fix };
    }
  },
});

const accountAppliedTogether = servingRule({
  id: 'knative/account-applied-together',
  severity: 'warning',
  summary: "A ServiceAccount is applied together with the revision that uses it, so Flux's first dry run fails.",
  types: TEMPLATED,
  *check(object, { index, cluster, appliedBy }) {
    const field = [...POD, 'serviceAccountName'];
    const name = textAt(object, ...field) ?? 'default';
    const account = name === 'default' ? undefined : index.get('core/ServiceAccount', object.metadata.namespace, name);
    const owner = appliedBy(object);
    if (!account || !owner || appliedBy(account) !== owner || isAtLeast(cluster.knative?.version, 20) === false) return;
    yield {
      field,
      message:
        `Since Knative 1.20, a dry run of this ${object.kind} fails until the ServiceAccount '${name}' exists. Flux ` +
        'dry-runs both before it applies either, so where the account is new, nothing is ever applied.',
      fix: 'Move the ServiceAccount to a Kustomization that this one depends on.',
    };
  },
});

export const applyingRules: readonly Rule[] = [
  invalidDuration,
  rolloutDurationIgnored,
  outlastsTimeout,
  reservedMetadata,
  networkingOnTemplate,
  invalidSidecarResources,
  accountAppliedTogether,
];
