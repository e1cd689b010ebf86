import { type KubeObject, textAt, typeOf } from '../manifest/object';
import { flaggerRules } from './flagger';
import { fluxRules } from './flux';
import { gateRules } from './gate';
import { knativeRules } from './knative';
import { kubernetesRules } from './kubernetes';
import type { Finding, Rule, RuleContext } from './rule';

export const RULES: readonly Rule[] = [
  ...kubernetesRules,
  ...fluxRules,
  ...knativeRules,
  ...flaggerRules,
  ...gateRules,
];

const rulesByType = new Map<string, readonly Rule[]>();

/** Runs every rule on every object. */
export function runRules(context: RuleContext): Finding[] {
  const findings: Finding[] = [];
  for (const object of context.index.objects) {
    for (const rule of rulesFor(typeOf(object))) {
      for (const fault of rule.check(object, context)) {
        if (isWaived(object, rule.id)) continue;
        findings.push({ ...fault, rule: rule.id, severity: fault.severity ?? rule.severity, object });
      }
    }
  }
  return findings;
}

/** The annotation that waives a rule for one object. Its value is the reason. */
export function waiverKey(rule: string): string {
  return `waive.cdk8s-rollouts/${rule.replace('/', '.')}`;
}

function isWaived(object: KubeObject, rule: string): boolean {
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
