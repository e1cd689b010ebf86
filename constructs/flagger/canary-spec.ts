import type { Duration } from 'cdk8s';
import type { Construct } from 'constructs';
import { formatDuration } from '../../lib/base/duration';
import { isMap, type Json, type JsonObject } from '../../lib/base/json';
import { BUILT_IN_METRICS } from '../../lib/systems/flagger/canary';
import { DEFAULT_INTERVAL_MILLIS } from '../analysis/analysis';
import { locate } from '../analysis/reference';
import { clusterOf, type PropMap } from '../core/notes';
import { durationText, nameOf, secondsOf } from '../core/values';
import { autoscalerRef } from './autoscaler';
import type { AnyCanaryProps } from './canary-options';
import { flaggerMetrics, withThreshold } from './metrics';
import type { Target } from './target';
import { flaggerWebhooks } from './webhooks';

const STRATEGY = ['iterations', 'match', 'mirror', 'mirrorWeight', 'sessionAffinity', 'stepWeightPromotion'];

/** @internal */
export const CANARY_PROPS: PropMap = {
  'metadata.name': 'name',
  'metadata.labels': 'labels',
  'metadata.annotations': 'annotations',
  spec: '',
  'spec.targetRef': 'target!',
  'spec.ingressRef': 'ingress!',
  'spec.routeRef': 'route!',
  'spec.upstreamRef': 'upstream!',
  'spec.autoscalerRef': 'autoscaler!',
  'spec.autoscalerRef.primaryScalerQueries': 'primaryScalerQueries',
  'spec.autoscalerRef.primaryScalerReplicas': 'primaryScalerReplicas',
  'spec.progressDeadlineSeconds': 'progressDeadline',
  'spec.service.port': 'port',
  'spec.analysis.stepWeights': 'steps',
  'spec.analysis.stepWeight': 'steps.stepWeight',
  'spec.analysis.maxWeight': 'steps.maxWeight',
  ...Object.fromEntries(STRATEGY.map((prop) => [`spec.analysis.${prop}`, prop])),
  'spec.analysis.metrics.*.thresholdRange': 'analysis.metrics.*',
  'spec.analysis.metrics.*.templateRef': 'analysis.metrics.*.template!',
  'spec.analysis.metrics.*.templateVariables': 'analysis.metrics.*.variables',
  'spec.analysis.alerts.*.providerRef': 'analysis.alerts.*.provider!',
};

/**
 * The spec of a Canary. Declares the templates that its metrics need.
 *
 * @internal
 */
export function canarySpec(canary: Construct, props: AnyCanaryProps, target: Target): Json | undefined {
  const { analysis, autoscaler, steps, ingress, route, upstream, sessionAffinity } = props;
  const metrics = flaggerMetrics(canary, props, target);
  const usesBuiltIn = metrics?.some(({ name }) => BUILT_IN_METRICS.includes(name));
  const { primaryScalerQueries, primaryScalerReplicas, leaveUnset = [] } = props;
  const revertsByDefault = target.kind !== 'Service' && !leaveUnset.includes('revertOnDeletion');

  return toJson({
    provider: leaveUnset.includes('provider') ? undefined : props.provider,
    targetRef: { apiVersion: target.apiVersion, kind: target.kind, name: target.name },
    autoscalerRef: autoscaler && { ...autoscalerRef(autoscaler, target), primaryScalerQueries, primaryScalerReplicas },
    ingressRef: ingress && { apiVersion: 'networking.k8s.io/v1', kind: 'Ingress', name: nameOf(ingress) },
    routeRef: route && { apiVersion: 'apisix.apache.org/v2', kind: 'ApisixRoute', name: nameOf(route) },
    upstreamRef: upstream && { apiVersion: 'gloo.solo.io/v1', kind: 'Upstream', ...locate(upstream) },
    service: props.port && { port: props.port, ...props.service },
    metricsServer: props.metricsServer ?? (usesBuiltIn ? clusterOf(canary).prometheus : undefined),
    progressDeadlineSeconds: secondsOf(props.progressDeadline),
    skipAnalysis: props.skipAnalysis,
    suspend: props.suspend,
    revertOnDeletion: props.revertOnDeletion ?? (revertsByDefault || undefined),
    analysis: {
      interval: analysis.interval ?? formatDuration(DEFAULT_INTERVAL_MILLIS),
      threshold: analysis.threshold,
      ...(Array.isArray(steps) ? { stepWeights: steps } : steps),
      iterations: props.iterations,
      match: props.match,
      mirror: props.mirror,
      mirrorWeight: props.mirrorWeight,
      stepWeightPromotion: props.stepWeightPromotion,
      sessionAffinity: sessionAffinity && { ...sessionAffinity, maxAge: secondsOf(sessionAffinity.maxAge) },
      primaryReadyThreshold: analysis.primaryReadyThreshold,
      canaryReadyThreshold: analysis.canaryReadyThreshold,
      metrics: leaveUnset.includes('thresholdRange')
        ? metrics?.map((one, i) => withThreshold(canary, one, i))
        : metrics,
      webhooks: flaggerWebhooks(canary, props, target),
      alerts: analysis.alerts?.map(({ provider, name, severity = 'info' }) => {
        const providerRef = locate(provider);
        return { name: name ?? providerRef.name, severity, providerRef };
      }),
    },
  });
}

/** A copy with each Duration as text, and without the keys that have no value. */
function toJson(value: unknown): Json | undefined {
  if (Array.isArray(value)) return value.map((item) => toJson(item) ?? null);
  if (!isMap(value)) return value as Json | undefined;
  if (typeof value.toMilliseconds === 'function') return durationText(value as unknown as Duration);
  const map: JsonObject = {};
  for (const key in value) if (value[key] !== undefined) map[key] = toJson(value[key]);
  return map;
}
