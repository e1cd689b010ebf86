import { at, isMap, type Json, type JsonObject, listAt, textAt } from '../../base/json';
import type { KubeObject } from '../../kube/object';
import { LATENCY, SUCCESS_RATE } from '../../systems/flagger/canary';
import { duration, each, fieldsOf, type Guess, millis, seconds, unlessEmpty } from './guess';
import { Code, type Fields, type Value } from './syntax';

/** `target` is the construct of the workload, where the Canary would leave that as it is. */
export function guessCanary({ metadata, spec }: KubeObject, target?: Code): Guess {
  const { provider, targetRef, autoscalerRef, ingressRef, routeRef, upstreamRef, service, analysis, ...others } =
    fieldsOf(spec);
  const { progressDeadlineSeconds, ...flags } = others;
  const { stepWeights, stepWeight, maxWeight, iterations, match, mirror, mirrorWeight, ...judging } =
    fieldsOf(analysis);
  const { stepWeightPromotion, sessionAffinity, interval, metrics, webhooks, alerts, ...thresholds } = judging;
  const { port, ...serviceOptions } = fieldsOf(service);
  const scaler = fieldsOf(autoscalerRef);
  const targetName = textAt(targetRef, 'name');

  const ranges = listAt(metrics).map((metric) => at(metric, 'thresholdRange'));
  const isUnset = {
    provider: provider === undefined,
    revertOnDeletion: textAt(targetRef, 'kind') !== 'Service' && flags.revertOnDeletion === undefined,
    thresholdRange: ranges.length > 0 && !ranges.some(Boolean),
  };
  const unset = Object.entries(isUnset).flatMap(([field, is]) => (is ? field : []));
  const props: Fields = {
    name: metadata.name === targetName ? undefined : metadata.name,
    labels: metadata.labels,
    annotations: metadata.annotations,
    target: target ?? { kind: at(targetRef, 'kind'), name: targetName },
    provider: provider ?? likelyProvider(ingressRef, service, metadata.annotations),
    leaveUnset: unset.length > 0 ? unset : undefined,
    port,
    service: unlessEmpty(withDurations(serviceOptions)),
    ingress: at(ingressRef, 'name'),
    route: at(routeRef, 'name'),
    upstream: upstreamRef && { name: at(upstreamRef, 'name'), namespace: at(upstreamRef, 'namespace') },
    autoscaler: autoscalerRef && autoscalerProp(scaler),
    primaryScalerReplicas: scaler.primaryScalerReplicas,
    primaryScalerQueries: scaler.primaryScalerQueries,
    progressDeadline: seconds(progressDeadlineSeconds),
    ...flags,
    steps: stepWeights ?? (stepWeight === undefined ? undefined : { stepWeight, maxWeight }),
    stepWeightPromotion,
    iterations,
    match,
    mirror,
    mirrorWeight,
    sessionAffinity: sessionAffinity && {
      ...fieldsOf(sessionAffinity),
      maxAge: seconds(at(sessionAffinity, 'maxAge')),
    },
    analysis: {
      interval: duration(interval),
      ...thresholds,
      metrics: each(metrics, metricCode),
      webhooks: each(webhooks, ({ disableTLS, ...hook }) =>
        Code.call(['Webhook', 'http'], { ...hook, timeout: duration(hook.timeout), insecureSkipVerify: disableTLS }),
      ),
      alerts: each(alerts, ({ providerRef, ...alert }) => ({ ...alert, provider: providerRef })),
    },
  };
  return { className: 'Canary', id: `${metadata.name}-canary`, props };
}

/** With no `provider` it is Flagger's own setting, which only decides here what the props may say. */
function likelyProvider(ingress: Json | undefined, service: Json | undefined, annotations: Json | undefined): string {
  if (ingress) return 'nginx';
  if (at(service, 'gatewayRefs')) return 'gatewayapi:v1';
  return at(annotations, 'kuma.io/mesh') ? 'kuma' : 'istio';
}

function autoscalerProp({ apiVersion, kind, name }: JsonObject): Value {
  if (apiVersion === 'autoscaling/v2') return name;
  return { apiVersion: apiVersion === 'keda.sh/v1alpha1' ? undefined : apiVersion, kind, name };
}

const DURATION_KEYS =
  /^(timeout|backendTimeout|perTryTimeout|idleTimeout|maxAge|ttl|warmupDurationSecs|baseEjectionTime|interval)$/;
/** These hold users' own keys. */
const FREE_KEYS = /^(apex|canary|primary|headers|match)$/;

function withDurations(fields: JsonObject): Fields {
  const translate = (key: string, value: Json | undefined): Value =>
    DURATION_KEYS.test(key) ? duration(value) : isMap(value) && !FREE_KEYS.test(key) ? withDurations(value) : value;
  return Object.fromEntries(Object.entries(fields).map(([key, value]) => [key, translate(key, value)]));
}

function metricCode({ name, interval, threshold, thresholdRange, templateRef, templateVariables }: JsonObject): Code {
  const { min = name === SUCCESS_RATE ? threshold : undefined, max = name === SUCCESS_RATE ? undefined : threshold } =
    fieldsOf(thresholdRange);
  const common = { interval: interval === '1m' ? undefined : duration(interval) };
  if (!templateRef && name === SUCCESS_RATE) return Code.call(['Metric', 'successRate'], { min, ...common });
  if (!templateRef && name === LATENCY) return Code.call(['Metric', 'latency'], { max: millis(max), ...common });

  const template = at(templateRef, 'namespace') ? templateRef : at(templateRef, 'name');
  const own = name === at(templateRef, 'name') ? undefined : name;
  return Code.call(['Metric', 'fromTemplate'], {
    name: own,
    template,
    min,
    max,
    ...common,
    variables: templateVariables,
  });
}

export function guessMetricTemplate({ metadata: { name }, spec }: KubeObject): Guess {
  const { secretRef, headers, ...provider } = fieldsOf(at(spec, 'provider'));
  const firstOfEach = Object.fromEntries(
    Object.entries(fieldsOf(headers)).map(([header, values]) => [header, at(values, 0)]),
  );
  const props = {
    name,
    provider: { ...provider, secret: at(secretRef, 'name'), headers: unlessEmpty(firstOfEach) },
    query: at(spec, 'query'),
  };
  return { className: 'MetricTemplate', id: `${name}-template`, props };
}

export function guessAlertProvider({ metadata: { name }, spec }: KubeObject): Guess {
  const { secretRef, ...rest } = fieldsOf(spec);
  return { className: 'AlertProvider', id: `${name}-alerts`, props: { name, ...rest, secret: at(secretRef, 'name') } };
}
