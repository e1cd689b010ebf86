import { Chart } from 'cdk8s';
import {
  KnativeDomainMapping,
  KnativeFrontEnd,
  KnativeRollout,
  KnativeRoute,
  KnativeService,
  Metric,
  ReleaseJob,
  ReplicaRollout,
  Task,
  Upgrade,
  WorkerRollout,
  waive,
} from 'cdk8s-rollouts';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { withVariables } from '../../../lib/protocol/variables';
import { errorsOf, shop, synth } from '../../support/app';
import { add } from '../../support/objects';

const FROM = { kind: 'ConfigMap', name: 'cluster' } as const;
const OPT_OUT = 'kustomize.toolkit.fluxcd.io/substitute';
const FORCE = 'kustomize.toolkit.fluxcd.io/force';
const cluster = { prometheus: 'http://${PROMETHEUS}:9090' };
const substituting = (props = {}) => shop({ cluster, flux: { postBuild: { substituteFrom: [FROM] } }, ...props });
const analysis = (query = 'vector(0)') => ({
  threshold: 1,
  metrics: [Metric.promql({ name: 'errors', query, max: 0 })],
});

function workload(chart, container = {}, { name = 'web', kind = 'Deployment', replicas = 4, metadata = {} } = {}) {
  const labels = { app: 'web' };
  const template = { metadata: { labels }, spec: { containers: [{ name: 'main', image: 'app:1', ...container }] } };
  const spec = { replicas, selector: { matchLabels: labels }, template };
  return add(chart, `apps/v1/${kind}`, name, { id: 'web', metadata, spec });
}

function worker(chart, container = {}, options = {}, query = undefined) {
  const target = workload(chart, container, options);
  new WorkerRollout(chart, 'rollout', { target, steps: [{ pods: 2 }], analysis: analysis(query) });
}

const planFileOf = (app) =>
  synth(app)
    .all('ConfigMap')
    .find(({ data }) => data?.['plan.json']);

/** The plan as the runner reads it, once each key of its ConfigMap has been substituted. */
function planOf(app, values) {
  const { data } = planFileOf(app);
  const read = (key) => data[key].replace(/\$\$|\$\{(\w+)\}/g, (_, name) => (name ? (values[name] ?? name) : '$'));
  return withVariables(JSON.parse(read('plan.json')), read);
}

const canaryOf = (plan) => plan.rollouts[0].workload.canary.spec.template.spec.containers[0];

describe('postBuild', () => {
  test("the gate and the release get the app's and the chart's together, and the verdict gets none", () => {
    const { app, chart } = shop({ flux: { postBuild: { substitute: { B: '1', A: '1' }, substituteFrom: [FROM] } } });
    const secret = { kind: 'Secret', name: 'shop', optional: true } as const;
    app.configure(chart, { postBuild: { substitute: { B: '2' } } });
    app.configure(chart, { postBuild: { substituteFrom: [secret] } });
    app.configure(new Chart(app, 'settings'), { postBuild: false });
    new ReleaseJob(chart, 'migrate', { container: { image: 'app:1' } });

    const expected = { substitute: { A: '1', B: '2' }, substituteFrom: [FROM, secret] };
    const found = synth(app)
      .all('Kustomization')
      .flatMap(({ metadata, spec }) => (spec.postBuild ? [[metadata.name, spec.postBuild]] : []));
    expect(Object.fromEntries(found)).toEqual({ shop: expected, 'shop-gate': expected });
  });

  test('it changes only the Kustomizations of a chart that has no variable', () => {
    const [plain, substituted] = [{}, { postBuild: { substituteFrom: [FROM] } }].map((flux) => {
      const { app, chart } = shop({ flux, cluster: { prometheus: 'http://prometheus' } });
      worker(chart);
      new ReleaseJob(chart, 'migrate', { container: { image: 'app:1', args: ['$HOME', '$(PORT)'] } });
      return synth(app).objects.filter(({ kind }) => kind !== 'Kustomization');
    });
    expect(substituted).toEqual(plain);
  });

  test('a Job with a variable is substituted and can be replaced, unless it opts out; the script never is', () => {
    const { app, chart } = substituting({ runner: { image: '${REGISTRY}/node:24' } });
    new ReleaseJob(chart, 'migrate', { container: { image: '${REGISTRY}/app:1' } });
    const pre = Task.job({ image: 'app:1', command: ['sh', '-c', 'echo ${list[@]}'], substitute: false });
    new Upgrade(chart, 'data', { to: '1', onInstall: 'run', versions: [{ version: '1', pre }] });

    const { all } = synth(app);
    const policies = all('Job').map(({ metadata: { name, annotations } }) => [
      name.split('-')[0],
      annotations[OPT_OUT] ?? annotations[FORCE],
    ]);
    expect(Object.fromEntries(policies)).toEqual({ data: 'disabled', migrate: 'enabled', shop: 'enabled' });
    expect(all('ConfigMap').find(({ data }) => data['runner.js']).metadata.annotations[OPT_OUT]).toBe('disabled');
  });

  test.each([
    ['f=1; echo ${f}', 1],
    ['migrate ${DATABASE}', 1],
    ['migrate $DATABASE $${DATABASE} $(DATABASE) ${ZONE}', 0],
  ])("a shell's own variable gets a warning, since Flux would take it: %s", (script, count) => {
    const { app, chart } = substituting();
    const env = { DATABASE: 'db', ZONE: '${ZONE}' };
    new ReleaseJob(chart, 'migrate', { container: { image: 'app:1', command: ['sh', '-c', script], env } });
    expect(synth(app).warnings.split('[flux/substitution-breaks-text]')).toHaveLength(count + 1);
  });
});

describe('the plan', () => {
  test.each([
    ['8080', 8080],
    ['yes', true],
    ['"007"', '007'],
    ["'it''s'", "it's"],
    ['a "b" \\c # note', 'a "b" \\c'],
    ['["a", 1]', ['a', 1]],
    ['', null],
  ])('the value %j of a whole field is read as YAML, as in the release', (VALUE, expected) => {
    const { app, chart } = substituting();
    worker(chart, { workingDir: '${VALUE}' });
    expect(canaryOf(planOf(app, { VALUE })).workingDir).toEqual(expected);
  });

  test('any value stays text in a query and an address, and leaves the rest of the plan as it is', () => {
    const { app, chart } = substituting();
    worker(chart, { args: ['$${KEPT} x'] }, {}, 'sum(${SERIES}{cluster="${VALUE}"}) / ${SCALE}');
    const { data } = planFileOf(app);
    fc.assert(
      fc.property(fc.string(), (value) => {
        const read = (key) => data[key].replace(/\$\$|\$\{\w+\}/g, (found) => (found === '$$' ? '$' : value));
        const plan = withVariables(JSON.parse(read('plan.json')), read);
        expect(plan.rollouts[0].metrics[0]).toMatchObject({
          query: `sum(${value}{cluster="${value}"}) / ${value}`,
          source: { address: `http://${value}:9090` },
        });
        expect(canaryOf(plan).args).toEqual(['${KEPT} x']);
      }),
      { seed: 1 },
    );
  });

  test('the canary of a target that opts out is not substituted, but its queries are', () => {
    const { app, chart } = substituting();
    worker(chart, { args: ['${a[@]}'] }, { metadata: { annotations: { [OPT_OUT]: 'disabled' } } }, 'vector(${N})');
    const plan = planOf(app, { N: '3' });
    expect([canaryOf(plan).args, plan.rollouts[0].metrics[0].query]).toEqual([['${a[@]}'], 'vector(3)']);
  });

  test("a Knative candidate, a metric's URL and header, and the name of another workload are substituted", () => {
    const { app, chart } = substituting();
    const target = new KnativeService(chart, 'site', { container: { image: '${REGISTRY}/site:1' } });
    const metric = Metric.http({
      name: 'errors',
      url: 'http://${HOST}/?v={{ revision }}',
      headers: { 'X-Org': '${ORG}' },
      path: 'n',
      max: 0,
    });
    new KnativeRollout(chart, 'rollout', { target, steps: [10], analysis: { threshold: 1, metrics: [metric] } });
    workload(chart, {}, { name: 'web-${ORG}' });

    const plan = JSON.stringify(planOf(app, { REGISTRY: 'mirror', HOST: 'stats', ORG: '7' }));
    for (const text of ['"mirror/site:1"', 'http://stats/', '"7"', '"web-7"']) expect(plan).toContain(text);
    expect([plan.includes('${'), synth(app).warnings]).toEqual([false, '']);
  });
});

describe('numbers and names', () => {
  test('a host may have a variable', () => {
    const { app, chart } = substituting();
    const traffic = [{ tag: 'beta', percent: 100, container: { image: 'site:1' } }];
    const target = new KnativeRoute(chart, 'site', { traffic });
    const match = [{ tag: 'beta', cookie: { name: 'beta', value: 'yes' } }];
    new KnativeDomainMapping(chart, 'domain', { target, host: 'shop.${DOMAIN}' });
    new KnativeFrontEnd(chart, 'front', {
      provider: 'istio',
      target,
      hosts: ['www.${DOMAIN}'],
      gateways: ['public'],
      match,
    });
    const { one } = synth(app);
    expect([one('DomainMapping').metadata.name, ...one('VirtualService').spec.hosts]).toEqual([
      'shop.${DOMAIN}',
      'www.${DOMAIN}',
    ]);
  });

  test('no step is judged against a number of pods that is a variable', () => {
    const { app, chart } = substituting();
    const target = workload(chart, {}, { replicas: '${REPLICAS}' });
    new ReplicaRollout(chart, 'rollout', { target, port: 80, steps: [10], analysis: analysis() });
    expect(synth(app).warnings).not.toContain('step-not-met');
  });

  test('the runner may replace any pod of a StatefulSet whose size is a variable, and synth says so', () => {
    const { app, chart } = substituting();
    worker(chart, {}, { kind: 'StatefulSet', replicas: '${REPLICAS}' });
    expect(planOf(app, { REPLICAS: '5' }).rollouts[0].workload).toMatchObject({ released: { spec: { replicas: 5 } } });
    expect(planOf(app, {}).rollouts[0].workload.ordinals).toBeUndefined();
    expect(synth(app).warnings).toContain('rollout/unknown-ordinals');
  });

  test("a variable is refused in the name of a rollout's target", () => {
    const { app, chart } = substituting();
    worker(chart, {}, { name: 'web-${ZONE}' });
    expect(errorsOf(app).map(({ rule }) => rule)).toContain('gate/variable-in-name');
  });

  test('a namespace may be a variable only in a chart with no runner', () => {
    const { app } = substituting();
    const chart = new Chart(app, 'orders', { namespace: '${TENANT}' });
    workload(chart);
    expect(errorsOf(app)).toEqual([]);
    new ReleaseJob(chart, 'migrate', { container: { image: 'app:1' } });
    expect(errorsOf(app)[0]).toMatchObject({ rule: 'gate/variable-in-name', path: 'orders', prop: 'namespace' });
  });
});

describe('with no postBuild', () => {
  const RULE = 'flux/variable-not-substituted';
  const countIn = (declare) => {
    const { app, chart } = shop({ cluster: { prometheus: 'http://prometheus' } });
    declare(chart);
    return synth(app).warnings.split(`[${RULE}]`).length - 1;
  };
  const env = [{ name: 'URL', value: 'http://${HOST}/' }];

  test.each([
    ['a value of env', (chart) => worker(chart, { env })],
    ['a query', (chart) => worker(chart, {}, {}, 'sum(up{cluster="${CLUSTER}"})')],
    ['a Job', (chart) => new ReleaseJob(chart, 'migrate', { container: { image: 'app:1', args: ['--host=${HOST}'] } })],
    [
      'a ConfigMap that has a copy',
      (chart) => {
        add(chart, 'v1/ConfigMap', 'settings', { data: { host: '${HOST}' } });
        worker(chart, { envFrom: [{ configMapRef: { name: 'settings' } }] });
      },
    ],
  ])('a variable in %s gets one warning', (_, declare) => expect(countIn(declare)).toBe(1));

  test.each([
    ['a script', (chart) => workload(chart, { command: ['sh', '-c', 'exec app ${FLAGS}'] })],
    [
      "the container's own variable",
      (chart) => workload(chart, { command: ['sh', '-c', '${CMD}'], env: [{ name: 'CMD', value: 'app' }] }),
    ],
    [
      "an application's placeholder",
      (chart) => add(chart, 'v1/ConfigMap', 'settings', { data: { port: '${server.port}' } }),
    ],
    [
      'an object that opts out',
      (chart) => workload(chart, { env }, { metadata: { annotations: { [OPT_OUT]: 'disabled' } } }),
    ],
    ['a waived one', (chart) => waive(workload(chart, { env }), RULE, 'The app expands it')],
  ])('%s gets none', (_, declare) => expect(countIn(declare)).toBe(0));
});
