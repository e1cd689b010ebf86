import { ApiObject, Chart, Duration } from 'cdk8s';
import { Canary, GitOpsApp, Metric, MetricTemplate, Webhook } from 'cdk8s-rollouts';
import { describe, expect, test } from 'vitest';
import { synth } from '../support/app';
import { findingsIn } from '../support/rules';
import { hasShared, readShared } from '../support/shared';

const read = (path: string) => readShared('corpus/stefanprodan-gitops-istio', path);
const originalsOf = (name: string) =>
  ['canary', 'deployment', 'hpa'].flatMap((file) => read(`apps/${name}/${file}.yaml`));

/** The two services in our constructs. Their pods and queries, which are not ours to word, come from the originals. */
function rewritten() {
  const app = new GitOpsApp({
    cluster: {
      prometheus: 'http://flagger-prometheus.istio-system:9090',
      flagger: { loadTester: 'http://flagger-loadtester.prod' },
    },
  });
  const istio = new Chart(app, 'istio', { namespace: 'istio-system' });
  const [errorRate, latency] = read('istio/gateway/flagger-metrics.yaml').map(
    ({ metadata, spec }) =>
      new MetricTemplate(istio, metadata.name, { provider: { type: 'prometheus' }, query: spec.query }),
  );

  const prod = new Chart(app, 'apps', { namespace: 'prod' });
  const interval = Duration.seconds(30);
  const common = (name: string, load: Webhook) =>
    ({
      target: new ApiObject(prod, name, read(`apps/${name}/deployment.yaml`)[0]),
      provider: 'istio',
      port: 9898,
      progressDeadline: Duration.minutes(2),
      autoscaler: { minReplicas: 1, maxReplicas: 4, cpu: 99 },
      analysis: {
        interval: Duration.seconds(15),
        threshold: 10,
        metrics: [
          Metric.fromTemplate({ template: errorRate, max: 1, interval }),
          Metric.fromTemplate({ template: latency, max: 500, interval }),
        ],
        webhooks: [
          Webhook.smokeTest({
            name: 'conformance-test',
            url: '/token',
            body: 'test',
            contains: 'token',
            timeout: Duration.seconds(15),
          }),
          load,
        ],
      },
    }) as const;

  new Canary(prod, 'backend-canary', {
    ...common('backend', Webhook.loadTest()),
    steps: { stepWeight: 5, maxWeight: 50 },
  });
  new Canary(prod, 'frontend-canary', {
    ...common(
      'frontend',
      Webhook.loadTest({ url: 'http://istio-gateway.istio-system/', headers: { Cookie: 'type=insider' } }),
    ),
    service: { gateways: ['istio-system/public-gateway'], hosts: ['*'] },
    iterations: 10,
    match: [
      { headers: { 'user-agent': { regex: '.*Firefox.*' } } },
      { headers: { cookie: { regex: '^(.*?;)?(type=insider)(;.*)?$' } } },
    ],
  });
  return synth(app);
}

describe.skipIf(!hasShared)('gitops-istio', () => {
  test.each(['backend', 'frontend'])('its %s differs from ours only in the named ways', (name) => {
    const [canary, deployment, hpa] = originalsOf(name);
    const { spec } = canary;
    const [smoke, load] = spec.analysis.webhooks;

    // The provider is written out, and removing the Canary leaves pods.
    Object.assign(spec, { provider: 'istio', revertOnDeletion: true });
    // Flagger reads this version, whichever is named.
    spec.autoscalerRef.apiVersion = 'autoscaling/v2';
    // This only spells out the default.
    if (spec.skipAnalysis === false) delete spec.skipAnalysis;
    // The smoke test also fails on a bad status.
    smoke.metadata.cmd = `set -eo pipefail; curl -fsS --globoff --data-raw test http://${name}-canary.prod:9898/token | grep -F -e token`;
    // The load test answers at once, so it needs no timeout. Its type is written out, and its output is not logged.
    delete load.timeout;
    load.metadata = { type: 'cmd', cmd: load.metadata.cmd };
    // The original HPA of the backend scales the frontend.
    hpa.spec.scaleTargetRef.name = name;

    const { one, warnings } = rewritten();
    expect(['Canary', 'Deployment', 'HorizontalPodAutoscaler'].map((kind) => one(kind, name))).toEqual([
      canary,
      deployment,
      hpa,
    ]);
    expect(warnings).toBe('');
  });

  test('its metric templates are the same as ours', () => {
    expect(rewritten().all('MetricTemplate')).toEqual(read('istio/gateway/flagger-metrics.yaml'));
  });

  test("the rules find that its backend's HPA scales the frontend", () => {
    const findings = findingsIn([...originalsOf('backend'), ...originalsOf('frontend')]);
    expect(findings.filter(({ rule }) => rule.startsWith('flagger/'))).toMatchObject([
      { rule: 'flagger/autoscaler-target', object: { kind: 'Canary', metadata: { name: 'backend' } } },
      {
        rule: 'flagger/autoscaler-not-named',
        object: { kind: 'HorizontalPodAutoscaler', metadata: { name: 'backend' } },
      },
    ]);
  });
});
