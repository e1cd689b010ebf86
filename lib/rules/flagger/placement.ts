import type { Fault } from '../../base/fault';
import { at, type FieldPath, listAt, textAt, toText } from '../../base/json';
import { append } from '../../base/maps';
import { meetsAll, type Requirement, requirementsOf } from '../../kube/label-selector';
import { describe, type KubeObject } from '../../kube/object';
import type { ObjectIndex } from '../../kube/object-index';
import { podTemplatePath, WORKLOAD_TYPES } from '../../kube/pod-template';
import { canariesOf, currentCanaries, hasPrimary, TYPES_WITH_PRIMARY, targetOf } from '../../systems/flagger/canary';
import { primaryOf } from '../../systems/flagger/names';
import { primaryPodLabels, rewrittenForPrimary, targetPodLabels } from '../../systems/flagger/primary-pods';
import { podLabelOf, selectorLabelsOf } from '../../systems/flagger/selector';
import { objectRule } from '../core/object-rule';
import type { Rule, RuleContext } from '../core/rule';
import { targetRule } from './target';

const POD = ['spec', 'template', 'spec'];
const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
const PREFERRED = 'preferredDuringSchedulingIgnoredDuringExecution';

function entriesAt(object: KubeObject, ...path: FieldPath): FieldPath[] {
  return listAt(object, ...path).map((_, position) => [...path, position]);
}

function termsAt(workload: KubeObject, ...affinity: FieldPath): FieldPath[] {
  const preferred = entriesAt(workload, ...affinity, PREFERRED).map((path) => [...path, 'podAffinityTerm']);
  return [...entriesAt(workload, ...affinity, REQUIRED), ...preferred];
}

// https://github.com/fluxcd/flagger/issues/923
const notSpread = targetRule(
  'flagger/primary-not-spread',
  'warning',
  "Once copied to the primary, an anti-affinity or a spread constraint misses the primary's pods, or blocks the canary's.",
  TYPES_WITH_PRIMARY,
  function* (target, canary, { cluster }) {
    const keys = selectorLabelsOf(cluster);
    const label = podLabelOf(target, keys);
    if (!label) return;
    const terms = termsAt(target, ...POD, 'affinity', 'podAntiAffinity');
    for (const path of [...terms, ...entriesAt(target, ...POD, 'topologySpreadConstraints')]) {
      const field = [...path, 'labelSelector'];
      const written = requirementsOf(at(target, ...field));
      if (written.length === 0 || !meetsAll(written, targetPodLabels(target))) continue;
      const primary = primaryPodLabels(target, label);
      const { name } = target.metadata;
      const fix =
        label.value === name && target.kind === 'Deployment'
          ? `Select by ${label.key}=${name} alone, which Flagger changes to ${primaryOf(name)} for the primary.`
          : "Flagger adapts such a selector only where its value is the Deployment's name. Select by a label that is not one of Flagger's, and make the term a preferred one.";
      if (!meetsAll(rewrittenForPrimary(written, target, keys), primary)) {
        const message = `In the primary of ${describe(canary)} this does not select the primary's own pods, so production is not spread.`;
        yield { field, message, fix };
      } else if (
        path.includes(REQUIRED) &&
        meetsAll(written, primary) &&
        /zone|region/.test(textAt(target, ...path, 'topologyKey') ?? '')
      ) {
        const message = `This selects the primary's pods too, so a pod of ${describe(canary)} can start only where production has none.`;
        yield { field, message, fix };
      }
    }
  },
);

function targetsByLabel(index: ObjectIndex): Map<string, KubeObject[]> {
  const targets = new Map<string, KubeObject[]>();
  for (const target of currentCanaries(index)
    .filter(hasPrimary)
    .flatMap((canary) => targetOf(canary, index) ?? [])) {
    for (const [key, value] of Object.entries(targetPodLabels(target))) {
      if (typeof value === 'string') append(targets, `${target.metadata.namespace} ${key}=${value}`, target);
    }
  }
  return targets;
}

/** The finding for the first of some alternative selectors that matches a target's pods, when none matches its primary's. */
function* missedPrimary(
  object: KubeObject,
  selectors: readonly (readonly [field: FieldPath, namespace: string | undefined])[],
  effect: string,
  { index, cluster }: RuleContext,
): Iterable<Fault> {
  const targets = index.derive(targetsByLabel);
  if (targets.size === 0) return;
  const read = (field: FieldPath): Requirement[] => requirementsOf(at(object, ...field));
  for (const [field, namespace] of selectors) {
    const named = read(field).flatMap(({ key, values }) =>
      values.flatMap((value) => targets.get(`${namespace} ${key}=${toText(value)}`) ?? []),
    );
    for (const target of new Set(named)) {
      const [canary] = canariesOf(index, target);
      const label = podLabelOf(target, selectorLabelsOf(cluster));
      if (!canary || !label || !meetsAll(read(field), targetPodLabels(target))) continue;
      if (selectors.some(([other]) => meetsAll(read(other), primaryPodLabels(target, label)))) continue;
      yield {
        field,
        message: `Under ${describe(canary)} this selects only the canary's pods, and no pods between releases, ${effect}.`,
        fix: `Also select the production pods, which have ${label.key}=${primaryOf(label.value)}, or use a label that both versions have.`,
      };
    }
  }
}

const affinity = objectRule(
  'flagger/affinity-misses-production',
  'warning',
  "A pod affinity selects a Canary's target, which has no pods between releases, and not the primary.",
  WORKLOAD_TYPES,
  function* (workload, context) {
    for (const term of termsAt(workload, ...(podTemplatePath(workload) ?? []), 'spec', 'affinity', 'podAffinity')) {
      if (at(workload, ...term, 'namespaceSelector')) continue;
      const namespace = textAt(workload, ...term, 'namespaces', 0) ?? workload.metadata.namespace;
      const effect = term.includes(REQUIRED) ? 'so new pods cannot be scheduled' : 'so it has no effect';
      yield* missedPrimary(workload, [[[...term, 'labelSelector'], namespace]], effect, context);
    }
  },
);

const NETWORK_POLICY = 'networking.k8s.io/NetworkPolicy';

const peer = objectRule(
  'flagger/peer-misses-production',
  'warning',
  "A network policy allows traffic from or to a Canary's target, but not the primary, which runs production.",
  [NETWORK_POLICY],
  function* (policy, context) {
    for (const [direction, side] of [
      ['ingress', 'from'],
      ['egress', 'to'],
    ] as const) {
      const peers = entriesAt(policy, 'spec', direction).flatMap((rule) => entriesAt(policy, ...rule, side));
      const selectors = peers.flatMap((path) => {
        const namespaces = at(policy, ...path, 'namespaceSelector');
        const namespace = namespaces
          ? textAt(namespaces, 'matchLabels', 'kubernetes.io/metadata.name')
          : policy.metadata.namespace;
        return at(policy, ...path, 'podSelector') ? [[[...path, 'podSelector'], namespace] as const] : [];
      });
      yield* missedPrimary(policy, selectors, `so traffic ${side} production is not allowed`, context);
    }
  },
);

export const placementRules: readonly Rule[] = [notSpread, affinity, peer];
