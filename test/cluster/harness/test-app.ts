import type { Client } from './client';
import { REVISION_LABEL } from './knative';
import { jobOf, type Pod } from './kubelet/pod';
import { condition } from './objects';
import type { Prometheus, Series } from './prometheus';

/** How one pod answers. */
export interface Behaviour {
  /** Requests a second. @default 100 */
  readonly rate?: number;
  /** The percentage of them that end in a 500. @default 0 */
  readonly errors?: number;
  /** How long each takes. @default 20 */
  readonly millis?: number;
}

/**
 * The request series of every ready pod in a namespace, for a real Prometheus to scrape: the application's own for
 * each pod, and Kourier's for each Knative revision.
 */
export interface TestApp {
  /** Replaces what decides each pod's answers. It is asked at each scrape. */
  behave(behaviour: (pod: Pod) => Behaviour | undefined): void;
  stop(): void;
}

const BUCKET_MILLIS = [25, 100, 250, 1000, 5000, Infinity];

/** The tag of a pod's image. */
export function tagOf(pod: { spec?: { containers: readonly { image: string }[] } } | undefined): string {
  return pod?.spec?.containers[0]?.image.split(':').at(-1) ?? '';
}

export function isServing(pod: Pod): boolean {
  return !jobOf(pod) && !pod.metadata.deletionTimestamp && condition(pod as object, 'Ready')?.status === 'True';
}

/** Takes over all that `prometheus` scrapes. At first, pods whose image's tag holds `bad` fail a fifth of their requests. */
export function startTestApp(prometheus: Prometheus, kube: Client, namespace: string): TestApp {
  let behaviourOf = (pod: Pod): Behaviour | undefined => ({ errors: tagOf(pod).includes('bad') ? 20 : 0 });
  const pods = new Map<string, Pod>();
  const stop = kube.watch<Pod>('v1/Pod', { namespace }, (pod, event) => {
    if (event === 'DELETED' || !isServing(pod)) pods.delete(pod.metadata.name);
    else pods.set(pod.metadata.name, pod);
  });
  prometheus.expose(() => [...pods.values()].flatMap((pod) => seriesOf(pod, behaviourOf(pod) ?? {})));
  return {
    behave(behaviour) {
      behaviourOf = behaviour;
    },
    stop,
  };
}

function seriesOf({ metadata }: Pod, { rate = 100, errors = 0, millis = 20 }: Behaviour): Series[] {
  const { name: pod, namespace } = metadata;
  const histogram = (count: string, bucket: string, status: string, unit: number, labels: object): Series[] => [
    // As with a real client library, a status has no series before it has occurred.
    ...Object.entries({ 200: 100 - errors, 500: errors })
      .filter(([, percent]) => percent > 0)
      .map(([code, percent]) => ({ name: count, labels: { ...labels, [status]: code }, rate: (rate * percent) / 100 })),
    ...BUCKET_MILLIS.map((bound) => ({
      name: bucket,
      labels: { ...labels, le: bound === Infinity ? '+Inf' : String(bound / unit) },
      rate: millis <= bound ? rate : 0,
    })),
  ];

  const own = 'http_request_duration_seconds';
  const series = histogram(`${own}_count`, `${own}_bucket`, 'status', 1000, { namespace, pod });
  const revision = metadata.labels?.[REVISION_LABEL];
  if (!revision) return series;
  const envoy = 'envoy_cluster_upstream_rq';
  const labels = { envoy_cluster_name: `${namespace}/${revision}`, instance: pod };
  return [...series, ...histogram(envoy, `${envoy}_time_bucket`, 'envoy_response_code', 1, labels)];
}
