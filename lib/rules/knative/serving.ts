import type { Fault } from '../../base/fault';
import { type FieldPath, type Json, listAt, mapAt } from '../../base/json';
import type { KubeObject } from '../../kube/object';
import { KNATIVE_CONFIGURATION, KNATIVE_ROUTE, KNATIVE_SERVICE } from '../../systems/knative/names';
import type { Rule, RuleContext } from '../core/rule';

export const ROUTED = [KNATIVE_SERVICE, KNATIVE_ROUTE];
export const TEMPLATED = [KNATIVE_SERVICE, KNATIVE_CONFIGURATION];

export const TRAFFIC = ['spec', 'traffic'];
export const POD = ['spec', 'template', 'spec'];
export const TEMPLATE_METADATA = ['spec', 'template', 'metadata'];

/** A rule for `serving.knative.dev/v1`. The versions before it had other fields, and no cluster serves them. */
export function servingRule(rule: Rule): Rule {
  return {
    ...rule,
    check: (object, context) => (object.apiVersion.endsWith('/v1') ? (rule.check?.(object, context) ?? []) : []),
  };
}

/** An error in the pod spec of a Service or a Configuration. `check` gives fields relative to that spec. */
export function podRule(
  id: string,
  summary: string,
  check: (pod: Json, context: RuleContext) => Iterable<Fault>,
): Rule {
  return servingRule({
    id,
    severity: 'error',
    summary,
    types: TEMPLATED,
    *check(object, context) {
      for (const fault of check(mapAt(object, ...POD) ?? {}, context))
        yield { ...fault, field: [...POD, ...fault.field] };
    },
  });
}

/** Each traffic target, with its path in the object. */
export function targetsOf(object: KubeObject): [target: Json, path: FieldPath][] {
  return listAt(object, ...TRAFFIC).map((target, position) => [target, [...TRAFFIC, position]]);
}
