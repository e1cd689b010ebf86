import type { IConstruct } from 'constructs';
import { describeRef } from '../../lib/kube/object-ref';
import type { Plan } from '../../lib/protocol/plan';
import { variablesIn } from '../../lib/protocol/variables';
import { VARIABLE_NOT_SUBSTITUTED } from '../../lib/systems/flux/variables';
import type { GateBuilder } from './gate-builder';

/** Refuses variables where the runner cannot follow them, and warns of those in a plan that nothing substitutes. */
export function checkVariables(gate: GateBuilder, plan: Plan, planText: string, chart: IConstruct): void {
  if (!gate.substitutes) {
    if (!planText.includes('${')) return;
    // A target's own variables are reported on the target, and those in headers on the metric.
    const optedOut = plan.rollouts.map(({ name }) => name);
    const own = { ...plan, health: [], canaries: [], released: [], variables: { optedOut } };
    const text = variablesIn(own).find(({ text, path }) => /\$\{[A-Z_]/.test(text) && !path.includes('headers'))?.text;
    if (text === undefined) return;
    gate.report(chart, {
      rule: VARIABLE_NOT_SUBSTITUTED,
      severity: 'warning',
      message: `This chart has no 'postBuild', so its runner uses '${text}' as it is written.`,
      fix: "Set 'postBuild' in 'flux' or 'configure', or write the value out.",
    });
    return;
  }

  const rule = 'gate/variable-in-name';
  if (plan.namespace.includes('${')) {
    gate.report(chart, {
      rule,
      prop: 'namespace',
      value: plan.namespace,
      message: "The runner's script is in this namespace, and Flux must not substitute anything in that object.",
      fix: "Write the namespace out. For one that differs between clusters, make an app for each 'environment'.",
    });
  }
  for (const { target } of plan.rollouts.filter(({ target }) => target.name.includes('${'))) {
    gate.report(chart, {
      rule,
      message: `The names of canary pods and the queries for them are made at synth, from the name of ${describeRef(target)}.`,
      fix: "Write the name of a rollout's target out.",
    });
  }
}
