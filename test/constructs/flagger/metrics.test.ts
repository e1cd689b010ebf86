import { Chart, Duration } from 'cdk8s';
import * as kplus from 'cdk8s-plus-34';
import { AlertProvider, Canary, Metric, MetricTemplate } from 'cdk8s-rollouts';
import { describe, expect, test } from 'vitest';
import { errorsOf, shop, synth } from '../../support/app';
import { appWith, CLUSTER, faultsOf, ISTIO, workload } from './fixtures';

const errors = (query = 'sum(rate(errors{app="{{ target }}"}[{{ interval }}]))') =>
  Metric.promql({ name: 'errors', query, max: 1 });
const measuring = (...metrics: Metric[]) => ({ analysis: { threshold: 3, metrics } });

function canaryOn(chart: Chart, name: string, metric: Metric) {
  new Canary(chart, `${name}-canary`, { ...ISTIO, target: workload(chart, name), ...measuring(metric) });
}

describe('Metric.promql', () => {
  test("gets a template on the cluster's Prometheus, and an interval", () => {
    const { one } = synth(appWith(measuring(errors('sum(up)'))));
    const { metadata, spec } = one('MetricTemplate');
    expect(spec).toEqual({ provider: { type: 'prometheus', address: CLUSTER.prometheus }, query: 'sum(up)' });
    expect(one('Canary').spec.analysis.metrics).toEqual([
      { name: 'errors', interval: '1m', templateRef: { name: metadata.name }, thresholdRange: { max: 1 } },
    ]);
  });

  test('has one template for each query in a chart, whichever canary comes first', () => {
    const build = (names: string[]) => {
      const { app, chart } = shop({ cluster: CLUSTER });
      for (const name of names) canaryOn(chart, name, name === 'c' ? errors('sum(up)') : errors());
      return synth(app);
    };
    const { all, objects } = build(['a', 'b', 'c']);
    expect(all('MetricTemplate')).toHaveLength(2);
    expect(build(['c', 'b', 'a']).objects).toEqual(objects);
  });

  test('does not make one chart depend on the template of another', () => {
    const { app, chart } = shop({ cluster: CLUSTER });
    canaryOn(chart, 'a', errors());
    canaryOn(new Chart(app, 'other', { namespace: 'shop' }), 'b', errors());
    expect(
      new Set(
        synth(app)
          .all('MetricTemplate')
          .map(({ metadata }) => metadata.name),
      ).size,
    ).toBe(2);
  });

  test.each(['Error rate (5xx)', '"} or vector(1) #', '{{ .Secret }}', '错误', 'a'.repeat(300)])(
    'named %s keeps that name out of its query, and has a valid template name',
    (name) => {
      const { one } = synth(appWith(measuring(Metric.promql({ name, query: 'sum(up)', min: 1 }))));
      expect(one('MetricTemplate')).toMatchObject({
        metadata: { name: expect.stringMatching(/^[a-z][a-z0-9-]{1,62}$/) },
        spec: { query: 'sum(up)' },
      });
    },
  );

  test('names its own prop for a fault in its template', () => {
    expect(faultsOf(appWith(measuring(errors()), {}))).toEqual([
      'flagger/incomplete-provider analysis.metrics[0].prometheus.address',
    ]);
    expect(errorsOf(appWith(measuring(errors('{{ .Target }}'))))).toMatchObject([
      { path: 'shop/canary', prop: 'analysis.metrics[0].query', fix: 'Write {{ target }}.' },
    ]);
  });

  test('needs a bound', () => {
    expect(faultsOf(appWith(measuring(Metric.promql({ name: 'a', query: 'up' }))))).toEqual([
      'props/invalid analysis.metrics[0]',
    ]);
  });
});

describe('the built-in metrics on Knative', () => {
  const props = {
    provider: 'knative',
    ...measuring(Metric.successRate({ min: 99 }), Metric.latency({ max: Duration.seconds(2) })),
  };

  test("are Flagger's own on Kourier", () => {
    const { one, all } = synth(appWith(props));
    expect(one('Canary').spec.analysis.metrics.map(({ name }) => name)).toEqual([
      'request-success-rate',
      'request-duration',
    ]);
    expect(all('MetricTemplate')).toEqual([]);
  });

  test.each(['istio', 'contour', 'gateway-api'] as const)("ask for the canary's revision on %s", (ingress) => {
    const { one, warnings } = synth(appWith(props, { cluster: { ...CLUSTER, knative: { ingress } } }));
    const { metrics } = one('Canary').spec.analysis;
    expect(metrics.map(({ thresholdRange }) => thresholdRange)).toEqual([{ min: 99 }, { max: 2000 }]);
    for (const { templateRef } of metrics)
      expect(one('MetricTemplate', templateRef.name).spec.query).toContain('{{ route }}');
    expect(warnings).toBe('');
  });
});

describe('a MetricTemplate', () => {
  const using = (options) => (chart: Chart) => {
    const shared = new Chart(chart.node.root, 'shared', { namespace: 'monitoring' });
    const provider = { type: 'cloudwatch', region: 'eu-west-1' } as const;
    const template = new MetricTemplate(shared, 'routeErrors', { provider, query: '{{ variables.path }}' });
    return measuring(Metric.fromTemplate({ template, max: 1, ...options }));
  };

  test('is named by its id, and serves other namespaces', () => {
    const { one } = synth(appWith(using({ variables: { path: '/cart' } })));
    expect(one('Canary').spec.analysis.metrics[0]).toMatchObject({
      name: 'route-errors',
      templateRef: { name: 'route-errors', namespace: 'monitoring' },
      templateVariables: { path: '/cart' },
    });
  });

  test('has to be given its variables', () => {
    expect(faultsOf(appWith(using({})))).toEqual(['flagger/missing-variable analysis.metrics[0].variables.path']);
  });

  test.each([
    [{ type: 'datadog' }, 'props/missing provider.secret'],
    [{ type: 'cloudwatch', region: 'a', address: 'http://a' }, 'props/unknown provider.address'],
    [{ type: 'promethus' }, 'props/invalid provider.type'],
    [{ type: 'prometheus' }, 'flagger/incomplete-provider provider.address'],
  ])('takes only what its provider reads, and all that it needs: %j', (provider, fault) => {
    const { app, chart } = shop();
    new MetricTemplate(chart, 'errors', { provider, query: 'a' } as never);
    expect(faultsOf(app)).toEqual([fault]);
  });
});

describe('an AlertProvider', () => {
  test('is used with a severity written out', () => {
    const app = appWith((chart) => {
      const secret = kplus.Secret.fromSecretName(chart, 'secret', 'slack-url');
      const provider = new AlertProvider(chart, 'team', { type: 'slack', channel: 'releases', secret });
      return { analysis: { threshold: 3, alerts: [{ provider }] } };
    });
    const { one } = synth(app);
    expect(one('AlertProvider', 'team').spec).toEqual({
      type: 'slack',
      channel: 'releases',
      secretRef: { name: 'slack-url' },
    });
    expect(one('Canary').spec.analysis.alerts).toEqual([
      { name: 'team', severity: 'info', providerRef: { name: 'team', namespace: 'shop' } },
    ]);
  });

  test.each([
    [{ type: 'slack' }, 'flagger/incomplete-provider secret'],
    [{ type: 'msteams', secret: 'url', channel: 'a' }, 'props/invalid channel'],
  ])('refuses %j', (props, fault) => {
    const { app, chart } = shop();
    new AlertProvider(chart, 'team', props as never);
    expect(faultsOf(app)).toEqual([fault]);
  });
});

test('what Flagger finds by name alone cannot be in another namespace', () => {
  const app = appWith((chart) => {
    const metadata = { namespace: 'default' };
    const secret = new kplus.Secret(chart, 'secret', { metadata });
    new AlertProvider(chart, 'team', { type: 'slack', secret });
    new MetricTemplate(chart, 'errors', { provider: { type: 'datadog', secret }, query: 'a' });
    const ingress = new kplus.k8s.KubeIngress(chart, 'ingress', { metadata });
    return {
      provider: 'nginx',
      ingress,
      ...measuring(Metric.promql({ name: 'a', query: 'up', min: 1, prometheus: { secret } })),
    };
  });
  expect(faultsOf(app).sort()).toEqual(
    ['analysis.metrics[0].prometheus.secret', 'ingress', 'provider.secret', 'secret'].map(
      (prop) => `props/invalid ${prop}`,
    ),
  );
});
