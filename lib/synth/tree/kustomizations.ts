import type { JsonObject } from '../../base/json';
import type { KubeObject } from '../../kube/object';
import { ENDED, SIGNAL } from '../../protocol/conventions';
import type { Folder } from '../../protocol/output-layout';
import { FLAGGER_API } from '../../systems/flagger/names';
import { CANARY_HEALTH } from '../../systems/flagger/status';
import { KUSTOMIZE_API, SHARD } from '../../systems/flux/names';
import { KNATIVE_API } from '../../systems/knative/names';

export interface KustomizationRef extends JsonObject {
  name: string;
  namespace?: string;
}

/** How Flux applies one chart, with every default filled in. */
export interface FluxSettings {
  readonly names: Readonly<Record<Folder, string>>;
  readonly namespace: string;
  readonly sourceRef: JsonObject;
  /** The chart's folder, from the root of the source. */
  readonly path: string;
  readonly interval: string;
  readonly decryption?: JsonObject;
  readonly serviceAccountName?: string;
  readonly shard?: string;
}

const OBSERVED =
  'has(status.conditions) && has(status.observedGeneration) && status.observedGeneration == metadata.generation';
const readyIs = (value: string): string =>
  `${OBSERVED} && status.conditions.exists(c, c.type == 'Ready' && c.status == '${value}')`;

// Flux's wait for a Job holds one of its four workers, and it ignores health expressions for Jobs. So each runner's Job
// has a Lease beside it that counts as failed until the runner ends, which ends each wait at once.
const RUNNER_HEALTH: JsonObject = {
  apiVersion: 'coordination.k8s.io/v1',
  kind: 'Lease',
  current: 'true',
  failed:
    `has(metadata.labels) && '${SIGNAL}' in metadata.labels && ` +
    `!(has(metadata.annotations) && '${ENDED}' in metadata.annotations)`,
};

// Without these, Flux takes every Canary, and a Knative object that has no status yet, for healthy. They are the same
// for every chart and commit: Flux can run a Kustomization's old spec on new files, so a spec must not follow content.
const RELEASE_HEALTH: JsonObject[] = [
  RUNNER_HEALTH,
  ...['Service', 'Route'].map((kind) => ({
    apiVersion: KNATIVE_API,
    kind,
    current: readyIs('True'),
    failed: readyIs('False'),
  })),
  {
    apiVersion: FLAGGER_API,
    kind: 'Canary',
    ...CANARY_HEALTH,
  },
];

// A Kustomization that waits holds one of the controller's four workers, so it gives up early and tries again soon.
const WAITING = {
  gate: { retryInterval: '15s', timeout: '30s', wait: true },
  release: { retryInterval: '30s', timeout: '30s', wait: true },
};

/** Flux's error events about a gate or a release that is only still running, as RE2 for an Alert's `exclusionList`. */
export const STILL_RUNNING: readonly string[] = [
  // The Lease alone: with a failed Job, or anything else that has failed, the list is longer.
  String.raw`stalled resources: \[Lease/[^ ]+ status: 'Failed'\]$`,
  // Whatever else is late beside a Canary shows once that has ended.
  String.raw`timeout waiting for: \[(.*, )?Canary/[^ ]+ status: 'InProgress'`,
  // A Deployment that is too slow fails by its own deadline.
  String.raw`timeout waiting for: \[(Deployment/[^ ]+ status: 'InProgress'(, )?)+\]$`,
];

/** The Flux Kustomization of one folder of a chart. `gateWaitsFor` holds the releases that come first. */
export function kustomizationFor(
  folder: Folder,
  settings: FluxSettings,
  gateWaitsFor: readonly KustomizationRef[],
): KubeObject {
  const { names, path } = settings;
  const dependsOn = folder === 'gate' ? [...gateWaitsFor] : [{ name: names.gate }];
  return kustomization({ ...settings, path: `${path}/${folder}` }, names[folder], dependsOn, {
    ...WAITING[folder],
    healthCheckExprs: folder === 'release' ? RELEASE_HEALTH : [RUNNER_HEALTH],
  });
}

/** It waits for nothing and nothing waits for it, so a fixed image is committed however red the charts are. */
export function imagesKustomization(settings: FluxSettings): KubeObject {
  return kustomization(settings, settings.names.release, [], { retryInterval: '1m' });
}

function kustomization(
  settings: FluxSettings,
  name: string,
  dependsOn: KustomizationRef[],
  rest: JsonObject,
): KubeObject {
  const { namespace, shard } = settings;
  return {
    apiVersion: KUSTOMIZE_API,
    kind: 'Kustomization',
    metadata: { labels: shard === undefined ? undefined : { [SHARD]: shard }, name, namespace },
    spec: {
      sourceRef: settings.sourceRef,
      path: settings.path,
      dependsOn: dependsOn.length > 0 ? dependsOn : undefined,
      serviceAccountName: settings.serviceAccountName,
      decryption: settings.decryption,
      prune: true,
      interval: settings.interval,
      ...rest,
    },
  };
}
