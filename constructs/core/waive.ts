import { ApiObject } from 'cdk8s';
import type { IConstruct } from 'constructs';
import { suggest } from '../../lib/base/suggest';
import { RULES, waiverKey } from '../../lib/rules/engine';
import { report } from './check';
import { note, notesOn } from './notes';

/** Warnings that need the constructs, and so are not rules on objects. */
const SYNTH_WARNINGS = [
  'flux/statuses-drop-failures',
  'gate/no-cloud-identity',
  'gate/unseen-canary-target',
  'images/untagged',
  'images/unused',
  'rollout/autoscaler-counts-canary',
  'rollout/autoscaler-elsewhere',
  'rollout/canary-not-selected',
  'rollout/config-in-other-chart',
  'rollout/match-outranks-route',
  'rollout/no-pre-stop',
  'rollout/recreate',
  'rollout/route-not-split',
  'rollout/short-grace-period',
  'rollout/metric-whole-set',
  'rollout/metric-window',
  'rollout/histogram-suffix',
  'rollout/variable-in-header',
  'rollout/step-not-met',
  'rollout/unknown-ordinals',
  'rollout/test-outside-mesh',
];

/**
 * Silences one rule or warning for a construct and the objects in it. Call it after you have created those objects. The
 * reason is written to an annotation on each object, so reviewers see it and `rollouts check` follows it.
 */
export function waive(scope: IConstruct, rule: string, reason: string): void {
  const ids = [...RULES.map(({ id }) => id), ...SYNTH_WARNINGS];
  if (!ids.includes(rule)) {
    const meant = suggest(String(rule), ids);
    const fix = meant ? `Did you mean '${meant}'?` : 'Give the id of a rule on objects. Props cannot be waived.';
    report(scope, {
      rule: 'props/invalid',
      prop: 'rule',
      value: rule,
      message: 'There is no such rule to waive.',
      fix,
    });
  } else if (typeof reason !== 'string' || reason.trim() === '') {
    const fix = 'Say why the rule does not apply here.';
    report(scope, { rule: 'props/missing', prop: 'reason', message: 'A waiver needs a reason.', fix });
  } else {
    note(scope, { waivers: { ...notesOn(scope).waivers, [waiverKey(rule)]: reason } });
    for (const child of scope.node.findAll()) {
      if (ApiObject.isApiObject(child)) child.metadata.addAnnotation(waiverKey(rule), reason);
    }
  }
}

/**
 * Whether `waive` was called for a rule on this construct or on one around it.
 *
 * @internal
 */
export function isWaivedAt(construct: IConstruct, rule: string): boolean {
  return construct.node.scopes.some((scope) => notesOn(scope).waivers?.[waiverKey(rule)]);
}
