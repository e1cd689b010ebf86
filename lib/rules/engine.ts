import { formatPath, textAt } from '../base/json';
import { append, entryIn } from '../base/maps';
import { counterpart } from '../diff/commits';
import { type KubeObject, typeOf } from '../kube/object';
import { withoutSecret } from '../kube/secret-values';
import type { Finding, Rule, RuleContext } from './core/rule';
import { flaggerRules } from './flagger';
import { promqlRules } from './flagger/promql';
import { fluxRules } from './flux';
import { gateRules } from './gate';
import { historyRules } from './history';
import { kedaRules } from './keda';
import { knativeRules } from './knative';
import { operatorRules } from './knative/operator';
import { kubernetesRules } from './kubernetes';

export const RULES: readonly Rule[] = [
  ...kubernetesRules,
  ...fluxRules,
  ...knativeRules,
  ...operatorRules,
  ...flaggerRules,
  ...promqlRules,
  ...kedaRules,
  ...gateRules,
  ...historyRules,
];

/** Runs every rule, or `only` some, on every object, and on each object that only the base has. */
export function runRules(context: RuleContext, only?: readonly Rule[]): Finding[] {
  const { index, base } = context;
  const rules = (only ?? RULES).filter((rule) => base || !historyRules.includes(rule));
  const removed = base?.index.objects.filter((object) => !counterpart(object, context)) ?? [];
  return [...judge(index.objects, rules, 'check', context), ...judge(removed, rules, 'checkRemoved', context)];
}

/** Few enough objects to stay in the processor's cache, and enough for each rule's code to stay there too. */
const BATCH = 256;

function judge(
  subjects: readonly KubeObject[],
  rules: readonly Rule[],
  method: 'check' | 'checkRemoved',
  context: RuleContext,
): Finding[] {
  const rulesByType = new Map<string, Rule[]>();
  const rulesFor = (type: string): Rule[] =>
    rules.filter((rule) => rule[method] && (rule.types === 'all' || rule.types.includes(type)));

  const byObject = new Map<KubeObject, Finding[]>();
  const apply = (rule: Rule, objects: readonly KubeObject[]): void => {
    for (const object of objects) {
      for (const fault of rule[method]?.(object, context) ?? []) {
        const hide = (text: string): string => withoutSecret(text, object, fault.field);
        const told = { ...fault, message: hide(fault.message), fix: hide(fault.fix) };
        append(byObject, object, { ...told, rule: rule.id, severity: fault.severity ?? rule.severity, object });
      }
    }
  };
  for (let start = 0; start < subjects.length; start += BATCH) {
    const batch = new Map<string, KubeObject[]>();
    for (const object of subjects.slice(start, start + BATCH)) append(batch, typeOf(object), object);
    for (const [type, objects] of batch) for (const rule of entryIn(rulesByType, type, rulesFor)) apply(rule, objects);
  }
  return byObject.size === 0 ? [] : subjects.flatMap((object) => worthReporting(byObject.get(object) ?? []));
}

const FALLBACKS = new Set(RULES.flatMap(({ id, isFallback }) => (isFallback ? id : [])));

/** Of one object's findings. One that is waived still stands in for a fallback, so that one waiver is enough. */
function worthReporting(findings: readonly Finding[]): Finding[] {
  const isCovered = ({ field, severity }: Finding): boolean =>
    findings.some(
      (other) =>
        !FALLBACKS.has(other.rule) &&
        (other.severity === 'error' || other.severity === severity) &&
        formatPath(other.field) === formatPath(field),
    );
  return findings.filter((one) => !isWaived(one.object, one.rule) && !(FALLBACKS.has(one.rule) && isCovered(one)));
}

/** The annotation that waives a rule for one object. Its value is the reason. */
export function waiverKey(rule: string): string {
  return `waive.cdk8s-rollouts/${rule.replace('/', '.')}`;
}

export function isWaived(object: KubeObject, rule: string): boolean {
  return Boolean(textAt(object, 'metadata', 'annotations', waiverKey(rule))?.trim());
}
