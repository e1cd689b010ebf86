/** Sound Flagger objects, each of which takes a change. A change merges into maps, and `undefined` removes a key. */

type Change = Record<string, unknown>;

function isPlain(value: unknown): value is Change {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function merge(base: Change, change: Change): Change {
  const entries = Object.entries({ ...base, ...change }).filter(([, value]) => value !== undefined);
  return Object.fromEntries(
    entries.map(([key, value]) => [
      key,
      isPlain(value) && isPlain(base[key]) && key in change ? merge(base[key], value) : value,
    ]),
  );
}

export function object(type: string, name: string, rest: Change = {}) {
  const [apiVersion, kind] = type.split(/\/(?=[^/]+$)/);
  return merge({ apiVersion, kind, metadata: { name, namespace: 'demo' } }, rest);
}

export function deployment(spec: Change = {}, name = 'shop', type = 'apps/v1/Deployment') {
  const containers = [{ name: 'app', image: 'shop:1', ports: [{ name: 'web', containerPort: 8080 }] }];
  const template = { metadata: { labels: { app: name } }, spec: { containers } };
  return object(type, name, { spec: merge({ selector: { matchLabels: { app: name } }, template }, spec) });
}

export function canary(spec: Change = {}, name = 'shop') {
  const sound = {
    provider: 'istio',
    revertOnDeletion: true,
    targetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name },
    service: { port: 8080 },
    analysis: { interval: '1m', threshold: 3, stepWeights: [10, 50] },
  };
  return object('flagger.app/v1beta1/Canary', name, { spec: merge(sound, spec) });
}

export const analysed = (analysis: Change, spec: Change = {}) => canary({ ...spec, analysis });
export const iterated = (analysis: Change, spec: Change = {}) =>
  analysed({ stepWeights: undefined, iterations: 5, ...analysis }, spec);

export function knativeCanary(spec: Change = {}) {
  const targetRef = { apiVersion: 'serving.knative.dev/v1', kind: 'Service' };
  return canary({ provider: 'knative', targetRef, service: undefined, revertOnDeletion: undefined, ...spec });
}

export function knativeService(rest: Change = {}) {
  const sound = object('serving.knative.dev/v1/Service', 'shop', {
    spec: { template: { spec: { containers: [{ image: 'shop:1' }] } } },
  });
  return merge(sound, rest);
}

export function scaler(kind: 'HorizontalPodAutoscaler' | 'ScaledObject', spec: Change = {}, name = 'shop') {
  const sound = { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'shop' } };
  return object(`${kind === 'ScaledObject' ? 'keda.sh/v1alpha1' : 'autoscaling/v2'}/${kind}`, name, {
    spec: merge(sound, spec),
  });
}

export function template(query: string, provider: Change = { type: 'prometheus', address: 'http://prometheus' }) {
  return object('flagger.app/v1beta1/MetricTemplate', 'errors', { spec: { provider, query } });
}
