import { ApiObject, Chart, Duration, Testing } from 'cdk8s';
import { Task, Upgrade } from 'cdk8s-rollouts';
import { expect, test } from 'vitest';
import { shop } from '../../support/app';
import { faultsOf, workload } from '../flagger/fixtures';
import { configMap, planOf } from '../gate/fixtures';

const job = (options = {}) => Task.job({ image: 'ghcr.io/acme/db:1', command: ['up'], ...options });

function appWith(props) {
  const { app, chart } = shop();
  const own = typeof props === 'function' ? props(chart) : props;
  new Upgrade(chart, 'schema', { to: '1', onInstall: 'run', versions: [{ version: '1' }], ...own });
  return app;
}
const one = (tasks) => ({ versions: [{ version: '1', ...tasks }] });
const listing = (...names) => ({ versions: names.map((version) => ({ version })) });
const versionOf = (tasks) => planOf(appWith(one(tasks))).steps[0].versions[0];

test.for([
  ['upgrade/unknown-version to', { to: '2' }],
  ['upgrade/unknown-version baseline', { baseline: '0' }],
  ['upgrade/unknown-version versions[0].from', one({ from: '1' })],
  ['upgrade/duplicate-version versions[1].version', listing('1', '1.0')],
  ['upgrade/version-order versions[2].version', listing('1', '1.10', '1.9')],
  ['upgrade/partial-down versions[0].components.b.down', one({ components: { a: { down: {} }, b: { pre: job() } } })],
  ['gate/never-ready versions[0].pre', (chart) => one({ pre: Task.waitFor(configMap(chart, 'flags')) })],
  [
    'gate/patch-is-undone versions[0].pre',
    (chart) => {
      const secret = configMap(chart, 'key', { on: 'eQ==' }, 'Secret');
      return one({ pre: Task.patch(secret, { data: { on: 'bg==' } }) });
    },
  ],
])('synth refuses with %s', ([fault, props]) => {
  expect(faultsOf(appWith(props))).toEqual([fault]);
});

test.for([
  ['onInstall', { onInstall: undefined }],
  ['to', { to: 1 }],
  ['versions', { versions: [] }],
  ['versions[0].pre', one({ pre: { image: 'db:1' } })],
  ['versions[0].pre[1].retries', one({ pre: [job(), job({ retries: -1 })] })],
  ['versions[0].down.post.timeout', one({ down: { post: job({ timeout: 60 }) } })],
  ['versions[0].pre.patch', (chart) => one({ pre: Task.patch(workload(chart), [{ op: 'add' }]) })],
  ['versions[0].pre.target', one({ pre: Task.waitFor(undefined) })],
  ['versions[0].pre', (chart) => one({ pre: Task.waitFor(workload(chart), { field: 'status.replicas' }) })],
])('a value of the wrong shape is named: %s', ([prop, props]) => {
  expect(faultsOf(appWith(props)).map((fault) => fault.split(' ')[1])).toEqual([prop]);
});

test('under a plain App it says that it needs GitOpsApp', () => {
  const chart = Testing.chart();
  new Upgrade(chart, 'schema', { to: '1', onInstall: 'run', versions: [{ version: '1' }] });

  expect(() => Testing.synth(chart)).toThrow(/needs GitOpsApp/);
});

test('every component ends a phase before the next phase starts, and the way down takes them in reverse', () => {
  const part = { pre: job(), post: [job(), job()], down: { upgrade: job() } };
  const { up, down } = versionOf({ components: { db: part, api: part } });

  expect(up.map(({ id }) => id)).toEqual([
    ...['pre of db/0', 'pre of api/0'],
    ...['post of db/0', 'post of db/1', 'post of api/0', 'post of api/1'],
  ]);
  expect(down.map(({ id }) => id)).toEqual(['upgrade of api/0', 'upgrade of db/0']);
});

test.for([
  ['a new tag', false, { pre: job({ image: 'ghcr.io/acme/db:2' }) }],
  ['a limit', false, { pre: job({ resources: { limits: { memory: '1Gi' } } }) }],
  ['retries and a timeout', false, { pre: job({ retries: 2, timeout: Duration.minutes(1) }) }],
  ['a way down', false, { pre: job(), down: { pre: job() } }],
  ['another image', true, { pre: job({ image: 'ghcr.io/acme/other:1' }) }],
  ['another command', true, { pre: job({ command: ['down'] }) }],
  ['a variable', true, { pre: job({ env: { TABLE: 'orders' } }) }],
  ['another phase', true, { post: job() }],
  ['a further task', true, { pre: [job(), job()] }],
])('%s is an edit of a version: %s', ([, isEdit, tasks]) => {
  expect(versionOf(tasks).checksum !== versionOf({ pre: job() }).checksum).toBe(isEdit);
});

test('a target is held back by a chart that waits for the gate at any remove, and by no other', () => {
  const appTargeting = (isLinked, hasNamespace = true) =>
    appWith((chart) => {
      const [middle, front] = ['middle', 'front'].map((id) => new Chart(chart.node.root, id, { namespace: id }));
      front.addDependency(middle);
      if (isLinked) middle.addDependency(chart);
      if (hasNamespace)
        new ApiObject(chart, 'space', { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'front' } });
      return one({ pre: Task.patch(workload(front, 'api', { replicas: 2 }), { spec: { replicas: 0 } }) });
    });

  expect(planOf(appTargeting(true)).steps[0].versions[0].up[0].heldBack).toBe(true);
  expect(faultsOf(appTargeting(true, false))).toContain('flux/namespace-comes-later metadata.namespace');
  expect(faultsOf(appTargeting(false))).toEqual(['gate/patch-is-undone versions[0].pre']);
});
