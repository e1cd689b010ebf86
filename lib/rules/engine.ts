import { type KubeObject, textAt, typeOf } from '../manifest/object';
import { append, ObjectIndex } from '../manifest/object-index';
import { flaggerRules } from './flagger';
import { promqlRules } from './flagger/promql';
import { fluxRules } from './flux';
import { gateRules } from './gate';
import { historyRules } from './history';
import { knativeRules } from './knative';
import { operatorRules } from './knative/operator';
import { kubernetesRules } from './kubernetes';
import type { Finding, Rule, RuleContext } from './rule';

export const RULES: readonly Rule[] = [
  ...kubernetesRules,
  ...fluxRules,
  ...knativeRules,
  ...operatorRules,
  ...flaggerRules,
  ...promqlRules,
  ...gateRules,
  ...historyRules,
];

/** Runs every rule, or `only` some, on every object, and on each object that only the base has. */
export function runRules(context: RuleContext, only?: readonly Rule[]): Finding[] {
  const { index, base } = context;
  const rules = (only ?? RULES).filter((rule) => base || !historyRules.includes(rule));
  const isRemoved = (object: KubeObject): boolean =>
    !index.get(typeOf(object), object.metadata.namespace, object.metadata.name);
  const removed = new ObjectIndex(base?.index.objects.filter(isRemoved) ?? []);
  return [...judge(index, rules, 'check', context), ...judge(removed, rules, 'checkRemoved', context)];
}

/** Takes one rule over all its objects at a time, which runs much faster than the other way round. */
function judge(
  subjects: ObjectIndex,
  rules: readonly Rule[],
  method: 'check' | 'checkRemoved',
  context: RuleContext,
): Finding[] {
  const byObject = new Map<KubeObject, Finding[]>();
  for (const rule of rules) {
    const objects =
      rule.types === 'all' ? subjects.objects : [...new Set(rule.types)].flatMap((type) => subjects.ofType(type));
    for (const object of rule[method] ? objects : []) {
      for (const fault of rule[method]?.(object, context) ?? []) {
        if (isWaived(object, rule.id)) continue;
        append(byObject, object, { ...fault, rule: rule.id, severity: fault.severity ?? rule.severity, object });
      }
    }
  }
  return byObject.size === 0 ? [] : subjects.objects.flatMap((object) => byObject.get(object) ?? []);
}

/** The annotation that waives a rule for one object. Its value is the reason. */
export function waiverKey(rule: string): string {
  return `waive.cdk8s-rollouts/${rule.replace('/', '.')}`;
}

export function isWaived(object: KubeObject, rule: string): boolean {
  return Boolean(textAt(object, 'metadata', 'annotations', waiverKey(rule))?.trim());
}
