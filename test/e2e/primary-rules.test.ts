import { expect } from 'vitest';
import { deployment } from '../cluster/harness/manifests';
import { rulesIn } from '../support/rules';
import { CANARY, DEPLOYMENT, eventually, image, kube, ref, scenario, startRepository } from './harness';

// Each scenario gives Flagger what a rule reports about the primary, and sees the harm that the rule foretells.

const HPA = 'autoscaling/v2/HorizontalPodAutoscaler';
const SCALED_OBJECT = 'keda.sh/v1alpha1/ScaledObject';
const SOON = { timeout: 180_000, interval: 1000 };
const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };

async function start(context) {
  const { namespace, get } = await startRepository(context);
  return {
    get,
    object: (type: string, spec: object, annotations = {}) => ({
      ...ref(type, 'web', namespace),
      metadata: { name: 'web', namespace, annotations },
      spec,
    }),
    target({
      labels = { app: 'web' } as object,
      ports = [{ containerPort: 80 }] as object[],
      pod = {},
      spec = {},
    } = {}) {
      const template = {
        metadata: { labels },
        spec: { containers: [{ name: 'main', image: image('1'), ports }], ...pod },
      };
      return deployment('web', namespace, image('1'), { selector: { matchLabels: labels }, template, ...spec });
    },
    canary: (spec = {}) => ({
      ...ref(CANARY, 'web', namespace),
      spec: {
        provider: 'kubernetes',
        targetRef: scaleTargetRef,
        service: { port: 80 },
        analysis: { interval: '10s', threshold: 2, iterations: 1 },
        ...spec,
      },
    }),
    /** Applies the objects, and gives the rules that report them. */
    async apply(...objects) {
      for (const object of objects) await kube.apply(object);
      return rulesIn(objects);
    },
    initialized: () => eventually(async () => (await get(CANARY, 'web')).status?.phase === 'Initialized', SOON),
    warns: (pattern: RegExp) =>
      eventually(
        async () => (await kube.list('v1/Event', { namespace })).some(({ message }) => pattern.test(`${message}`)),
        SOON,
      ),
  };
}

for (const [what, port, refusal] of [
  ['name', { name: 'http', containerPort: 9000 }, /ports\[1\]\.name: Duplicate value/],
  ['number', { name: 'admin', containerPort: 80 }, /ports\[1\]: Duplicate value/],
] as const) {
  scenario(
    `a discovered port with the ${what} of the Canary's own has its Services refused`,
    ['flagger'],
    async (context) => {
      const { apply, target, canary, warns } = await start(context);
      const service = { port: 80, targetPort: 8080, portDiscovery: true };
      const rules = await apply(target({ ports: [{ containerPort: 8080 }, port] }), canary({ service }));

      await warns(refusal);
      expect(rules).toContain('flagger/discovered-port-clash');
    },
  );
}

scenario(
  'the primary gets Recreate and a spread that misses its pods, and the Service loses a port',
  ['flagger'],
  async (context) => {
    const { apply, target, canary, object, initialized, get } = await start(context);
    const NAME = 'app.kubernetes.io/name';
    const spread = {
      maxSkew: 1,
      topologyKey: 'zone',
      whenUnsatisfiable: 'ScheduleAnyway',
      labelSelector: { matchLabels: { [NAME]: 'web' } },
    };
    const rules = await apply(
      target({
        labels: { app: 'web', [NAME]: 'web' },
        pod: { topologySpreadConstraints: [spread] },
        spec: { strategy: { type: 'Recreate' } },
      }),
      object('v1/Service', {
        selector: { app: 'web' },
        ports: [
          { name: 'http', port: 80 },
          { name: 'grpc', port: 9400 },
        ],
      }),
      canary(),
    );
    await initialized();

    const { strategy, template } = (await get(DEPLOYMENT, 'web-primary')).spec;
    expect(strategy.type).toBe('Recreate');
    expect(template.metadata.labels[NAME]).toBe('web');
    expect(template.spec.topologySpreadConstraints[0].labelSelector.matchLabels[NAME]).toBe('web-primary');
    expect((await get('v1/Service', 'web')).spec.ports).toMatchObject([{ port: 80 }]);
    expect(rules).toEqual(
      expect.arrayContaining(['flagger/recreate-strategy', 'flagger/primary-not-spread', 'flagger/dropped-port']),
    );
  },
);

scenario(
  "the primary's HPA lacks the query, and stays when KEDA's copy arrives with a spoilt one",
  ['flagger'],
  async (context) => {
    const { apply, target, canary, object, initialized, get } = await start(context);
    const scaled = (apiVersion, kind) => canary({ autoscalerRef: { apiVersion, kind, name: 'web' } });
    const hpa = object(HPA, { scaleTargetRef, maxReplicas: 2 }, { 'metric-config.object.rps.prometheus/query': 'up' });
    expect(await apply(target(), hpa, scaled('autoscaling/v2', 'HorizontalPodAutoscaler'))).toContain(
      'flagger/hpa-metric-not-copied',
    );
    await initialized();
    expect((await get(HPA, 'web-primary')).metadata.annotations).toBeUndefined();

    const triggers = [{ type: 'prometheus', metadata: { query: 'jobs{namespace="web"}' } }];
    const fallback = { failureThreshold: 1, replicas: 1, behavior: 'currentReplicas' };
    const rules = await apply(
      object(SCALED_OBJECT, { scaleTargetRef, triggers, fallback }),
      scaled('keda.sh/v1alpha1', 'ScaledObject'),
    );

    await eventually(async () => {
      const { spec } = await get(SCALED_OBJECT, 'web-primary');
      expect(spec).toMatchObject({
        triggers: [{ metadata: { query: 'jobs{namespace="web-primary"}' } }],
        fallback: { behavior: 'static' },
      });
    }, SOON);
    expect((await get(HPA, 'web-primary')).spec.scaleTargetRef.name).toBe('web-primary');
    expect(rules).toEqual(expect.arrayContaining(['flagger/primary-scaler-query', 'flagger/scaled-object-field']));
  },
);

scenario(
  'a target that is re-created with another label takes the traffic from its primary',
  ['flagger'],
  async (context) => {
    const { apply, target, canary, initialized, get } = await start(context);
    await apply(target(), canary());
    await initialized();

    await kube.delete(target());
    await eventually(() => apply(target({ labels: { app: 'shop' } })), SOON);

    await eventually(async () => (await get('v1/Service', 'web')).spec.selector.app === 'shop-primary', SOON);
    expect((await get(DEPLOYMENT, 'web-primary')).spec.template.metadata.labels.app).toBe('web-primary');
  },
);
