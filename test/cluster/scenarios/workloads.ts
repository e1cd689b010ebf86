import { ApiObject, type Chart, Duration } from 'cdk8s';
import {
  KnativeRollout,
  KnativeService,
  Metric,
  ReplicaRollout,
  type RolloutAnalysis,
  WorkerRollout,
} from 'cdk8s-rollouts';
import { onTestFinished } from 'vitest';
import {
  condition,
  isServing,
  KNATIVE_REVISION,
  KNATIVE_SERVICE,
  type KnativeServiceObject,
  type KubeObject,
  type Pod,
  tagOf,
} from '../harness';
import type { Environment } from './environment';

/** One commit's `web`, and its rollout, called `rollout`. */
export interface Release {
  /** Of the image. The test app fails requests if it holds `bad`. */
  readonly tag: string;
  /** The content of a ConfigMap that the pods use. @default - they use none */
  readonly config?: string;
  /** Pauses at the first of the two steps. */
  readonly pause?: boolean;
  readonly analysis?: Partial<RolloutAnalysis>;
  readonly progressDeadline?: Duration;
}

/** The load on each image tag that has any: percent for Knative, ready endpoints or ready pods for the others. */
export type Load = Record<string, number>;

export interface Kind {
  readonly name: 'KnativeRollout' | 'ReplicaRollout' | 'WorkerRollout';
  define(environment: Environment, release: Release): (chart: Chart) => void;
  /** Records each change of the load until the test ends, and gives a way to read them all. */
  watchLoad(environment: Environment): () => Load[];
  /** The load of a version that has it all. */
  readonly whole: number;
  /** The old and the new version's load at each step. */
  readonly steps: readonly [readonly [number, number], readonly [number, number]];
}

export const THRESHOLD = 2;

/** Rounds of a second. A busy machine can miss a scrape, so a round with no data waits. */
export function analysisOf({ prometheus }: Environment, more?: Partial<RolloutAnalysis>): RolloutAnalysis {
  const options = { interval: Duration.seconds(3), noData: 'wait' } as const;
  return {
    interval: Duration.seconds(1),
    threshold: THRESHOLD,
    prometheus: { address: prometheus },
    metrics: [Metric.successRate({ min: 99, ...options }), Metric.latency({ max: Duration.millis(500), ...options })],
    ...more,
  };
}

function containerOf(chart: Chart, { tag, config }: Release) {
  const image = `registry.example/web:${tag}`;
  if (config === undefined) return { image };
  new ApiObject(chart, 'settings', {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: 'settings' },
    data: { config },
  });
  return { image, envFrom: [{ configMapRef: { name: 'settings' } }] };
}

export function deployment(chart: Chart, release: Release, replicas?: number, name = 'web') {
  const labels = { app: name, track: 'stable' };
  const container = { name, ...containerOf(chart, release), resources: { requests: { cpu: '100m' } } };
  return new ApiObject(chart, name, {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name },
    spec: {
      replicas,
      selector: { matchLabels: labels },
      strategy: { rollingUpdate: { maxSurge: '100%', maxUnavailable: 0 } },
      template: { metadata: { labels }, spec: { containers: [container] } },
    },
  });
}

export function knativeService(chart: Chart, release: Release, name = 'web') {
  const { image, envFrom } = containerOf(chart, release);
  return new KnativeService(chart, name, { container: { image, envFrom: envFrom && [{ configMap: 'settings' }] } });
}

function optionsOf(environment: Environment, { analysis, progressDeadline }: Release) {
  return { analysis: analysisOf(environment, analysis), progressDeadline };
}

/** Calls `listener` with all objects of a type, at each change of one. */
export function watchAll<T extends Pick<KubeObject, 'metadata'>>(
  { delivery: { kube, namespace } }: Environment,
  type: string,
  listener: (all: T[]) => void,
  labels?: string,
) {
  const all = new Map<string, T>();
  const stop = kube.watch<T>(type, { namespace, labels }, (object, event) => {
    if (event === 'DELETED') all.delete(object.metadata.name);
    else all.set(object.metadata.name, object);
    listener([...all.values()]);
  });
  onTestFinished(stop);
}

/** Each change of some weights by name, summed by the image tag of the pod or revision of that name. */
function timeline(environment: Environment, type: string) {
  const tags = new Map<string, string>();
  watchAll<Pod>(environment, type, (all) => {
    for (const object of all) tags.set(object.metadata.name, tagOf(object));
  });
  const moments: (readonly [name: string, weight: number])[][] = [];
  const read = () => {
    const loads = moments.map((weights) => {
      const load: Load = {};
      for (const [name, weight] of weights.filter(([, weight]) => weight > 0)) {
        const tag = tags.get(name) ?? name;
        load[tag] = (load[tag] ?? 0) + weight;
      }
      return load;
    });
    const keyOf = (load?: Load) => String(load && Object.entries(load).sort());
    return loads.filter((load, position) => position === 0 || keyOf(load) !== keyOf(loads[position - 1]));
  };
  return { moments, read };
}

export const knative: Kind = {
  name: 'KnativeRollout',
  whole: 100,
  steps: [
    [90, 10],
    [50, 50],
  ],
  define: (environment, release) => (chart) => {
    const steps = [{ percent: 10, pause: release.pause }, 50];
    new KnativeRollout(chart, 'rollout', {
      target: knativeService(chart, release),
      steps,
      ...optionsOf(environment, release),
    });
  },
  watchLoad(environment) {
    const { moments, read } = timeline(environment, KNATIVE_REVISION);
    watchAll<KnativeServiceObject>(environment, KNATIVE_SERVICE, ([service]) => {
      if (!service || condition(service, 'RoutesReady')?.status !== 'True') return;
      moments.push(
        (service.status?.traffic ?? []).map(({ revisionName = '', percent = 0 }) => [revisionName, percent]),
      );
    });
    return read;
  },
};

type EndpointSlice = KubeObject & { endpoints?: { conditions: { ready?: boolean }; targetRef: { name: string } }[] };

export const replica: Kind = {
  name: 'ReplicaRollout',
  whole: 3,
  steps: [
    [3, 1],
    [3, 2],
  ],
  define: (environment, release) => (chart) => {
    const steps = [{ percent: 25, pause: release.pause }, 40];
    const target = deployment(chart, release, 3);
    new ReplicaRollout(chart, 'rollout', { target, port: 8080, steps, ...optionsOf(environment, release) });
  },
  watchLoad(environment) {
    const { moments, read } = timeline(environment, 'v1/Pod');
    const record = (slices: EndpointSlice[]) => {
      const ready = slices.flatMap(({ endpoints }) => endpoints ?? []).filter(({ conditions }) => conditions.ready);
      moments.push(ready.map(({ targetRef }) => [targetRef.name, 1]));
    };
    watchAll(environment, 'discovery.k8s.io/v1/EndpointSlice', record, 'kubernetes.io/service-name=web');
    return read;
  },
};

export const worker: Kind = {
  name: 'WorkerRollout',
  whole: 2,
  steps: [
    [2, 1],
    [2, 2],
  ],
  define: (environment, release) => (chart) => {
    const steps = [{ pods: 1, pause: release.pause }, { pods: 2 }];
    new WorkerRollout(chart, 'rollout', {
      target: deployment(chart, release, 2),
      steps,
      ...optionsOf(environment, release),
    });
  },
  watchLoad(environment) {
    const { moments, read } = timeline(environment, 'v1/Pod');
    watchAll<Pod>(environment, 'v1/Pod', (pods) =>
      moments.push(pods.filter(isServing).map(({ metadata }) => [metadata.name, 1])),
    );
    return read;
  },
};

/** Gives up a stable pod for each canary pod. */
export const replacingWorker: Kind = {
  ...worker,
  whole: 3,
  steps: [
    [2, 1],
    [1, 2],
  ],
  define: (environment, release) => (chart) => {
    new WorkerRollout(chart, 'rollout', {
      target: deployment(chart, release, 3),
      steps: [{ pods: 1, pause: release.pause }, { pods: 2 }],
      replaceStable: true,
      ...optionsOf(environment, release),
    });
  },
};

export const KINDS = [knative, replica, worker];
