import type { Severity } from '../../base/fault';
import { targetNameOf } from '../../systems/flagger/canary';
import { CANARY, FLAGGER_API } from '../../systems/flagger/names';
import { type Check, objectRule } from '../core/object-rule';
import type { Rule } from '../core/rule';

export const ANALYSIS = ['spec', 'analysis'];
export const SERVICE = ['spec', 'service'];

/** A rule on whole Canaries of the current version. One with no target is assumed to be a patch. */
export function canaryRule(id: string, severity: Severity, summary: string, check: Check): Rule {
  return objectRule(id, severity, summary, [CANARY], (canary, context) =>
    canary.apiVersion === FLAGGER_API && targetNameOf(canary) ? check(canary, context) : [],
  );
}
