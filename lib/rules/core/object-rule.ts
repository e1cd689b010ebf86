import type { Fault, Severity } from '../../base/fault';
import { textAt } from '../../base/json';
import type { KubeObject } from '../../kube/object';
import type { Rule, RuleContext } from './rule';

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
