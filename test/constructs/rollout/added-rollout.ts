import { Duration } from 'cdk8s';
import { KnativeRollout, KnativeService, Metric, ReplicaRollout } from 'cdk8s-rollouts';
import { add } from '../../support/objects';

const ANALYSIS = { interval: Duration.seconds(10), threshold: 2, metrics: [Metric.successRate({ min: 99 })] };

/** What the commit that adds a rollout changes besides, and whether that needs a canary. */
export const CHANGES = [
  ['nothing else', false, {}],
  ['removes a field', true, { args: [] }],
  ['changes a ConfigMap', true, { data: { level: 'debug', mode: 'a' } }],
  ['removes a key of a ConfigMap', true, { data: { level: 'info' } }],
] as const;

/** Declares `web`, which uses a ConfigMap. With `analysis`, it has a rollout that pauses at its first step. */
export function web(kind: 'Deployment' | 'Service', change = {}, analysis?: object) {
  const { args = ['--safe'], data = { level: 'info', mode: 'a' } } = change;
  const image = 'registry.example/web:1';
  const steps = [{ percent: 50, pause: true }];
  return (chart) => {
    add(chart, 'v1/ConfigMap', 'settings', { data });
    if (kind === 'Service') {
      const target = new KnativeService(chart, 'web', {
        container: { image, args, envFrom: [{ configMap: 'settings' }] },
      });
      if (analysis) new KnativeRollout(chart, 'rollout', { target, steps, analysis: { ...ANALYSIS, ...analysis } });
      return;
    }
    const labels = { app: 'web', track: 'stable' };
    // Each of these fields gets defaults, or is stored in another spelling.
    const container = {
      ...{ name: 'web', image, args, envFrom: [{ configMapRef: { name: 'settings' } }] },
      env: [{ name: 'POD', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } }],
      ports: [{ containerPort: 8080 }],
      resources: { requests: { cpu: '0.1' } },
      livenessProbe: { httpGet: { port: 8080 }, initialDelaySeconds: 0 },
    };
    const sources = [{ serviceAccountToken: { path: 'token' } }];
    const pod = { containers: [container], hostNetwork: false, volumes: [{ name: 'token', projected: { sources } }] };
    const spec = { replicas: 1, selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod } };
    const target = add(chart, 'apps/v1/Deployment', 'web', { spec });
    if (analysis)
      new ReplicaRollout(chart, 'rollout', { target, port: 8080, steps, analysis: { ...ANALYSIS, ...analysis } });
  };
}
