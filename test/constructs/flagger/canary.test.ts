import { ApiObject, type Chart, Duration, JsonPatch, Testing } from 'cdk8s';
import * as kplus from 'cdk8s-plus-34';
import { Canary, Metric, Webhook } from 'cdk8s-rollouts';
import { describe, expect, test } from 'vitest';
import { errorsOf, shop, synth } from '../../support/app';
import { appWith, CLUSTER, faultsOf, ISTIO, KNATIVE, knativeService, workload } from './fixtures';

const ADDRESS = 'cdk8s.io/metadata.addr';
const HPA = 'HorizontalPodAutoscaler';

function plus(chart: Chart, props: kplus.DeploymentProps = {}) {
  const containers = [{ image: 'ghcr.io/acme/api:2.1.0', portNumber: 8080 }];
  return new kplus.Deployment(chart, 'api', { metadata: { name: 'api' }, containers, ...props });
}

test('a weighted Canary on a stock Deployment of cdk8s-plus synthesizes with no warning', () => {
  const { app, chart } = shop({ cluster: CLUSTER });
  const metrics = [Metric.successRate({ min: 99 }), Metric.latency({ max: Duration.millis(500) })];
  const analysis = { interval: Duration.minutes(1), threshold: 3, metrics };
  new Canary(chart, 'canary', { target: plus(chart), provider: 'istio', port: 8080, steps: [5, 25, 50], analysis });

  const { one, warnings } = synth(app);
  expect(warnings).toBe('');
  expect(one('Canary', 'api').spec).toEqual({
    provider: 'istio',
    targetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'api' },
    service: { port: 8080 },
    metricsServer: 'http://prometheus:9090',
    revertOnDeletion: true,
    analysis: {
      interval: '1m',
      threshold: 3,
      stepWeights: [5, 25, 50],
      metrics: [
        { name: 'request-success-rate', interval: '1m', thresholdRange: { min: 99 } },
        { name: 'request-duration', interval: '1m', thresholdRange: { max: 500 } },
      ],
    },
  });
});

test('under a plain App the target is adapted and the rules run', () => {
  const chart = Testing.chart();
  new Canary(chart, 'canary', { ...ISTIO, target: plus(chart, { replicas: 3 }) });
  const objects = Testing.synth(chart);
  expect(objects.map(({ kind }) => kind).sort()).toEqual(['Canary', 'Deployment', HPA]);
  expect(objects.find(({ kind }) => kind === 'Deployment').spec).not.toHaveProperty('replicas');

  new Canary(chart, 'second', { ...ISTIO, steps: [50, 10], target: workload(chart, 'web') });
  expect(() => Testing.synth(chart)).toThrow(/test\/second, steps\[1\] = 10 \[flagger\/invalid-steps\]/);
});

describe('the selector', () => {
  const specOf = (make) => synth(appWith((chart) => ({ target: make(chart) }))).one('Deployment').spec;

  test('of cdk8s-plus becomes the name, while the pods keep their address', () => {
    const { selector, template } = specOf(plus);
    expect(selector).toEqual({ matchLabels: { app: 'api' } });
    expect(template.metadata.labels).toEqual({ app: 'api', [ADDRESS]: expect.any(String) });
  });

  test('is left as it is when Flagger accepts it', () => {
    const labels = { 'app.kubernetes.io/name': 'orders' };
    const { selector, template } = specOf((chart) => {
      const api = plus(chart, { podMetadata: { labels } });
      api.select(kplus.LabelSelector.of({ labels }));
      return api;
    });
    expect(selector.matchLabels).toEqual({ ...labels, [ADDRESS]: expect.any(String) });
    expect(template.metadata.labels).toEqual(selector.matchLabels);
  });

  test('does not take over a label that the pods use for something else', () => {
    const { selector, template } = specOf((chart) => plus(chart, { podMetadata: { labels: { app: 'shop' } } }));
    expect(selector.matchLabels).toEqual({ name: 'api' });
    expect(template.metadata.labels).toMatchObject({ app: 'shop', name: 'api' });
  });

  test("follows the cluster's own list of labels", () => {
    const app = appWith({}, { cluster: { flagger: { selectorLabels: ['workload'] } } });
    expect(synth(app).one('Deployment').spec.selector.matchLabels).toEqual({ app: 'api', workload: 'api' });
  });

  test('also spreads the pods, so that a canary can stand beside the primary', () => {
    const { podAntiAffinity } = specOf((chart) => plus(chart, { spread: true })).template.spec.affinity;
    const terms = podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution;
    expect(terms.map((term) => term.labelSelector.matchLabels)).toEqual([{ app: 'api' }, { app: 'api' }]);
  });
});

describe('replicas', () => {
  test.each([
    ['cdk8s-plus', (chart) => plus(chart, { replicas: 4 })],
    ['the object of cdk8s-plus', (chart) => ApiObject.of(plus(chart, { replicas: 4 }))],
    ['a plain object', (chart) => workload(chart, 'api', { replicas: 4 })],
  ])('that are set on %s move to an HPA of that size', (_, make) => {
    const { one } = synth(appWith((chart) => ({ target: make(chart) })));
    expect(one('Deployment').spec).not.toHaveProperty('replicas');
    expect(one(HPA, 'api').spec).toMatchObject({ minReplicas: 4, maxReplicas: 4, scaleTargetRef: { name: 'api' } });
    expect(one('Canary').spec.autoscalerRef).toEqual({ apiVersion: 'autoscaling/v2', kind: HPA, name: 'api' });
  });

  test.each([undefined, 0, 1])('of %s need no HPA', (replicas) => {
    const { all, one } = synth(appWith((chart) => ({ target: plus(chart, { replicas }) })));
    expect(one('Deployment').spec).not.toHaveProperty('replicas');
    expect(all(HPA)).toEqual([]);
  });

  test('that a later patch raises are refused, not dropped', () => {
    const { app, chart } = shop();
    const target = workload(chart);
    new Canary(chart, 'canary', { ...ISTIO, target });
    target.addJsonPatch(JsonPatch.add('/spec/replicas', 6));
    expect(faultsOf(app)).toEqual(['flagger/target-changed-late target']);
  });
});

describe('the autoscaler', () => {
  test('can be one of cdk8s-plus', () => {
    const app = appWith((chart) => {
      const target = plus(chart);
      return { target, autoscaler: new kplus.HorizontalPodAutoscaler(chart, 'hpa', { target, maxReplicas: 5 }) };
    });
    const { one, warnings } = synth(app);
    expect(one('Canary').spec.autoscalerRef.name).toBe(one(HPA).metadata.name);
    expect(warnings).toBe('');
  });

  test('has to be named when one aims at the target', () => {
    const app = appWith((chart) => {
      const target = plus(chart);
      new kplus.HorizontalPodAutoscaler(chart, 'hpa', { target, maxReplicas: 5 });
      return { target };
    });
    expect(errorsOf(app)).toMatchObject([{ rule: 'flagger/autoscaler-not-named', path: 'shop/hpa' }]);
  });

  test('is generated from bounds and a CPU target', () => {
    const { spec } = synth(appWith({ autoscaler: { minReplicas: 2, maxReplicas: 8, cpu: 70 } })).one(HPA, 'api');
    expect(spec).toEqual({
      scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'api' },
      minReplicas: 2,
      maxReplicas: 8,
      metrics: [
        { type: 'Resource', resource: { name: 'cpu', target: { type: 'Utilization', averageUtilization: 70 } } },
      ],
    });
  });

  test("is generated from triggers, with the primary's bounds and queries on the Canary", () => {
    const triggers = [
      {
        type: 'prometheus',
        name: 'jobs',
        metadata: { serverAddress: CLUSTER.prometheus, query: 'canary_jobs', threshold: '10' },
      },
    ];
    const primary = { primaryScalerReplicas: { maxReplicas: 20 }, primaryScalerQueries: { jobs: 'jobs' } };
    const { one } = synth(
      appWith({ autoscaler: { triggers, maxReplicas: 2, cooldownPeriod: Duration.minutes(1) }, ...primary }),
    );
    expect(one('ScaledObject', 'api').spec).toMatchObject({ triggers, maxReplicaCount: 2, cooldownPeriod: 60 });
    expect(one('Canary').spec.autoscalerRef).toMatchObject({ kind: 'ScaledObject', name: 'api', ...primary });
  });

  test('that is declared elsewhere is only named', () => {
    const { one, all } = synth(appWith({ autoscaler: { kind: 'ScaledObject', name: 'lag' } }));
    expect(one('Canary').spec.autoscalerRef).toEqual({
      apiVersion: 'keda.sh/v1alpha1',
      kind: 'ScaledObject',
      name: 'lag',
    });
    expect(all('ScaledObject')).toEqual([]);
  });
});

describe('the production pods', () => {
  test('are what a disruption budget and a network policy select', () => {
    const { app, chart } = shop();
    const canary = new Canary(chart, 'canary', {
      ...ISTIO,
      target: plus(chart),
      disruptionBudget: { maxUnavailable: 1 },
    });
    new kplus.NetworkPolicy(chart, 'policy', {
      selector: kplus.Pods.select(chart, 'pods', { labels: canary.primaryLabels }),
    });
    const { one, warnings } = synth(app);
    const matchLabels = { app: 'api-primary' };
    expect(one('PodDisruptionBudget').spec).toEqual({ maxUnavailable: 1, selector: { matchLabels } });
    expect(one('NetworkPolicy').spec.podSelector).toEqual({ matchLabels });
    expect(warnings).toBe('');
  });

  test('of a workload that is declared elsewhere are known only from its labels', () => {
    const props = { target: { kind: 'Deployment', name: 'api' }, disruptionBudget: { minAvailable: '50%' } };
    expect(faultsOf(appWith(props))).toEqual(['props/missing target.matchLabels']);
    const { one } = synth(appWith({ ...props, target: { ...props.target, matchLabels: { name: 'orders' } } }));
    expect(one('PodDisruptionBudget').spec.selector.matchLabels).toEqual({ name: 'orders-primary' });
  });

  test('cannot be missed through a later change of the selector', () => {
    const { app, chart } = shop();
    const target = plus(chart);
    new Canary(chart, 'canary', { ...ISTIO, target, disruptionBudget: { minAvailable: 1 } });
    target.podMetadata.addLabel('app', 'orders');
    expect(faultsOf(app)).toEqual(['flagger/target-changed-late target']);
  });

  test('are not all that exposeViaService reaches, which gets a warning', () => {
    const { app, chart } = shop();
    const target = plus(chart);
    target.exposeViaService();
    new Canary(chart, 'canary', { ...ISTIO, target });
    expect(synth(app).warnings).toContain('flagger/service-bypasses-canary');
  });
});

describe('on Knative', () => {
  const withTraffic = (props) => appWith((chart) => ({ ...KNATIVE, target: knativeService(chart, 'api', props) }));

  test.each([{}, { traffic: [{ percent: 100 }] }, { revision: 'v7', traffic: [{ percent: 100 }] }])(
    'a traffic block that says nothing is left out: %j',
    (props) => {
      const { one } = synth(withTraffic(props));
      expect(one('Service').spec).not.toHaveProperty('traffic');
      expect(Object.keys(one('Canary').spec).sort()).toEqual(['analysis', 'provider', 'targetRef']);
    },
  );

  test('a tag is refused, naming the construct that keeps it', () => {
    expect(errorsOf(withTraffic({ traffic: [{ percent: 100, tag: 'stable' }] }))).toMatchObject([
      {
        rule: 'flagger/knative-traffic-in-git',
        path: 'shop/api',
        prop: 'traffic',
        fix: expect.stringContaining('KnativeRollout'),
      },
    ]);
  });

  test('any other provider is refused', () => {
    expect(faultsOf(appWith((chart) => ({ target: knativeService(chart) })))).toEqual([
      'flagger/knative-provider provider',
    ]);
  });
});

test("a Canary is in its target's namespace, and takes a name of its own", () => {
  const app = appWith((chart) => ({
    name: 'release',
    target: plus(chart, { metadata: { name: 'api', namespace: 'default' } }),
  }));
  expect(synth(app).one('Canary').metadata).toEqual({ name: 'release', namespace: 'default' });
});

test('a DaemonSet of cdk8s-plus gets a selector too', () => {
  const containers = [{ image: 'ghcr.io/acme/agent:1.0.0' }];
  const { one } = synth(appWith((chart) => ({ target: new kplus.DaemonSet(chart, 'agent', { containers }) })));
  expect(one('DaemonSet').spec.selector.matchLabels).toEqual({ app: 'shop-agent' });
  expect(one('Canary').spec).toMatchObject({ targetRef: { kind: 'DaemonSet' }, revertOnDeletion: true });
});

describe('bad props', () => {
  test('are all reported together, those inside metrics and hooks included', () => {
    const analysis = {
      treshold: 3,
      metrics: [
        Metric.latency({ max: 500 } as never),
        Metric.successRate({ min: 99, intervall: 1 } as never),
        'errors',
      ],
      webhooks: [Webhook.smokeTest({ url: 'healthz' })],
    };
    expect(faultsOf(appWith({ port: '80', analysis })).sort()).toEqual([
      'props/invalid analysis.metrics[0].max',
      'props/invalid analysis.metrics[2]',
      'props/invalid analysis.webhooks[0].url',
      'props/invalid port',
      'props/unknown analysis.metrics[1].intervall',
      'props/unknown analysis.treshold',
    ]);
  });

  test.each([undefined, null, 'api', {}, { target: null, analysis: { metrics: [null] } }])(
    'such as %j do not throw before synth',
    (props) => {
      const { app, chart } = shop();
      const canary = new Canary(chart, 'canary', props as never);
      expect([canary.apiObject.name, canary.primaryLabels]).toEqual(['canary', {}]);
      expect(errorsOf(app).length).toBeGreaterThan(0);
    },
  );

  test('such as a construct of the wrong kind give one plain error', () => {
    const app = appWith((chart) => ({ target: new kplus.ConfigMap(chart, 'config') }));
    expect(errorsOf(app)).toMatchObject([{ prop: 'target', fix: expect.stringContaining('Deployment or DaemonSet') }]);
  });

  test.each([
    [{ autoscaler: { maxReplicas: 4, cpuu: 1 } }, 'props/unknown autoscaler.cpuu'],
    [{ autoscaler: { minReplicas: 2 } }, 'props/missing autoscaler.maxReplicas'],
    [{ autoscaler: { triggers: [{ type: 'kafka' }] } }, 'props/missing autoscaler.triggers[0].metadata'],
    [{ autoscaler: { minReplicas: 5, maxReplicas: 4 } }, 'flagger/autoscaler-bounds autoscaler'],
    [{ primaryScalerReplicas: { minReplicas: 2 } }, 'props/unsupported primaryScalerReplicas'],
    [{ autoscaler: 'api', primaryScalerQueries: { a: 'b' } }, 'props/unsupported primaryScalerQueries'],
    [
      { service: { trafficPolicy: { loadBalancer: { consistentHash: {} } } } },
      'props/invalid service.trafficPolicy.loadBalancer.consistentHash',
    ],
    [{ service: { mirror: [{ backendRef: { name: 'audit' } }] } }, 'props/missing service.mirror[0].backendRef.port'],
    [{ service: { gatewayRefs: [{ name: 'gateways/public' }] } }, 'props/invalid service.gatewayRefs[0].name'],
    [{ target: { kind: 'Service', name: 'api' }, autoscaler: 'api' }, 'props/unsupported autoscaler'],
    [{ steps: [10, 120] }, 'props/invalid steps[1]'],
    [{ steps: undefined, iterations: 3, match: [{}] }, 'props/invalid match[0]'],
    [{ service: { delegation: true, hosts: ['a'] } }, 'flagger/delegate-with-hosts service.hosts'],
    [{ service: { appProtocol: 'TCP' }, mirror: true }, 'props/unsupported mirror'],
    [
      { sessionAffinity: { cookieName: 'a', primaryCookieName: 'a' } },
      'flagger/same-cookie sessionAffinity.primaryCookieName',
    ],
  ])('such as %j name the prop', (props, fault) => {
    expect(faultsOf(appWith(props))).toEqual([fault]);
  });
});
