import { type KubeObject, textAt, typeOf } from '../manifest/object';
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

const rulesByType = new Map<string, readonly Rule[]>();

/** Runs every rule, or `only` some, on every object, and on each object that only the base has. */
export function runRules(context: RuleContext, only?: readonly Rule[]): Finding[] {
  const { index, base } = context;
  const findings: Finding[] = [];
  const judge = (object: KubeObject, method: 'check' | 'checkRemoved'): void => {
    for (const rule of rulesFor(typeOf(object))) {
      if (only && !only.includes(rule)) continue;
      for (const fault of rule[method]?.(object, context) ?? []) {
        if (isWaived(object, rule.id)) continue;
        findings.push({ ...fault, rule: rule.id, severity: fault.severity ?? rule.severity, object });
      }
    }
  };

  for (const object of index.objects) judge(object, 'check');
  for (const object of base?.index.objects ?? []) {
    if (!index.get(typeOf(object), object.metadata.namespace, object.metadata.name)) judge(object, 'checkRemoved');
  }
  return findings;
}

/** The annotation that waives a rule for one object. Its value is the reason. */
export function waiverKey(rule: string): string {
  return `waive.cdk8s-rollouts/${rule.replace('/', '.')}`;
}

export function isWaived(object: KubeObject, rule: string): boolean {
  return Boolean(textAt(object, 'metadata', 'annotations', waiverKey(rule))?.trim());
}

function rulesFor(type: string): readonly Rule[] {
  let rules = rulesByType.get(type);
  if (!rules) {
    rules = RULES.filter((rule) => rule.types === 'all' || rule.types.includes(type));
    rulesByType.set(type, rules);
  }
  return rules;
}
