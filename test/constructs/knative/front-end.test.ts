import { ApiObject, Testing } from 'cdk8s';
import { type KnativeCluster, KnativeDomainMapping, KnativeFrontEnd, KnativeService } from 'cdk8s-rollouts';
import { describe, expect, test } from 'vitest';
import { errorsOf, shop, synth } from '../../support/app';

const container = { image: 'ghcr.io/acme/web:1' };
const istio = { provider: 'istio', gateways: ['istio-system/public'] };
const gatewayApi = { provider: 'gatewayapi:v1', gatewayRefs: [{ name: 'public' }] };

function web(knative: KnativeCluster = { ingress: 'kourier' }) {
  const { app, chart } = shop({ cluster: { knative } });
  const target = new KnativeService(chart, 'web', { container, traffic: [{ percent: 100, tag: 'beta' }] });
  return { app, chart, target };
}

function frontEnd(props: object, knative?: KnativeCluster) {
  const { app, chart, target } = web(knative);
  const match = [{ tag: 'beta', headers: { 'X-Beta': { exact: 'yes' } } }];
  new KnativeFrontEnd(chart, 'ab', { target, hosts: ['shop.example.com'], match, ...props } as never);
  return app;
}

test("a VirtualService rewrites Host to the tag's address, and for all other requests to the service's", () => {
  const { one, warnings } = synth(frontEnd(istio, {}));

  const route = [
    { destination: { host: 'knative-local-gateway.istio-system.svc.cluster.local', port: { number: 80 } } },
  ];
  expect(one('VirtualService').spec).toEqual({
    hosts: ['shop.example.com'],
    gateways: ['istio-system/public'],
    http: [
      {
        match: [{ headers: { 'x-beta': { exact: 'yes' } } }],
        rewrite: { authority: 'beta-web.shop.svc.cluster.local' },
        route,
      },
      { rewrite: { authority: 'web.shop.svc.cluster.local' }, route },
    ],
  });
  expect(warnings).toBe('');
});

test("an HTTPRoute does the same, with a grant for that one Service in the gateway's namespace", () => {
  const { one } = synth(frontEnd(gatewayApi));

  const to = (hostname: string) => ({
    filters: [{ type: 'URLRewrite', urlRewrite: { hostname } }],
    backendRefs: [{ name: 'kourier-internal', namespace: 'kourier-system', port: 80 }],
  });
  expect(one('HTTPRoute').spec.rules).toEqual([
    {
      matches: [{ headers: [{ name: 'x-beta', type: 'Exact', value: 'yes' }] }],
      ...to('beta-web.shop.svc.cluster.local'),
    },
    to('web.shop.svc.cluster.local'),
  ]);
  expect(one('ReferenceGrant')).toMatchObject({
    metadata: { name: 'shop.ab', namespace: 'kourier-system' },
    spec: {
      from: [{ kind: 'HTTPRoute', namespace: 'shop' }],
      to: [{ group: '', kind: 'Service', name: 'kourier-internal' }],
    },
  });
});

test.each([{ referenceGrant: false }, { localGateway: { name: 'gateway', namespace: 'shop' } }])(
  'there is no grant with %j',
  (props) => {
    expect(synth(frontEnd({ ...gatewayApi, ...props })).all('ReferenceGrant')).toEqual([]);
  },
);

test.each([
  ['a.b=1+1', true],
  ['x=1; a.b=1+1; y=2', true],
  ['x=1;a.b=1+1', true],
  ['xa.b=1+1', false],
  ['a.b=1+12', false],
  ['aXb=11', false],
  ['x=a.b=1+1', false],
])('the cookie a.b=1+1 in the header %j: %s', (header, matches) => {
  const { one } = synth(frontEnd({ ...istio, match: [{ tag: 'beta', cookie: { name: 'a.b', value: '1+1' } }] }));

  expect(new RegExp(one('VirtualService').spec.http[0].match[0].headers.cookie.regex).test(header)).toBe(matches);
});

test('an HTTPRoute has no prefix match for headers, so a prefix becomes an expression that takes it literally', () => {
  const { one } = synth(frontEnd({ ...gatewayApi, match: [{ tag: 'beta', headers: { v: { prefix: '9.' } } }] }));

  expect(one('HTTPRoute').spec.rules[0].matches[0].headers).toEqual([
    { name: 'v', type: 'RegularExpression', value: '^9\\..*' },
  ]);
});

test('Istio gets the matches in the order in which Gateway API would try them', () => {
  const one = { exact: '1' };
  const match = [{ a: one }, { b: one, c: one }, { d: one }].map((headers) => ({ tag: 'beta', headers }));

  const { http } = synth(frontEnd({ ...istio, match })).one('VirtualService').spec;

  expect(http.map((rule) => Object.keys(rule.match?.[0].headers ?? {}).join(''))).toEqual(['bc', 'a', 'd', '']);
});

test("selecting by header keeps the service's host, and needs the cluster's flag", () => {
  const { one } = synth(
    frontEnd({ ...istio, selectBy: 'header' }, { features: { 'tag-header-based-routing': 'enabled' } }),
  );

  expect(one('VirtualService').spec.http[0]).toMatchObject({
    rewrite: { authority: 'web.shop.svc.cluster.local' },
    headers: { request: { set: { 'Knative-Serving-Tag': 'beta' } } },
  });
  for (const provider of [istio, gatewayApi]) {
    expect(errorsOf(frontEnd({ ...provider, selectBy: 'header' }, { ingress: 'istio', features: {} }))).toMatchObject([
      { rule: 'knative/tag-header-off', prop: 'selectBy' },
    ]);
  }
});

test('a tag that the Service gets at run time can be used, under a plain App and on a raw object too', () => {
  const chart = Testing.chart();
  const spec = { template: { spec: { containers: [container] } } };
  const target = new ApiObject(chart, 'web', {
    apiVersion: 'serving.knative.dev/v1',
    kind: 'Service',
    metadata: { name: 'web' },
    spec,
  });
  const match = [{ tag: 'candidate', headers: { a: { exact: 'b' } } }];
  new KnativeFrontEnd(chart, 'ab', { target, provider: 'istio', gateways: ['mesh'], hosts: ['a.example.com'], match });
  target.metadata.addAnnotation('cdk8s-rollouts/tags', 'stable,candidate');

  expect(Testing.synth(chart)[1].spec.http[0].rewrite.authority).toBe('candidate-web.default.svc.cluster.local');
});

const matching = (one: object) => ({ ...istio, match: [{ tag: 'beta', ...one }] });

test.each([
  ['an unknown tag', matching({ tag: 'alpha', headers: { a: { exact: 'b' } } }), 'match[0].tag'],
  ['a match with no condition', matching({}), 'match[0]'],
  [
    'one header twice',
    matching({ headers: { Cookie: { exact: 'a' } }, cookie: { name: 'a', value: 'b' } }),
    'match[0]',
  ],
  ['a look-ahead', matching({ headers: { a: { regex: '(?!x).*' } } }), 'match[0].headers.a.regex'],
  ['an open bracket', matching({ headers: { a: { regex: '(x' } } }), 'match[0].headers.a.regex'],
  ['a line break', matching({ headers: { a: { exact: 'b\nc' } } }), 'match[0].headers.a.exact'],
  ['a URL as a host', { ...istio, hosts: ['https://a.example.com'] }, 'hosts[0]'],
  ["the other provider's prop", { ...istio, referenceGrant: true }, 'referenceGrant'],
  ['an unknown provider', { provider: 'nginx' }, 'provider'],
  ['a name as the target', { ...istio, target: 'web' }, 'target'],
  ['an unknown gateway', gatewayApi, 'localGateway'],
])('%s is refused', (_, props, prop) => {
  expect(errorsOf(frontEnd(props, {}))).toMatchObject([{ path: 'shop/ab', prop }]);
});

test.each(['(?i)firefox.*', '(?P<v>\\d+)\\.[(?=]', '\\Q(?!\\E', '[[:alpha:]]+'])(
  'the RE2 expression %s is taken',
  (regex) => {
    expect(errorsOf(frontEnd(matching({ headers: { a: { regex } } })))).toEqual([]);
  },
);

describe('KnativeDomainMapping', () => {
  function mapping(props: object = {}) {
    const { app, chart, target } = web();
    new KnativeDomainMapping(chart, 'host', { host: 'shop.example.com', target, ...props });
    return app;
  }

  test('it is named by the host, which it claims for its namespace', () => {
    const { one } = synth(mapping({ tlsSecret: 'tls' }));

    expect(one('DomainMapping', 'shop.example.com').spec).toEqual({
      ref: { apiVersion: 'serving.knative.dev/v1', kind: 'Service', name: 'web' },
      tls: { secretName: 'tls' },
    });
    expect(one('ClusterDomainClaim').metadata).toEqual({ name: 'shop.example.com' });
    expect(one('ClusterDomainClaim').spec).toEqual({ namespace: 'shop' });
  });

  test("a tag is reached through the tag's core Service", () => {
    const { one, all } = synth(mapping({ tag: 'beta', claim: false }));

    expect(one('DomainMapping').spec.ref).toEqual({ apiVersion: 'v1', kind: 'Service', name: 'beta-web' });
    expect(all('ClusterDomainClaim')).toEqual([]);
  });

  test.each([
    [{ tag: 'alpha' }, 'tag'],
    [{ host: 'shop' }, 'host'],
    [{ target: undefined }, 'target'],
  ])('%j is refused', (props, prop) => {
    expect(errorsOf(mapping(props))).toMatchObject([{ path: 'shop/host', prop }]);
  });
});
