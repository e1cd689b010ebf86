import { createServer } from 'node:https';
import type { Client } from './client';
import { type Cluster, serverCertificate, kube as sharedKube } from './cluster';
import { eventually } from './eventually';
import { condition, type KubeObject, ref } from './objects';
import { listen } from './processes';

const GROUP = 'metrics.k8s.io';
const API_VERSION = `${GROUP}/v1beta1`;
const NAME = 'stand-in-metrics';

/** The CPU use of some pods, in millicores: of `each` pod, or a `total` that the ready ones share evenly. */
export type CpuLoad = {
  /** A label selector. @default - all pods */
  readonly labels?: string;
  /** One pod's name. @default - all pods */
  readonly pod?: string;
} & ({ readonly each: number } | { readonly total: number });

/**
 * Sets what the stand-in for metrics-server tells the real autoscaler about a namespace. A later entry overrides an
 * earlier one, and a pod that none covers has no metrics. With `total`, an autoscaler settles on one size.
 */
export async function setCpu(namespace: string, loads: readonly CpuLoad[], kube: Client = sharedKube): Promise<void> {
  const map = { ...ref('v1/ConfigMap', NAME, namespace), data: { loads: JSON.stringify(loads) } };
  await kube.apply(map);
}

/** A cluster has room for one such server, so the control plane runs it, and tests reach it through ConfigMaps. */
export async function startMetricsServer(cluster: Cluster, kube: Client): Promise<() => void> {
  const server = createServer(serverCertificate(cluster), (request, response) => {
    answer(kube, new URL(request.url ?? '', cluster.server)).then(
      (body) => response.writeHead(body ? 200 : 404, { 'content-type': 'application/json' }).end(JSON.stringify(body)),
      (error: unknown) => response.writeHead(500).end(String(error)),
    );
  });
  const port = await listen(server.unref());

  const service = {
    ...ref('v1/Service', NAME, 'kube-system'),
    spec: { type: 'ExternalName', externalName: 'localhost' },
  };
  const api = {
    ...ref('apiregistration.k8s.io/v1/APIService', `v1beta1.${GROUP}`),
    spec: {
      group: GROUP,
      version: 'v1beta1',
      groupPriorityMinimum: 100,
      versionPriority: 100,
      insecureSkipTLSVerify: true,
      service: { ...service.metadata, port },
    },
  };
  await kube.apply(service);
  await kube.apply(api);
  await eventually(async () => condition(await kube.get(api), 'Available')?.status === 'True');
  return () => server.close().closeAllConnections();
}

async function answer(kube: Client, url: URL): Promise<object | undefined> {
  if (url.pathname === `/apis/${API_VERSION}`) {
    const pods = { name: 'pods', singularName: '', kind: 'PodMetrics', namespaced: true, verbs: ['list'] };
    return { apiVersion: 'v1', kind: 'APIResourceList', groupVersion: API_VERSION, resources: [pods] };
  }
  const namespace = /\/namespaces\/([^/]+)\/pods$/.exec(url.pathname)?.[1];
  if (!namespace) return undefined;

  const list = (labels?: string): Promise<KubeObject<{ containers: { name: string }[] }>[]> =>
    kube.list('v1/Pod', { namespace, labels });
  const settings = await kube.find(ref('v1/ConfigMap', NAME, namespace));
  const millicores = new Map<string, number>();
  for (const load of JSON.parse(settings?.data?.loads ?? '[]') as CpuLoad[]) {
    const pods = (await list(load.labels))
      .filter((pod) => condition(pod, 'Ready')?.status === 'True')
      .map(({ metadata }) => metadata.name)
      .filter((name) => name === (load.pod ?? name));
    for (const name of pods) millicores.set(name, 'each' in load ? load.each : load.total / pods.length);
  }

  const items = (await list(url.searchParams.get('labelSelector') ?? undefined)).flatMap(({ metadata, spec }) => {
    const cpu = millicores.get(metadata.name);
    if (cpu === undefined) return [];
    const containers = spec?.containers.map(({ name }, index) => ({
      name,
      usage: { cpu: `${index ? 0 : Math.floor(cpu)}m` },
    }));
    return {
      metadata: { name: metadata.name, namespace },
      timestamp: new Date().toISOString(),
      window: '0s',
      containers,
    };
  });
  return { apiVersion: API_VERSION, kind: 'PodMetricsList', metadata: {}, items };
}
