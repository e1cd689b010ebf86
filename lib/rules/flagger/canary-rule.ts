import type { Fault, Severity } from '../../base/fault';
import { textAt } from '../../base/json';
import type { KubeObject } from '../../kube/object';
import { targetNameOf } from '../../systems/flagger/canary';
import { CANARY, FLAGGER_API } from '../../systems/flagger/names';
import type { Rule, RuleContext } from '../core/rule';

export const ANALYSIS = ['spec', 'analysis'];
export const SERVICE = ['spec', 'service'];

export type Check = (object: KubeObject, context: RuleContext) => Iterable<Fault>;

/** A rule that skips values in which Flux has not yet substituted a variable. */
export function objectRule(
  id: string,
  severity: Severity,
  summary: string,
  types: readonly string[],
  check: Check,
): Rule {
  return {
    id,
    severity,
    summary,
    types,
    check(object, context) {
      const faults: Fault[] = [];
      for (const fault of check(object, context)) {
        if (!textAt(object, ...fault.field)?.includes('${')) faults.push(fault);
      }
      return faults;
    },
  };
}

/** A rule on whole Canaries of the current version. One with no target is assumed to be a patch. */
export function canaryRule(id: string, severity: Severity, summary: string, check: Check): Rule {
  return objectRule(id, severity, summary, [CANARY], (canary, context) =>
    canary.apiVersion === FLAGGER_API && targetNameOf(canary) ? check(canary, context) : [],
  );
}
