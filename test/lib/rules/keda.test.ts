import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { kedaRules } from '../../../lib/rules/keda';
import { isCronSchedule, isTimeZone } from '../../../lib/systems/keda/cron';
import { findingsIn } from '../../support/rules';
import type { Case } from './flagger-cases';
import { canary, deployment, object, scaler } from './flagger-objects';

const queue = { type: 'rabbitmq', metadata: { host: 'amqp://broker', queueName: 'jobs' } };
const cpu = { type: 'cpu', metricType: 'Utilization', metadata: { value: '70' } };
const so = (spec = {}, name = 'shop') => scaler('ScaledObject', { triggers: [queue], ...spec }, name);
const on = (...triggers: object[]) => so({ minReplicaCount: 1, triggers });
const having = (trigger: { metadata: object }, metadata: object) =>
  on({ ...trigger, metadata: { ...trigger.metadata, ...metadata } });
const cron = {
  type: 'cron',
  metadata: { start: '0 6 * * *', end: '0 20 * * *', timezone: 'UTC', desiredReplicas: '2' },
};
const annotated = (one, annotations: object) => ({ ...one, metadata: { ...one.metadata, annotations } });
const hpaNamed = (name: string) => ({ advanced: { horizontalPodAutoscalerConfig: { name } } });
const long = (length: number, spec = {}) => so(spec, 'a'.repeat(length));
const copied = (length: number, spec = {}) => [
  long(length, spec),
  canary({ autoscalerRef: { kind: 'ScaledObject', name: 'a'.repeat(length) } }),
];
const installed = (version: string) =>
  object('helm.toolkit.fluxcd.io/v2/HelmRelease', 'keda', { spec: { chart: { spec: { chart: 'keda', version } } } });
const oldCpu = on({ type: 'cpu', metadata: { type: 'Utilization', value: '70' } });
const modified = (scalingModifiers: object, name = 'jobs') =>
  so({
    advanced: { scalingModifiers: { target: '2', ...scalingModifiers } },
    triggers: [
      { ...queue, name },
      { ...cpu, name: 'load' },
    ],
  });
const fallback = { failureThreshold: 3, replicas: 2 };
const pods = (...containers: object[]) => deployment({ template: { spec: { containers } } });
const app = { name: 'app', resources: { requests: { cpu: '100m' } } };
const limitRange = object('v1/LimitRange', 'a', { spec: { limits: [{ type: 'Container', default: { cpu: '1' } }] } });
const fromEnv = (scaleTargetRef = {}) =>
  so({ scaleTargetRef, triggers: [{ type: 'rabbitmq', metadata: { queueName: 'a', hostFromEnv: 'BROKER' } }] });
const withEnv = (variable: object) => ({ name: 'app', env: [variable] });
const signedIn = (kind?: string) => on({ ...queue, authenticationRef: { name: 'broker', kind } });
const auth = (kind: string, namespace?: string) =>
  object(`keda.sh/v1alpha1/${kind}`, 'broker', { metadata: { namespace } });
const hpa = scaler('HorizontalPodAutoscaler', {}, 'old');
const TRANSFER = { 'scaledobject.keda.sh/transfer-hpa-ownership': 'true' };
const job = (...triggers: object[]) => object('keda.sh/v1alpha1/ScaledJob', 'a', { spec: { triggers } });

// biome-ignore format: a table reads best with one row on each line
const CASES: Case[] = [
  ['unknown-trigger-type', 'error', 'a type with capitals', on({ ...queue, type: 'rabbitMQ' }), on(queue)],
  ['unknown-trigger-type', 'warning', 'a misspelt type', on({ type: 'promethues' }), on({ type: 'kedify-http' })],
  ['duplicate-trigger-name', 'error', 'two triggers of one name', on({ ...queue, name: 'a' }, { ...cpu, name: 'a' }), on(queue, cpu)],
  ['duplicate-trigger-name', 'error', 'the same in a ScaledJob', job({ ...queue, name: 'a' }, { ...queue, name: 'a' }), job({ ...queue, name: 'a' }, { ...queue, name: 'b' })],
  ['invalid-metric-type', 'error', 'a cpu trigger with no metric type', on({ ...cpu, metricType: undefined }), on(cpu)],
  ['invalid-metric-type', 'error', "a memory trigger with 'Value'", on({ ...cpu, type: 'memory', metricType: 'Value' }), on({ ...cpu, type: 'memory', metricType: 'AverageValue' })],
  ['invalid-metric-type', 'error', "'Utilization' on a queue", on({ ...queue, metricType: 'Utilization' }), on({ ...queue, metricType: 'Value' })],
  ['invalid-metric-type', 'warning', 'the old place of the metric type', oldCpu, on(cpu)],
  ['invalid-metric-type', 'error', 'the same under KEDA 2.18', [oldCpu, installed('2.18.1')], [on(cpu), installed('2.18.1')]],
  ['invalid-trigger', 'error', 'a number with no quotes', having(queue, { value: 20 }), having(queue, { value: '20' })],
  ['invalid-trigger', 'error', "a percentage with '%'", having(cpu, { value: '70%' }), having(cpu, { value: '${CPU}' })],
  ['invalid-trigger', 'error', 'an amount that does not parse', having({ ...cpu, metricType: 'AverageValue' }, { value: '1GB' }), having({ ...cpu, metricType: 'AverageValue' }, { value: '1G' })],
  ['invalid-trigger', 'error', 'cached metrics for cpu', on({ ...cpu, useCachedMetrics: true }), on({ ...queue, useCachedMetrics: true })],
  ['invalid-trigger', 'error', 'a schedule with seconds', having(cron, { start: '0 0 6 * * *' }), on(cron)],
  ['invalid-trigger', 'error', 'a window that ends as it starts', having(cron, { end: '0 6 * * *' }), having(cron, { end: '1 6 * * *' })],
  ['invalid-trigger', 'error', 'a window with no time zone', having(cron, { timezone: undefined }), having(cron, { timezone: 'Asia/Kolkata' })],
  ['invalid-trigger', 'warning', 'an unknown city', having(cron, { timezone: 'Europe/Munich' }), having(cron, { timezone: 'Europe/Berlin' })],
  ['invalid-trigger', 'error', 'a window for no pods', having(cron, { desiredReplicas: '0' }), having(cron, { desiredReplicas: '1' })],
  ['missing-setting', 'warning', 'a query with no threshold', on({ type: 'prometheus', metadata: { serverAddress: 'http://p', query: 'up' } }), on({ type: 'prometheus', metadata: { serverAddress: 'http://p', query: 'up', threshold: '1' } })],
  ['missing-setting', 'warning', 'a queue with no host', having(queue, { host: undefined }), on({ type: 'rabbitmq', metadata: { queueName: 'a' }, authenticationRef: { name: 'a' } })],
  ['invalid-replicas', 'error', 'cpu alone with the default minimum', so({ triggers: [cpu] }), so({ triggers: [cpu, queue] })],
  ['invalid-replicas', 'error', 'cpu and memory with a minimum of 0', so({ minReplicaCount: 0, triggers: [cpu, { ...cpu, type: 'memory' }] }), on(cpu)],
  ['invalid-replicas', 'error', 'a minimum above the default maximum', so({ minReplicaCount: 101 }), so({ minReplicaCount: 101, maxReplicaCount: 101 })],
  ['invalid-replicas', 'error', 'an idle count with no minimum', so({ idleReplicaCount: 0 }), so({ idleReplicaCount: 0, minReplicaCount: 0 })],
  ['invalid-replicas', 'error', 'an idle count at the minimum', so({ idleReplicaCount: 2, minReplicaCount: 2 }), so({ idleReplicaCount: 0, minReplicaCount: '${MIN}' })],
  ['idle-replicas-above-zero', 'warning', 'an idle count of 1', so({ idleReplicaCount: 1, minReplicaCount: 2 }), so({ idleReplicaCount: 0, minReplicaCount: 2 })],
  ['name-too-long', 'error', 'an HPA name of 64 characters', long(55), long(54)],
  ['name-too-long', 'error', "the same in the primary's copy", copied(47), copied(46)],
  ['name-too-long', 'error', "a given HPA name in the primary's copy", copied(47, hpaNamed('b'.repeat(56))), copied(47, hpaNamed('b'.repeat(55)))],
  ['name-too-long', 'warning', 'a long HPA name under KEDA 2.19', [long(55), installed('2.19.0')], [long(54), installed('2.19.0')]],
  ['name-too-long', 'error', 'a name that fits no label', copied(56, hpaNamed('b')), copied(55, hpaNamed('b'))],
  ['invalid-fallback', 'warning', 'a fallback for cpu alone', so({ minReplicaCount: 1, fallback, triggers: [cpu] }), so({ fallback, triggers: [cpu, queue] })],
  ['invalid-fallback', 'error', 'a fallback to a formula that is not there', so({ fallback: { ...fallback, behavior: 'scalingModifiers' } }), so({ fallback: { ...fallback, behavior: 'static' } })],
  ['invalid-formula', 'error', 'a formula with no target', modified({ formula: 'jobs', target: undefined }), modified({ formula: 'jobs > 1e3 and true ? max(jobs, 2.5) : jobs ?? 0' })],
  ['invalid-formula', 'error', 'a target with no formula', modified({}), modified({ formula: 'let a = jobs; a * 2' })],
  ['invalid-formula', 'error', 'a formula on the cpu trigger', modified({ formula: 'jobs + load' }), modified({ formula: 'jobs + 1' })],
  ['invalid-formula', 'error', 'a name with a dash', modified({ formula: 'new-jobs * 2' }, 'new-jobs'), modified({ formula: 'new_jobs * 2' }, 'new_jobs')],
  ['invalid-pause', 'error', 'a pause at no number', annotated(so(), { 'autoscaling.keda.sh/paused-replicas': '' }), annotated(so(), { 'autoscaling.keda.sh/paused-replicas': '0' })],
  ['invalid-pause', 'warning', "a pause of 'no'", annotated(so(), { 'autoscaling.keda.sh/paused': 'no' }), annotated(so(), { 'autoscaling.keda.sh/paused': 'false' })],
  ['invalid-target', 'error', 'a DaemonSet', so({ scaleTargetRef: { kind: 'DaemonSet' } }), so({ scaleTargetRef: { kind: 'StatefulSet' } })],
  ['invalid-target', 'warning', 'a StatefulSet with no kind', [so({ scaleTargetRef: { kind: undefined } }), deployment({}, 'shop', 'apps/v1/StatefulSet')], [so({ scaleTargetRef: { kind: undefined } }), deployment()]],
  ['invalid-target', 'error', 'a container that is not there', [pods(app), fromEnv({ envSourceContainerName: 'main' })], [pods(app), fromEnv({ envSourceContainerName: 'app' })]],
  ['two-autoscalers', 'error', 'two ScaledObjects on one workload', [so(), so({ scaleTargetRef: { kind: undefined, apiVersion: undefined } }, 'b')], [so(), so({ scaleTargetRef: { kind: 'StatefulSet' } }, 'b')]],
  ['two-autoscalers', 'error', 'an HPA on the same workload', [so(), hpa], [so(), annotated(hpa, { 'validations.keda.sh/hpa-ownership': 'false' })]],
  ['two-autoscalers', 'error', "a takeover with no HPA's name", [annotated(so(), TRANSFER), hpa], [annotated(so(hpaNamed('old')), TRANSFER), hpa]],
  ['two-autoscalers', 'error', 'two HPAs of one name', [so(), so({ scaleTargetRef: { name: 'b' }, ...hpaNamed('keda-hpa-shop') }, 'b')], [so(), so({ scaleTargetRef: { name: 'b' } }, 'b')]],
  ['missing-requests', 'warning', 'a sidecar with no request', [pods(app, { name: 'log' }), on(cpu)], [pods(app, { name: 'log' }), having(cpu, { containerName: 'app' })]],
  ['missing-requests', 'warning', 'no request and no default', [pods({ name: 'app' }), on(cpu)], [pods({ name: 'app' }), on(cpu), limitRange]],
  ['missing-requests', 'warning', 'a misspelt container', [pods(app), having(cpu, { containerName: 'apps' })], [pods(app), having(cpu, { containerName: 'istio-proxy' })]],
  ['variable-not-found', 'warning', 'a variable of the second container', [pods({ name: 'log' }, withEnv({ name: 'BROKER' })), fromEnv()], [pods({ name: 'log' }, withEnv({ name: 'BROKER' })), fromEnv({ envSourceContainerName: 'app' })]],
  ['variable-not-found', 'warning', 'a misspelt variable', [pods(withEnv({ name: 'BROKERS' })), fromEnv()], [pods({ ...withEnv({ name: 'BROKERS' }), envFrom: [{}] }), fromEnv()]],
  ['variable-not-found', 'warning', "a variable from the pod's fields", [pods(withEnv({ name: 'BROKER', valueFrom: { fieldRef: {} } })), fromEnv()], [pods(withEnv({ name: 'BROKER', valueFrom: { secretKeyRef: {} } })), fromEnv()]],
  ['authentication-not-found', 'warning', 'one in another namespace', [signedIn(), auth('TriggerAuthentication', 'keda')], [signedIn(), auth('TriggerAuthentication', 'keda'), auth('TriggerAuthentication', 'demo')]],
  ['authentication-not-found', 'warning', 'a cluster-wide one with no kind', [signedIn(), auth('ClusterTriggerAuthentication')], [signedIn('ClusterTriggerAuthentication'), auth('ClusterTriggerAuthentication')]],
];

const kedaFindings = (objects: object | object[]) =>
  findingsIn(JSON.parse(JSON.stringify([objects].flat()))).filter(({ rule }) => rule.startsWith('keda/'));
const verdictsOn = (objects: object | object[]) =>
  kedaFindings(objects).map(({ rule, severity }) => `${severity} ${rule}`);

describe.each(CASES)('keda/%s', (rule, severity, mistake, fires, quiet) => {
  test(`${mistake} gets this ${severity} alone, and its sound neighbour gets nothing`, () => {
    expect(verdictsOn(fires)).toEqual([`${severity} keda/${rule}`]);
    expect(verdictsOn(quiet)).toEqual([]);
  });
});

test('every rule has a case', () => {
  expect(kedaRules.map(({ id }) => id).sort()).toEqual([...new Set(CASES.map(([rule]) => `keda/${rule}`))].sort());
});

test("under a Canary, what Flagger's rules report is not reported twice", () => {
  const objects = [
    so({ minReplicaCount: 3, maxReplicaCount: 2 }),
    hpa,
    canary({ autoscalerRef: { kind: 'ScaledObject', name: 'shop' } }),
  ];
  expect(findingsIn(objects).map(({ rule }) => rule)).toEqual([
    'flagger/autoscaler-not-named',
    'flagger/autoscaler-bounds',
  ]);
});

test("a schedule is read as KEDA's cron library reads it", () => {
  const accepted = ['00 15 * * *', '0 0/30 * * *', '*/5 8-18 ? JAN-mar mon-FRI', '0,30 6 1 12 0', 'TZ=UTC 0 6 * * *'];
  const refused = [
    '@daily',
    '0 6 * *',
    '0 24 * * *',
    '0 6 * * 1-7',
    '0 22-6 * * *',
    '0 6 L * *',
    '*/0 6 * * *',
    '0 6 0 * *',
  ];
  expect([...accepted, ...refused].filter(isCronSchedule)).toEqual(accepted);
});

test('a time zone is read as Go reads it', () => {
  const accepted = ['UTC', 'CET', 'Local', 'Etc/UTC', 'US/Eastern', 'Asia/Kolkata', 'America/Sao_Paulo'];
  const refused = ['PST', 'CEST', 'utc', 'europe/berlin', 'Europe/berlin', '+02:00', 'UTC+2'];
  expect([...accepted, ...refused].filter(isTimeZone)).toEqual(accepted);
});

test('a value of any shape, in any field, gives whole findings and no crash', () => {
  const slotsOf = (holder: object): [object, string][] =>
    Object.entries(holder).flatMap(([key, value]) => [
      [holder, key],
      ...(typeof value === 'object' && value !== null ? slotsOf(value) : []),
    ]);
  const odd = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.constantFrom('constructor', '__proto__', [null], {}));

  fc.assert(
    fc.property(fc.constantFrom(...CASES), fc.nat(), odd, ([, , , fires], position, value) => {
      const objects = JSON.parse(JSON.stringify([fires].flat()));
      const slots = objects.flatMap((one) => (one.spec ? [[one, 'spec'], ...slotsOf(one.spec)] : []));
      const [holder, key] = slots[position % slots.length];
      holder[key] = value;
      for (const { message, fix } of kedaFindings(objects)) expect(`${message} ${fix}`).toMatch(/\. .*[.?]$/s);
    }),
    { seed: 7, numRuns: 500 },
  );
});
