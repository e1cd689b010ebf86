// The objects of one service, for every contender that is written in TypeScript.

export const SERVICES = Number(process.env.SERVICES);

/** The first service's version, so that a run can differ from the one before in one service. */
const FIRST_VERSION = process.env.FIRST_VERSION ?? '1.0.0';

export const NAMESPACE = 'fleet';
export const PROMETHEUS = 'http://prometheus.monitoring:9090';

/** Each follows the one before. */
export const ENVIRONMENTS = ['dev', 'staging', 'prod-eu', 'prod-us'];

export function serviceAt(position: number): { name: string; repository: string; image: string } {
  const name = `service-${position}`;
  const repository = `ghcr.io/acme/${name}`;
  return { name, repository, image: `${repository}:${position === 0 ? FIRST_VERSION : '1.0.0'}` };
}

interface Manifest {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: { readonly name: string };
  readonly [key: string]: unknown;
}

export function configMap(name: string): Manifest {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data: { LOG_LEVEL: 'info', SERVICE: name } };
}

export function deployment(name: string, image: string): Manifest {
  const container = {
    name: 'main',
    image,
    ports: [{ containerPort: 8080 }],
    envFrom: [{ configMapRef: { name } }],
    resources: { requests: { cpu: '100m', memory: '128Mi' }, limits: { memory: '256Mi' } },
  };
  const template = { metadata: { labels: { app: name } }, spec: { containers: [container] } };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name },
    spec: { selector: { matchLabels: { app: name } }, template },
  };
}

/** What `Canary` gives, written out for the contenders that do not have it. */
export function canaryObjects(name: string): Manifest[] {
  const target = { apiVersion: 'apps/v1', kind: 'Deployment', name };
  const cpu = { type: 'Resource', resource: { name: 'cpu', target: { type: 'Utilization', averageUtilization: 70 } } };
  const autoscaler = { apiVersion: 'autoscaling/v2', kind: 'HorizontalPodAutoscaler' };
  const metrics = [
    { name: 'request-success-rate', interval: '1m', thresholdRange: { min: 99 } },
    { name: 'request-duration', interval: '1m', thresholdRange: { max: 500 } },
  ];
  const spec = {
    provider: 'istio',
    targetRef: target,
    autoscalerRef: { ...autoscaler, name },
    service: { port: 8080 },
    metricsServer: PROMETHEUS,
    revertOnDeletion: true,
    analysis: { interval: '1m', threshold: 3, stepWeights: [5, 25, 50], metrics },
  };
  return [
    {
      ...autoscaler,
      metadata: { name },
      spec: { scaleTargetRef: target, minReplicas: 2, maxReplicas: 10, metrics: [cpu] },
    },
    { apiVersion: 'flagger.app/v1beta1', kind: 'Canary', metadata: { name }, spec },
  ];
}
