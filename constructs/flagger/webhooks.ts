import type { Construct } from 'constructs';
import { ROUTERS } from '../../lib/systems/flagger/providers';
import { webhookSpecs } from '../analysis/webhook-spec';
import type { AnyCanaryProps } from './canary-options';
import type { Target } from './target';

/** @internal */
export function flaggerWebhooks(canary: Construct, props: AnyCanaryProps, target: Target): object[] | undefined {
  const { provider, analysis } = props;
  const readsIngress =
    ROUTERS[provider].isIngress &&
    analysis.metrics?.some(({ description: { kind } }) => kind === 'successRate' || kind === 'latency');

  return webhookSpecs(canary, analysis, (path, purpose, demand) => {
    if (purpose === 'loadTest' && readsIngress) {
      demand(
        'url',
        `The metrics of '${provider}' count only requests that pass the ingress, and this load would bypass it.`,
        "Give the ingress controller's URL, and the site's name as the header Host.",
      );
    }
    if (purpose === 'smokeTest' && target.isKnative) {
      demand(
        'url',
        'Under Flagger a Knative canary has no address of its own, so this would test the old revision.',
        'Use a KnativeRollout, which gives the candidate a URL, or give a whole URL that reaches it.',
      );
    }
    if (target.namespace === undefined) {
      demand(
        'url',
        "The canary's address is unknown without a namespace.",
        'Give a whole URL, or a namespace to the chart.',
      );
    }
    return target.isKnative
      ? `http://${target.name}.${target.namespace}${path}`
      : `http://${props.service?.name ?? target.name}-canary.${target.namespace}:${props.port}${path}`;
  });
}
