import { expect, onTestFinished, test } from 'vitest';
import { condition, eventually, freshNamespace, kube, ref, setCpu, startControlPlane, startKubelet } from './harness';
import { deployment, job } from './harness/manifests';

const ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

async function setUp(hooks = {}) {
  const namespace = await freshNamespace();
  const kubelet = await startKubelet({ namespaces: [namespace], ...hooks });
  onTestFinished(kubelet.stop);
  return { namespace, kubelet };
}

const reaches = (object, type, client = kube) =>
  eventually(async () => expect(condition(await client.get(object), type)?.status).toBe('True'));
const readyPods = (object, count) =>
  eventually(async () => expect((await kube.get(object)).status.readyReplicas ?? 0).toBe(count));
const script = (code) => ({ command: ['node', '-e', code], env: [{ name: 'ACCOUNT', value: ACCOUNT }] });

test('pods turn ready, but not with a marked image or in the namespace of another test', async () => {
  const { namespace } = await setUp();
  const foreign = await kube.create(deployment('web', await freshNamespace()));
  const broken = await kube.create(deployment('broken', namespace, 'app:never-ready'));

  await readyPods(await kube.create(deployment('web', namespace, 'app:1', { replicas: 3 })), 3);
  await readyPods(broken, 0);
  await readyPods(foreign, 0);
});

test('readiness follows the hook', async () => {
  let healthy = true;
  const { namespace } = await setUp({ ready: () => healthy });
  const web = await kube.create(deployment('web', namespace));

  await readyPods(web, 1);
  healthy = false;
  await readyPods(web, 0);
});

test('a node pod runs under its own account, with its volumes, env and termination message', async () => {
  const { namespace, kubelet } = await setUp({ env: () => ({ COLOUR: 'blue' }) });
  const main = `
    const { env } = process, fs = require('fs');
    const headers = { authorization: 'Bearer ' + fs.readFileSync(env.ACCOUNT + '/token') };
    fetch('https://' + env.KUBERNETES_SERVICE_HOST + ':' + env.KUBERNETES_SERVICE_PORT + '/api/v1/secrets', { headers })
      .then((response) => response.json())
      .then(({ message }) => {
        console.log(process.argv[2], env.JOB, env.COLOUR, message);
        fs.writeFileSync(env.MESSAGE, 'refused');
        process.exit(3);
      });`;
  await kube.create({ ...ref('v1/ConfigMap', 'script', namespace), data: { 'main.js': main } });
  await kube.create({ ...ref('v1/Secret', 'login', namespace), stringData: { word: 'sesame' } });
  const container = {
    command: ['node', '/runner/main.js', '$(WORD)-$$(WORD)'],
    volumeMounts: [{ name: 'script', mountPath: '/runner' }],
    env: [
      { name: 'ACCOUNT', value: ACCOUNT },
      { name: 'NODE_EXTRA_CA_CERTS', value: `${ACCOUNT}/ca.crt` },
      { name: 'MESSAGE', value: '/dev/termination-log' },
      { name: 'COLOUR', value: 'red' },
      { name: 'WORD', valueFrom: { secretKeyRef: { name: 'login', key: 'word' } } },
      { name: 'JOB', valueFrom: { fieldRef: { fieldPath: "metadata.labels['job-name']" } } },
    ],
  };
  const pod = { volumes: [{ name: 'script', configMap: { name: 'script' } }] };

  await reaches(await kube.create(job('gate', namespace, { container, pod })), 'Failed');

  expect(kubelet.logs('gate')).toContain(
    `sesame-$(WORD) gate blue secrets is forbidden: User "system:serviceaccount:${namespace}:default"`,
  );
  const [{ status }] = await kube.list('v1/Pod', { namespace });
  expect(status.containerStatuses[0].state.terminated).toMatchObject({ exitCode: 3, message: 'refused' });
});

test('a task waits for its ConfigMap, and ends with the code that the test gives', async () => {
  const { namespace, kubelet } = await setUp({ task: (_pod, { env }) => Number(env.CODE) });
  const container = { envFrom: [{ configMapRef: { name: 'late' } }] };
  const task = await kube.create(job('task', namespace, { container }));

  await eventually(async () => expect(JSON.stringify(await kube.list('v1/Pod', { namespace }))).toContain('not found'));
  expect(kubelet.history).toEqual([]);
  await kube.create({ ...ref('v1/ConfigMap', 'late', namespace), data: { CODE: '7' } });
  await reaches(task, 'Failed');
  expect(kubelet.history).toMatchObject([
    { type: 'start', job: 'task', process: false },
    { type: 'end', job: 'task', exitCode: 7 },
  ]);
});

test('an eviction sends SIGTERM and is seen as a disruption, and a kill is a plain failure', async () => {
  const { namespace, kubelet } = await setUp();
  const container = script(`
    process.on('SIGTERM', () => { console.log('terminated'); process.exit(1); });
    console.log('up');
    setInterval(() => {}, 1000);`);
  const rules = [{ action: 'Ignore', onPodConditions: [{ type: 'DisruptionTarget' }] }];
  const gate = await kube.create(job('gate', namespace, { container, spec: { podFailurePolicy: { rules } } }));

  await eventually(() => kubelet.logs() === 'up\n');
  await kubelet.evict(await kubelet.waitRunning('gate'));
  await eventually(() => expect(kubelet.logs()).toBe('up\nterminated\nup\n'));
  expect(await kubelet.kill(await kubelet.waitRunning('gate'))).toBe(137);
  await reaches(gate, 'Failed');
});

test('deleting a Job ends its task', async () => {
  const { namespace, kubelet } = await setUp({ task: () => new Promise(() => {}) });
  const task = await kube.create(job('task', namespace));

  await kubelet.waitRunning('task');
  await kube.delete(task);
  await eventually(async () => expect(await kube.list('v1/Pod', { namespace })).toEqual([]));
  expect(kubelet.history.at(-1)).toMatchObject({ type: 'end', exitCode: 143 });
});

test('a running process finds a rotated token in its file', async () => {
  const { namespace, kubelet } = await setUp();
  const container = script(`
    const read = () => fs.readFileSync(process.env.ACCOUNT + '/token', 'utf8'), first = read();
    console.log(first);
    setInterval(() => read() === first || process.exit(0), 20);`);
  const gate = await kube.create(job('gate', namespace, { container }));

  await eventually(() => kubelet.logs() !== '');
  expect(await kubelet.rotateToken(await kubelet.waitRunning('gate'))).toBe(kubelet.logs().trim());
  await reaches(gate, 'Complete');
});

test('the real autoscaler follows the CPU that the test sets', async () => {
  const { namespace } = await setUp();
  const web = await kube.create(deployment('web', namespace));
  await kube.create({
    ...ref('autoscaling/v1/HorizontalPodAutoscaler', 'web', namespace),
    spec: {
      scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' },
      maxReplicas: 20,
      targetCPUUtilizationPercentage: 50,
    },
  });

  for (const pods of [4, 12, 2]) {
    await setCpu(namespace, [{ labels: 'app=web', total: 50 * pods }]);
    await readyPods(web, pods);
  }
});

test('a task that ends while the API server is down is reported once it is back', async () => {
  const plane = await startControlPlane({ crds: [] });
  onTestFinished(plane.stop);
  const namespace = await freshNamespace('restart', plane.kube);
  let finish = (_code) => {};
  const task = () => new Promise((resolve) => (finish = resolve));
  const kubelet = await startKubelet({ namespaces: [namespace], cluster: plane.cluster, task });
  onTestFinished(kubelet.stop);
  const first = await plane.kube.create(job('first', namespace));
  await kubelet.waitRunning('first');

  await plane.restartApiServer(async () => {
    await expect(plane.kube.get(first)).rejects.toThrow();
    finish(0);
  });

  await reaches(first, 'Complete', plane.kube);
  await plane.kube.create(job('second', namespace));
  await kubelet.waitRunning('second');
});
