// The apps that the tests of an installed package compile and run.

export const PLAIN_IMPORTS = `import { Chart, Duration } from 'cdk8s';
import { GitOpsApp, KnativeService, ReleaseJob } from 'cdk8s-rollouts';
`;

/** JavaScript too. The Job brings in the runner's script, and every synth reads the table of fields. */
export const PLAIN_BODY = `
const app = new GitOpsApp({ flux: { interval: Duration.minutes(5) } });
const chart = new Chart(app, 'shop', { namespace: 'shop' });
new KnativeService(chart, 'web', { container: { image: 'ghcr.io/acme/web:1.4.0' } });
new ReleaseJob(chart, 'migrate', { container: { image: 'ghcr.io/acme/web:1.4.0' }, tolerations: [{ key: 'batch' }] });
app.synth();
`;

/** Has the types that cdk8s-plus also declares, which must not become `any` where that package is absent. */
export const PLAIN_APP = `${PLAIN_IMPORTS}${PLAIN_BODY}
// @ts-expect-error
export const misspelt = () => new GitOpsApp({ enviroment: 'staging' });
// @ts-expect-error
export const misspeltInside = () => new GitOpsApp({ runner: { tolerations: [{ kee: 'batch' }] } });
`;

/** The cluster of `plusApp`, as JSON. */
export const CLUSTER = JSON.stringify({
  prometheus: 'http://prometheus:9090',
  knative: { features: { 'kubernetes.podspec-hostaliases': 'enabled', 'kubernetes.podspec-dnsconfig': 'enabled' } },
});

/** Gives the constructs each kind of object and value that they take from cdk8s-plus. */
export const plusApp = (plus: string) => `import { Chart, Duration } from 'cdk8s';
import * as kplus from '${plus}';
import { k8s } from '${plus}';
import * as rollouts from 'cdk8s-rollouts';

const app = new rollouts.GitOpsApp({
  flux: { interval: Duration.minutes(5) },
  cluster: ${CLUSTER},
});
const image = 'ghcr.io/acme/web:1.4.0';
const analysis = { threshold: 3, metrics: [rollouts.Metric.successRate({ min: 99 })] };
const chartOf = (name: string) => new Chart(app, name, { namespace: name, disableResourceNameHashes: true });
const containers = [{ image, portNumber: 8080 }];

const tolerations: k8s.Toleration[] = [{ key: 'batch', operator: 'Exists' }];
const affinity: k8s.Affinity = {
  podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: 'kubernetes.io/hostname' }] },
};
const topologySpreadConstraints: k8s.TopologySpreadConstraint[] = [
  { maxSkew: 1, topologyKey: 'topology.kubernetes.io/zone', whenUnsatisfiable: 'ScheduleAnyway' },
];
const hostAliases: k8s.HostAlias[] = [{ ip: '192.0.2.1', hostnames: ['db'] }];
const dnsConfig: k8s.PodDnsConfig = { options: [{ name: 'ndots', value: '2' }] };

const shop = chartOf('shop');
const template: rollouts.KnativeServiceProps = { container: { image }, hostAliases, dnsConfig };
new rollouts.KnativeService(shop, 'web', template);
const pod: rollouts.PodOptions = { tolerations, affinity, topologySpreadConstraints };
new rollouts.ReleaseJob(shop, 'migrate', {
  ...pod,
  container: { image, envFrom: [{ secret: kplus.Secret.fromSecretName(shop, 'db', 'db') }] },
  serviceAccount: new kplus.ServiceAccount(shop, 'migrator'),
});

/** The values fit in the other direction too. */
export const spec: k8s.PodSpec = {
  containers: [],
  affinity: pod.affinity,
  tolerations: pod.tolerations?.slice(),
  topologySpreadConstraints: pod.topologySpreadConstraints?.slice(),
  hostAliases: template.hostAliases?.slice(),
  dnsConfig: template.dnsConfig,
};

const mesh = chartOf('mesh');
const meshed = new kplus.Deployment(mesh, 'web', { containers, replicas: 3, spread: true });
rollouts.addPreStopSleep(meshed);
new rollouts.Canary(mesh, 'canary', { target: meshed, provider: 'istio', port: 8080, steps: [10, 50], analysis });

const prices = chartOf('prices');
const api = new kplus.Deployment(prices, 'api', { containers, replicas: 9 });
api.containers[0].env.copyFrom(kplus.Env.fromConfigMap(new kplus.ConfigMap(prices, 'settings', { data: { a: '1' } })));
rollouts.addPreStopSleep(api);
new rollouts.ReplicaRollout(prices, 'rollout', { target: api, port: 8080, steps: [10, 50], analysis });

const search = chartOf('search');
const index = new kplus.StatefulSet(search, 'index', { containers, replicas: 4 });
new rollouts.WorkerRollout(search, 'rollout', { target: index, steps: [{ pods: 1 }], analysis });

const raw = chartOf('raw');
const labels = { app: 'raw' };
const container: k8s.Container = {
  name: 'main',
  image,
  ports: [{ name: 'http', containerPort: 8080 }],
  resources: { limits: { memory: k8s.Quantity.fromString('128Mi'), cpu: k8s.Quantity.fromNumber(1) } },
  readinessProbe: { tcpSocket: { port: k8s.IntOrString.fromString('http') } },
};
const target = new k8s.KubeDeployment(raw, 'web', {
  spec: { replicas: 9, selector: { matchLabels: labels }, template: { metadata: { labels }, spec: { containers: [container] } } },
});
const service = new k8s.KubeService(raw, 'service', {
  spec: { selector: labels, ports: [{ port: 80, targetPort: k8s.IntOrString.fromNumber(8080) }] },
});
rollouts.addPreStopSleep(target);
new rollouts.ReplicaRollout(raw, 'rollout', { target, service, steps: [10, 50], analysis });

app.synth();
`;
