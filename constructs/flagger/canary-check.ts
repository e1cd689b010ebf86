import type { Construct } from 'constructs';
import { at, formatPath, type Json } from '../../lib/base/json';
import {
  gatesWithoutSteps,
  knativeFaults,
  matchFaults,
  missingReference,
  optionFaults,
  queriesWithoutKeda,
  strategyFaults,
} from '../../lib/systems/flagger/support';
import { refuse } from '../core/check';
import { propFor } from '../core/judge';
import type { AnyCanaryProps } from './canary-options';
import { CANARY_PROPS } from './canary-spec';
import { checkSameNamespace } from './same-namespace';
import type { Target } from './target';

/**
 * Refuses at run time what `CanaryProps` refuses to the compiler: missing props, and props that Flagger would
 * ignore or fail on.
 *
 * @internal
 */
export function checkCombination(
  canary: Construct,
  props: AnyCanaryProps,
  target: Target,
  spec: Json | undefined,
): void {
  const { provider } = props;
  const isKnative = provider === 'knative';
  const missing = (prop: string, message: string, fix: string): void =>
    refuse(canary, { rule: 'props/missing', prop, message, fix });
  const unsupported = (prop: keyof AnyCanaryProps, message: string, fix: string): void => {
    const value = props[prop];
    if (value !== undefined) refuse(canary, { rule: 'props/unsupported', prop, value, message, fix });
  };

  if (props.steps) {
    unsupported('iterations', 'A release uses steps or iterations, not both.', "Remove this or 'steps'.");
  } else if (!props.iterations && provider === 'kubernetes') {
    missing('iterations', 'This is required.', 'Give the number of rounds that a release has to pass.');
  } else if (!props.iterations) {
    const fix = `Give percentages such as [5, 25, 50]${isKnative ? '' : ", or 'iterations' for blue/green and A/B"}.`;
    missing('steps', 'This is required.', fix);
  }

  if (isKnative) {
    for (const prop of ['port', 'service'] as const) {
      unsupported(prop, 'Flagger makes no Service or route for a Knative target.', 'Remove it.');
    }
  } else if (props.port === undefined && !target.isKnative) {
    missing('port', 'Flagger makes Services for every target, a worker included.', 'Give the port that clients call.');
  }

  for (const prop of props.autoscaler ? [] : (['primaryScalerReplicas', 'primaryScalerQueries'] as const)) {
    unsupported(prop, 'There is no autoscaler for Flagger to copy.', "Give 'autoscaler', or remove this.");
  }

  if (target.kind === 'Service' && !target.isKnative) {
    unsupported(
      'autoscaler',
      'Flagger runs no pods for a plain Service.',
      'Remove it, and scale the workloads behind it.',
    );
  }
  checkSameNamespace(canary, target.namespace, {
    autoscaler: props.autoscaler,
    ingress: props.ingress,
    route: props.route,
  });

  const object = { spec };
  const problems = [
    ...queriesWithoutKeda(object),
    ...gatesWithoutSteps(object),
    ...strategyFaults(object, provider),
    ...matchFaults(object, provider),
    ...optionFaults(object, provider),
    ...(isKnative && target.isKnative ? knativeFaults(object) : []),
  ];
  for (const [rule, found] of [
    ['props/unsupported', problems],
    ['props/missing', missingReference(object, provider)],
  ] as const) {
    for (const { field, message, fix } of found) {
      const prop = formatPath(propFor(CANARY_PROPS, field) ?? field);
      refuse(canary, { rule, prop, value: at(object, ...field), message, fix });
    }
  }
}
