import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { Client } from './client';
import { type Cluster, sharedCluster } from './cluster';
import { type Condition, type KubeObject, ref } from './objects';

export const KNATIVE_SERVICE = 'serving.knative.dev/v1/Service';
export const KNATIVE_REVISION = 'serving.knative.dev/v1/Revision';
export const REVISION_LABEL = 'serving.knative.dev/revision';

export interface TrafficEntry {
  revisionName?: string;
  latestRevision?: boolean;
  percent?: number;
  tag?: string;
}

interface Template {
  metadata?: { labels?: Record<string, string>; annotations?: Record<string, string> };
  spec: { containers: { image: string }[]; volumes?: object[]; serviceAccountName?: string };
}

export type KnativeServiceObject = KubeObject<
  { template: Template; traffic?: TrafficEntry[] },
  { traffic?: TrafficEntry[]; latestCreatedRevisionName?: string; latestReadyRevisionName?: string }
>;

export interface KnativeOptions {
  readonly namespace: string;
  /** Whether the ingress takes up a new split now. It is asked ten times a second. @default - it does */
  readonly programs?: (traffic: readonly TrafficEntry[]) => boolean;
  /** Whether a revision that is not ready yet fails for good. @default - if an image's name holds `cannot-start` */
  readonly fails?: (revision: string) => boolean;
  /** @default - the shared control plane */
  readonly cluster?: Cluster;
}

/**
 * A stand-in for the controllers of Knative Serving. Each change of a Service's template makes a Revision with a
 * generated name and a Deployment, which has one pod while the Revision is routed or starting. Routes are all or nothing.
 */
export interface StandInKnative {
  /** It throws if a write was refused. */
  stop(): Promise<void>;
}

interface Revision {
  readonly name: string;
  readonly template: Template;
  state: 'True' | 'False' | 'Unknown';
  replicas?: number;
}

/** What Knative keeps in a Service's Configuration, Route and ingress. */
interface Children {
  readonly revisions: Revision[];
  assigned?: TrafficEntry[];
  programmed?: TrafficEntry[];
  status?: object;
}

export function startKnative(options: KnativeOptions): StandInKnative {
  const { namespace, programs = () => true, cluster = sharedCluster() } = options;
  const kube = new Client(() => cluster);
  const services = new Map<string, KnativeServiceObject>();
  const available = new Set<string>();
  const childrenByUid = new Map<string | undefined, Children>();
  const watches = [
    kube.watch<KnativeServiceObject>(KNATIVE_SERVICE, { namespace }, (service, event) => {
      if (event === 'DELETED') services.delete(service.metadata.name);
      else services.set(service.metadata.name, service);
    }),
    kube.watch('apps/v1/Deployment', { namespace, labels: REVISION_LABEL }, ({ metadata, status }) => {
      if (status?.availableReplicas) available.add(metadata.name);
    }),
  ];

  const stateOf = ({ name, template }: Revision): Revision['state'] => {
    const cannotStart = template.spec.containers.some(({ image }) => image.includes('cannot-start'));
    if (options.fails?.(name) ?? cannotStart) return 'False';
    return available.has(`${name}-deployment`) ? 'True' : 'Unknown';
  };

  const reconcile = async (service: KnativeServiceObject): Promise<void> => {
    const { metadata, spec } = service;
    if (!spec) return;
    const children = childrenByUid.get(metadata.uid) ?? { revisions: [] };
    childrenByUid.set(metadata.uid, children);
    const { revisions } = children;

    if (!isDeepStrictEqual(revisions.at(-1)?.template, spec.template)) {
      const name = `${metadata.name}-${String(revisions.length + 1).padStart(5, '0')}`;
      const owned = { ...spec.template.metadata, name, namespace, ownerReferences: [ownerOf(service)] };
      const revision = { ...ref(KNATIVE_REVISION, name), metadata: owned, spec: spec.template.spec };
      await kube.apply(revision);
      revisions.push({ name, template: spec.template, state: 'Unknown' });
    }
    for (const revision of revisions) if (revision.state === 'Unknown') revision.state = stateOf(revision);
    const newest = revisions.at(-1) as Revision;
    const latestReady = revisions.findLast(({ state }) => state === 'True');

    const traffic = (spec.traffic ?? [{ percent: 100 }]).map(({ revisionName, percent = 0, tag }) => ({
      ...{ revisionName: revisionName ?? (latestReady ?? newest).name, latestRevision: !revisionName, percent },
      ...(tag && { tag }),
    }));
    const states = traffic.map(({ revisionName }) => revisions.find(({ name }) => name === revisionName)?.state);
    let routes: Omit<Condition, 'type'>;
    if (states.every((state) => state === 'True')) {
      // The status has a split one pass before the ingress does.
      if (isDeepStrictEqual(children.assigned, traffic) && programs(traffic)) children.programmed = traffic;
      children.assigned = traffic;
      const isProgrammed = isDeepStrictEqual(children.programmed, traffic);
      routes = isProgrammed ? { status: 'True' } : { status: 'Unknown', reason: 'IngressNotConfigured' };
    } else {
      const isStarting = states.every((state) => state === 'True' || state === 'Unknown');
      routes = { status: isStarting ? 'Unknown' : 'False', reason: 'RevisionMissing' };
    }

    const routed = [...traffic, ...(children.programmed ?? [])].map(({ revisionName }) => revisionName);
    for (const revision of revisions) {
      const replicas = routed.includes(revision.name) || revision.state === 'Unknown' ? 1 : 0;
      if (revision.replicas !== replicas) await kube.apply(deploymentOf(service, revision, replicas));
      revision.replicas = replicas;
    }

    const failure = { reason: 'RevisionFailed', message: `Revision "${newest.name}" failed.` };
    const configurations = { status: newest.state, ...(newest.state === 'False' && failure) };
    const worst = ['False', 'Unknown', 'True'].flatMap((status) =>
      [configurations, routes].filter((one) => one.status === status),
    );
    const status = {
      observedGeneration: metadata.generation,
      latestCreatedRevisionName: newest.name,
      latestReadyRevisionName: latestReady?.name,
      traffic: children.assigned,
      conditions: [
        { type: 'ConfigurationsReady', ...configurations },
        { type: 'Ready', ...worst[0] },
        { type: 'RoutesReady', ...routes },
      ],
    };
    if (!isDeepStrictEqual(children.status, status)) await kube.patchStatus(service, status);
    children.status = status;
  };

  let isStopping = false;
  let fault: unknown;
  const loop = (async () => {
    for (; !isStopping; await sleep(100)) {
      for (const service of services.values()) {
        await reconcile(service).catch((error) => {
          // Anything else is a deleted Service or a busy server, which the next pass gets over.
          if ([400, 422].includes(error.code)) fault ??= error;
        });
      }
    }
  })();

  return {
    async stop() {
      isStopping = true;
      for (const unwatch of watches) unwatch();
      await loop;
      if (fault) throw fault;
    },
  };
}

function ownerOf({ apiVersion, kind, metadata: { name, uid = '' } }: KubeObject<unknown, unknown>) {
  return { apiVersion, kind, name, uid };
}

function deploymentOf(service: KnativeServiceObject, { name, template }: Revision, replicas: number): KubeObject {
  const labels = { [REVISION_LABEL]: name };
  const { containers, volumes, serviceAccountName } = template.spec;
  const named = containers.map((container, position) => ({
    ...{ name: `user-container-${position}`, ...container },
    // Knative gives these two their port. A startup probe reaches the pod as it is.
    ...{ readinessProbe: undefined, livenessProbe: undefined },
  }));
  const { namespace } = service.metadata;
  return {
    ...ref('apps/v1/Deployment', name),
    metadata: { name: `${name}-deployment`, namespace, labels, ownerReferences: [ownerOf(service)] },
    spec: {
      replicas,
      selector: { matchLabels: labels },
      template: {
        metadata: { annotations: template.metadata?.annotations, labels: { ...template.metadata?.labels, ...labels } },
        spec: { containers: named, volumes, serviceAccountName },
      },
    },
  };
}
