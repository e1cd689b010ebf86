import { readFileSync } from 'node:fs';
import { createServer as createPlainServer } from 'node:http';
import { createServer, request } from 'node:https';
import { Duration } from 'cdk8s';
import { Metric, ReplicaRollout, Task, Upgrade } from 'cdk8s-rollouts';
import { expect, onTestFinished, test } from 'vitest';
import { container, deployment, ran } from '../lib/runner/workloads';
import { eventually, ref, serverCertificate, sharedCluster, startControlPlane, startDelivery } from './harness';
import type { DeliveryOptions } from './harness/delivery';
import { listen } from './harness/processes';

const SLOW = { timeout: 180_000 };

/** Delivers an upgrade of one task for each name. A task runs until the test lets it end. */
async function startUpgrade(names: string[], options: DeliveryOptions = {}) {
  const trace: string[] = [];
  const ends = new Map<string, () => void>();
  const delivery = await startDelivery({
    ...options,
    async task(_pod, { command: [name] }) {
      trace.push(`start ${name}`);
      await new Promise<void>((end) => ends.set(name, end));
      trace.push(`end ${name}`);
      return 0;
    },
  });
  await delivery.commit((chart) => {
    const versions = names.map((name, place) => ({ version: `${place + 1}`, upgrade: Task.job(container(name)) }));
    new Upgrade(chart, 'schema', { to: `${names.length}`, onInstall: 'run', versions });
  });

  const started = (name: string) => eventually(() => ends.has(name), SLOW);
  return {
    ...delivery,
    started,
    async end(name: string) {
      await started(name);
      ends.get(name)();
    },
    /** Waits for the release, checks that each task ran once and in order, and gives the runners' exit codes. */
    async done() {
      await delivery.released();
      expect(trace).toEqual(ran(...names));
      expect((await delivery.ledger()).upgrades.schema).toMatchObject({ state: 'Stable', version: `${names.length}` });
      // The verdict comes just before the runner's end.
      const count = (type) => delivery.kubelet.history.filter((event) => event.type === type).length;
      await eventually(() => count('start') === count('end'));
      return delivery.kubelet.history.flatMap(({ process, exitCode }) => (process ? (exitCode ?? []) : []));
    },
  };
}

/** A proxy to the API server that spoils some requests, and refuses the tokens that it is told to. */
async function startProxy() {
  const { server: upstream, ca } = sharedCluster();
  const counts = { 401: 0, 409: 0, 429: 0, lost: 0 };
  const refused = new Set<string>();
  let token: string;
  let [requests, writes] = [0, 0];
  const server = createServer(serverCertificate(), (incoming, outgoing) => {
    const { method, url, headers } = incoming;
    const refuse = (status: number, extra = {}) => {
      counts[status]++;
      outgoing.writeHead(status, extra).end(JSON.stringify({ kind: 'Status', message: `injected ${status}` }));
    };
    const write = method === 'GET' ? undefined : ++writes;
    token = headers.authorization;
    if (refused.has(token)) return refuse(401);
    if (++requests % 13 === 0) return refuse(429, { 'retry-after': '1' });
    if (write % 3 === 0) return refuse(409);

    const forwarded = request(upstream + url, { method, headers, ca }, (answer) => {
      if (write % 5 !== 0) return answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers));
      counts.lost++;
      answer.resume();
      outgoing.destroy();
    });
    incoming.pipe(forwarded.on('error', () => outgoing.destroy()));
  });
  onTestFinished(() => void server.close().closeAllConnections());
  return { port: await listen(server), counts, refuseLastToken: () => refused.add(token) };
}

test('one pod outlasts 409s, 429s, lost answers and a token that is refused once it has been rotated', async () => {
  const proxy = await startProxy();
  const upgrade = await startUpgrade(['a', 'b', 'c'], { env: () => ({ KUBERNETES_SERVICE_PORT: `${proxy.port}` }) });
  await upgrade.end('a');
  await upgrade.started('b');
  const pod = await upgrade.kubelet.waitRunning('shop-gate');
  // The token is refused before the kubelet has replaced it, so that the runner is sure to meet a 401.
  proxy.refuseLastToken();
  await eventually(() => proxy.counts[401] > 0, SLOW);
  await upgrade.kubelet.rotateToken(pod);
  await upgrade.end('b');
  await upgrade.end('c');

  expect(await upgrade.done()).toEqual([0]);
  for (const fault of [409, 429, 'lost']) expect(proxy.counts[fault], `${fault}`).toBeGreaterThan(0);
});

test('a SIGKILL and an eviction in mid-task repeat nothing, and only the kill counts against the Job', async () => {
  const upgrade = await startUpgrade(['a', 'b', 'c']);
  const { kubelet, kube, namespace } = upgrade;
  await upgrade.started('a');
  await kubelet.kill(await kubelet.waitRunning('shop-gate'));
  // This one ends while there is no runner.
  await upgrade.end('a');
  await upgrade.started('b');
  await kubelet.evict(await kubelet.waitRunning('shop-gate'));
  await eventually(() => kubelet.logs().match(/This is the runner of shop/g).length === 3, SLOW);
  await upgrade.end('b');
  await upgrade.end('c');

  expect(await upgrade.done()).toEqual([137, 143, 0]);
  const gate = ref('batch/v1/Job', (await upgrade.gate()).job, namespace);
  await eventually(async () => expect((await kube.get(gate)).status).toMatchObject({ failed: 1, succeeded: 1 }));
});

test('of two runners one works at a time, also when the first is frozen past its lock and then wakes', async () => {
  const upgrade = await startUpgrade(['a', 'b', 'c']);
  const { kubelet, kube, namespace } = upgrade;
  await upgrade.started('a');
  const { pid, spec } = await kubelet.waitRunning('shop-gate');
  const { containers, volumes, serviceAccountName, restartPolicy } = spec;
  const template = { spec: { containers, volumes, serviceAccountName, restartPolicy } };
  await kube.create({ ...ref('batch/v1/Job', 'twin', namespace), spec: { template } });
  await eventually(() => kubelet.logs('twin').includes('Waiting for the lock'), SLOW);

  process.kill(pid, 'SIGSTOP');
  try {
    await upgrade.end('a');
    await upgrade.started('b');
  } finally {
    process.kill(pid, 'SIGCONT');
  }
  await eventually(() => /Another runner has taken|Waiting for the lock/.test(kubelet.logs('shop-gate')), SLOW);
  await upgrade.end('b');
  await upgrade.end('c');

  await eventually(() => kubelet.history.filter(({ process, type }) => process && type === 'end').length === 2, SLOW);
  expect(await upgrade.done()).toEqual([0, 0]);
});

test('one pod outlasts a restart of the API server', { timeout: 480_000 }, async () => {
  const plane = await startControlPlane({ crds: ['flux.yaml'] });
  onTestFinished(plane.stop);
  const upgrade = await startUpgrade(['a', 'b'], { cluster: plane.cluster });
  await upgrade.started('a');
  await plane.restartApiServer(async () => {
    await upgrade.end('a');
    await eventually(() => upgrade.kubelet.logs().includes('ECONNREFUSED'));
  });
  await upgrade.end('b');
  expect(await upgrade.done()).toEqual([0]);
});

test('the runner stays under 100 MB through a rollout of 40 rounds', { timeout: 480_000 }, async ({ annotate }) => {
  let queries = 0;
  const prometheus = createPlainServer((_incoming, outgoing) => {
    queries++;
    outgoing.end(JSON.stringify({ status: 'success', data: { resultType: 'scalar', result: [0, '0'] } }));
  });
  onTestFinished(() => void prometheus.close().closeAllConnections());
  const app = { cluster: { prometheus: `http://127.0.0.1:${await listen(prometheus)}` } };
  const { commit, released, kubelet } = await startDelivery({ app });
  const release = (version: number) =>
    commit((chart) => {
      const metrics = ['a', 'b', 'c', 'd', 'e'].map((name) =>
        Metric.promql({ name, query: `sum(${name}{pod=~"{{ pods }}"})`, max: 1 }),
      );
      const rounds = { interval: Duration.seconds(1), hold: Duration.seconds(20), threshold: 1 };
      const analysis = { ...rounds, metrics, smokeTests: Task.job(container('smoke')) };
      new ReplicaRollout(chart, 'rollout', {
        target: deployment(chart, 'web', version, 4),
        port: 8080,
        steps: [20, 50],
        analysis,
      });
    });
  await release(1);
  await released();
  await release(2);

  // The kernel keeps the peak, so only what comes after the last look is missed.
  const { pid } = await kubelet.waitRunning('shop-gate');
  let peakBytes = 0;
  const look = () => {
    try {
      peakBytes = 1024 * Number(/VmHWM:\s*(\d+) kB/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]);
      return false;
    } catch {
      return true;
    }
  };
  await eventually(look, { ...SLOW, interval: 10 });
  await released();

  await annotate(`${(peakBytes / 1e6).toFixed(1)} MB at most, on Node ${process.version}`);
  expect(queries).toBeGreaterThanOrEqual(200);
  expect(peakBytes).toBeGreaterThan(0);
  expect(peakBytes).toBeLessThan(100e6);
});
