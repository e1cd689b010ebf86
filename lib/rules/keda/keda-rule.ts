import type { Fault, Severity } from '../../base/fault';
import { mapAt } from '../../base/json';
import type { KubeObject } from '../../kube/object';
import { SCALED_OBJECT_TYPE } from '../../kube/scaling';
import { SCALE_TARGET, SCALED_JOB_TYPE, type Trigger, triggersOf } from '../../systems/keda/scaled-object';
import { kedaMinor } from '../../systems/keda/version';
import { type Check, objectRule } from '../core/object-rule';
import type { Rule, RuleContext } from '../core/rule';

/** A rule on whole ScaledObjects. One with no target is assumed to be a patch. */
export function scaledObjectRule(id: string, severity: Severity, summary: string, check: Check): Rule {
  return objectRule(id, severity, summary, [SCALED_OBJECT_TYPE], (scaler, context) =>
    mapAt(scaler, ...SCALE_TARGET) ? check(scaler, context) : [],
  );
}

/** A rule on each trigger of a ScaledObject or a ScaledJob. */
export function triggerRule(
  id: string,
  severity: Severity,
  summary: string,
  check: (trigger: Trigger, scaler: KubeObject, context: RuleContext) => Iterable<Fault>,
): Rule {
  return objectRule(id, severity, summary, [SCALED_OBJECT_TYPE, SCALED_JOB_TYPE], function* (scaler, context) {
    for (const trigger of triggersOf(scaler)) {
      if (!trigger.type.includes('${')) yield* check(trigger, scaler, context);
    }
  });
}

/** The severity of what KEDA refuses from a minor version on: a warning where the objects install an older one. */
export function refusedSince(minor: number, { index }: RuleContext, whenUnknown: Severity = 'error'): Severity {
  const installed = index.derive(kedaMinor);
  if (installed === undefined) return whenUnknown;
  return installed < minor ? 'warning' : 'error';
}
