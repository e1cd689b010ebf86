/** What each of Flagger's providers can do, written out apart from the table that the product uses. */

const ingress = { ingress: 'api' };
const gateway = { service: { gatewayRefs: [{ name: 'public' }] } };

const STRATEGIES = {
  weighted: { steps: [10, 50] },
  'A/B': { iterations: 5, match: [{ headers: { 'x-user': { exact: 'staff' } } }] },
  'blue/green': { iterations: 5 },
  'mirror, then weights': { steps: { stepWeight: 10, maxWeight: 50 }, mirror: true },
  'mirror throughout': { iterations: 5, mirror: true },
  'mirror a part': { iterations: 5, mirror: true, mirrorWeight: 20 },
  'session affinity': { steps: [10, 50], sessionAffinity: { cookieName: 'canary' } },
};

/** Each provider, a `y` or a `-` for each strategy above, and the references that it needs. */
const PROVIDERS: [string, string, object?][] = [
  ['istio', 'yyyyyyy'],
  ['gatewayapi:v1', 'yyy-y-y', gateway],
  ['gatewayapi:v1beta1', 'yyy-y-y', gateway],
  ['nginx', 'yyy----', ingress],
  ['contour', 'yyy----'],
  ['gloo', 'yyy----'],
  ['appmesh', 'yyy----', { service: { meshName: 'global' } }],
  ['appmesh:v1beta2', 'yyy----'],
  ['skipper', 'y-y----', ingress],
  ['traefik', 'y-y----'],
  ['apisix', 'y-y----', { route: 'api' }],
  ['linkerd', 'y-y----'],
  ['osm', 'y-y----'],
  ['smi:v1alpha1', 'y-y----'],
  ['smi:v1alpha2', 'y-y----'],
  ['smi:v1alpha3', 'y-y----'],
  ['kuma', 'y-y----'],
  ['kubernetes', '--y----'],
  ['knative', 'y------'],
];

/** Props without `target` and `analysis`, as plain data, so that they can be written out for the compiler. */
export interface Cell {
  readonly title: string;
  readonly works: boolean;
  readonly props: { readonly provider: string } & Record<string, unknown>;
}

function cell(provider: string, title: string, works: boolean, props: object): Cell {
  const needs = PROVIDERS.find(([name]) => name === provider)?.[2];
  const port = provider === 'knative' ? {} : { port: 8080 };
  return { title: `${provider}: ${title}`, works, props: { provider, ...port, ...needs, ...props } };
}

export const STRATEGY_CELLS = PROVIDERS.flatMap(([provider, row]) =>
  Object.entries(STRATEGIES).map(([title, props], column) => cell(provider, title, row[column] === 'y', props)),
);

const { weighted, 'A/B': ab, 'blue/green': blueGreen } = STRATEGIES;
const header = (test: object) => ({ iterations: 5, match: [{ headers: { 'x-user': test } }] });
const GATEWAYS = ['gatewayapi:v1', 'gatewayapi:v1beta1'];
const APP_MESH = ['appmesh', 'appmesh:v1beta2'];
const SMI = ['linkerd', 'osm', 'smi:v1alpha1', 'smi:v1alpha2', 'smi:v1alpha3'];

/** Each option of the route, and the providers that read it. */
const ROUTING: [object, string[]][] = [
  [{ hosts: ['shop.example.com'] }, ['istio', ...GATEWAYS, ...APP_MESH, ...SMI]],
  [{ gateways: ['mesh'] }, ['istio', ...SMI]],
  [{ gatewayRefs: [{ name: 'public' }] }, GATEWAYS],
  [{ delegation: true }, ['istio']],
  [{ match: [{ uri: { prefix: '/api' } }] }, ['istio', 'contour', ...GATEWAYS, ...APP_MESH]],
  [{ match: [{ uri: { exact: '/api' } }] }, ['istio', ...GATEWAYS]],
  [{ match: [{ authority: { exact: 'a' } }] }, ['istio']],
  [{ rewrite: { uri: '/' } }, ['istio', ...GATEWAYS]],
  [{ rewrite: { uri: '/', type: 'ReplaceFullPath' } }, GATEWAYS],
  [{ retries: { attempts: 2 } }, ['istio', 'contour', ...APP_MESH]],
  [{ headers: { request: { set: { a: 'b' } } } }, ['istio', ...GATEWAYS]],
  [{ corsPolicy: { allowOrigin: ['https://a'] } }, ['istio', 'gatewayapi:v1']],
  [{ corsPolicy: { allowOrigins: [{ prefix: 'https://' }] } }, ['istio']],
  [{ trafficPolicy: { tls: { mode: 'ISTIO_MUTUAL' } } }, ['istio']],
  [{ mirror: [{ backendRef: { name: 'audit', port: 80 } }] }, GATEWAYS],
  [{ meshName: 'global' }, ['appmesh']],
  [{ backends: ['db'] }, APP_MESH],
];

const CONDITIONS: [object, string[]][] = [
  [header({ regex: 'a.*' }), ['istio', 'nginx', 'gloo', ...GATEWAYS, ...APP_MESH]],
  [header({ prefix: 'a' }), ['istio', ...APP_MESH]],
  [header({ suffix: 'a' }), APP_MESH],
  [header({ exact: 'a', regex: 'a' }), []],
  [{ iterations: 5, match: [{ queryParams: { beta: { exact: '1' } } }] }, ['istio', ...GATEWAYS]],
  [{ iterations: 5, match: [{ sourceLabels: { app: 'web' } }] }, ['istio']],
  [
    { iterations: 5, match: [...ab.match, { headers: { cookie: { exact: 'beta' } } }] },
    ['istio', 'nginx', ...GATEWAYS],
  ],
  [{ ...weighted, match: ab.match }, []],
  [{ ...weighted, ...blueGreen }, []],
  [{ ...ab, mirror: true }, []],
  [{ ...blueGreen, sessionAffinity: { cookieName: 'a' } }, []],
  [{ ...blueGreen, stepWeightPromotion: 10 }, []],
  [{}, []],
];

const REFERENCES: [object, string[]][] = [
  [ingress, ['nginx', 'skipper']],
  [{ route: 'api' }, ['apisix']],
  [{ upstream: 'api' }, ['gloo']],
];

const NOT_ON_KNATIVE = {
  port: 80,
  autoscaler: 'api',
  skipAnalysis: true,
  revertOnDeletion: true,
  stepWeightPromotion: 50,
};

export const OPTION_CELLS = [
  ...PROVIDERS.flatMap(([provider, , needs]) => {
    const strategy = provider === 'kubernetes' ? blueGreen : weighted;
    const each = (rows: [object, string[]][], propsOf: (given: object) => object) =>
      rows.map(([given, who]) => cell(provider, JSON.stringify(given), who.includes(provider), propsOf(given)));
    const without = Object.keys(needs ?? {}).map((key) =>
      cell(provider, `no ${key}`, false, { ...strategy, [key]: undefined }),
    );
    return [
      ...each(ROUTING, (given) => ({ ...strategy, service: { ...Reflect.get(needs ?? {}, 'service'), ...given } })),
      ...each(CONDITIONS, (given) => given),
      ...each(REFERENCES, (given) => ({ ...strategy, ...given })),
      ...without,
    ];
  }),
  ...Object.entries(NOT_ON_KNATIVE).map(([key, value]) => cell('knative', key, false, { ...weighted, [key]: value })),
  cell('istio', 'no port', false, { ...weighted, port: undefined }),
];

export const CELLS = [...STRATEGY_CELLS, ...OPTION_CELLS];
