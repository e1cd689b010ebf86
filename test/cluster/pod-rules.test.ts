import { KnativeService } from 'cdk8s-rollouts';
import { beforeAll, expect, test } from 'vitest';
import { shop, synth } from '../support/app';
import { rulesIn } from '../support/rules';
import { freshNamespace, kube } from './harness';
import { deployment } from './harness/manifests';

let namespace: string;
beforeAll(async () => {
  namespace = await freshNamespace();
});

function running(container: object) {
  const object = deployment('web', namespace);
  Object.assign(object.spec.template.spec.containers[0], container);
  return object;
}

const isAccepted = (object) =>
  kube.apply(object, { dryRun: true }).then(
    () => true,
    () => false,
  );
const probe = { tcpSocket: { port: 80 } };

test.for([
  { imagePullPolicy: 'Sometimes' },
  { imagePullPolicy: 'Never' },
  { terminationMessagePolicy: 'Never' },
  { securityContext: { runAsUser: -1 } },
  { securityContext: { runAsUser: 0 } },
  { readinessProbe: { ...probe, periodSeconds: -1 } },
  { readinessProbe: { ...probe, successThreshold: 2 } },
  { livenessProbe: { ...probe, successThreshold: 2 } },
  { startupProbe: { ...probe, successThreshold: 2 } },
  { env: [{ name: '', value: 'a' }] },
  { env: [{ name: 'A', value: 1 }] },
  { env: [{ name: 'A' }] },
  { envFrom: [{ prefix: 'A_' }] },
])('the rules and the API server agree on a container with %j', async (container) => {
  const object = running(container);

  expect(rulesIn([object])).toEqual((await isAccepted(object)) ? [] : ['kubernetes/invalid-pod-setting']);
});

test.for([{ httpGet: { path: '/' } }, { tcpSocket: {} }, { grpc: {} }])(
  'the startup probe %j of a KnativeService is valid in a pod, which gets it from Knative as it is',
  async (startupProbe) => {
    const { app, chart } = shop();
    new KnativeService(chart, 'web', { container: { image: 'web:1', port: 3000, startupProbe } });
    const [container] = synth(app).one('Service').spec.template.spec.containers;

    expect(Object.values(container.startupProbe)).toMatchObject([{ port: 3000 }]);
    expect(await isAccepted(running({ startupProbe: container.startupProbe }))).toBe(true);
  },
);
