import { expect, test } from 'vitest';
import { latencyQuery, metricsSourceOf, successRateQuery } from '../../../lib/systems/knative/queries';

const scope = { namespace: 'shop', revision: 'web-00002', window: '1m' };

test.each([
  [undefined, 'kourier'],
  [{ version: '1.18' }, 'kourier'],
  [{ ingress: 'contour' }, 'contour'],
  [{ ingress: 'istio', metrics: 'ingress' }, 'istio'],
  [{ ingress: 'gateway-api' }, 'queue-proxy-otel'],
  [{ ingress: 'istio', metrics: 'queue-proxy', version: '1.18.2' }, 'queue-proxy-opencensus'],
  [{ metrics: 'queue-proxy', version: '1.9' }, 'queue-proxy-opencensus'],
  [{ metrics: 'queue-proxy', version: '1.19' }, 'queue-proxy-otel'],
] as const)('the cluster %j is measured by %s', (cluster, source) => {
  expect(metricsSourceOf(cluster)).toBe(source);
});

test.each(['kourier', 'contour', 'istio', 'queue-proxy-opencensus', 'queue-proxy-otel'] as const)(
  '%s: filling in the placeholders gives the query for those names',
  (source) => {
    const open = { ...scope, revision: { placeholder: '{{ route }}' }, window: { placeholder: '{{ interval }}' } };
    const fill = (query: string) =>
      query.replaceAll('{{ route }}', scope.revision).replaceAll('{{ interval }}', scope.window);

    expect(fill(successRateQuery(source, open))).toBe(successRateQuery(source, scope));
    expect(fill(latencyQuery(source, open, 0.5))).toBe(latencyQuery(source, scope, 0.5));
  },
);

test('a quantile is written without rounding noise, and a percentile in its place is refused', () => {
  expect(latencyQuery('kourier', scope, 99.9 / 100)).toMatch(/^histogram_quantile\(0\.999,/);
  expect(() => latencyQuery('kourier', scope, 99)).toThrow(/not a quantile/);
});
