import { posix } from 'node:path';
import { formatDuration, parseDuration } from '../../base/duration';
import type { JsonObject } from '../../base/json';
import { ensureMap, textAt } from '../../base/json';
import type { KubeObject } from '../../kube/object';
import type { Folder } from '../../protocol/output-layout';
import { VERDICT_FOLDER } from '../../protocol/output-layout';
import { FLAGGER_API } from '../../systems/flagger/names';
import { CANARY_HEALTH } from '../../systems/flagger/status';
import { KUSTOMIZE_API, SHARD } from '../../systems/flux/names';
import { KNATIVE_API } from '../../systems/knative/names';
import { rolloutDurationAt } from '../../systems/knative/rollout-duration';
import { runnerHasNotSucceeded, verdictIsKnown } from './ready-expressions';

export interface KustomizationRef extends JsonObject {
  name: string;
  namespace?: string;
  readyExpr?: string;
}

/** How Flux applies one chart, with every default filled in. */
export interface FluxSettings {
  readonly names: Readonly<Record<Folder | 'verdict', string>>;
  readonly namespace: string;
  readonly sourceRef: JsonObject;
  /** The chart's folder, from the root of the source. */
  readonly path: string;
  /** The folder of the whole tree, from the same root. */
  readonly root: string;
  readonly interval: string;
  readonly decryption?: JsonObject;
  readonly serviceAccountName?: string;
  readonly shard?: string;
  /** The gate and the release have the same, so that a canary gets the values that its release gets. */
  readonly postBuild?: JsonObject;
}

const OBSERVED =
  'has(status.conditions) && has(status.observedGeneration) && status.observedGeneration == metadata.generation';
const readyIs = (value: string): string =>
  `${OBSERVED} && status.conditions.exists(c, c.type == 'Ready' && c.status == '${value}')`;

// Without these, Flux takes every Canary, and a Knative object that has no status yet, for healthy. They are the same
// for every chart and commit: Flux can run a Kustomization's old spec on new files, so a spec must not follow content.
const RELEASE_HEALTH: JsonObject[] = [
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

/** Nothing is waited for, so only an apply can fail. */
const APPLY_ONLY = { retryInterval: '1m', timeout: '2m' };

// Each health check that fails or times out is an error event. So slow pods get time, and a failure is repeated seldom.
const HEALTH_TIMEOUT_MS = 300_000;
const HEALTHY = {
  retryInterval: '10m',
  timeout: formatDuration(HEALTH_TIMEOUT_MS),
  wait: true,
  healthCheckExprs: RELEASE_HEALTH,
};

/** The Flux Kustomization of one folder of a chart, as it is with no runner. `orderCharts` adds what it depends on. */
export function kustomizationFor(folder: Folder, settings: FluxSettings): KubeObject {
  const { names, path } = settings;
  return kustomization(
    { ...settings, path: `${path}/${folder}` },
    names[folder],
    [],
    folder === 'gate' ? APPLY_ONLY : HEALTHY,
  );
}

/** A Knative object is not Ready during its gradual rollout, so the health check gets that time on top. */
export function allowForGradualRollouts(release: KubeObject, objects: readonly KubeObject[]): void {
  const durations = objects.flatMap((object) => {
    const field = rolloutDurationAt(object);
    return (field && parseDuration(textAt(object, ...field) ?? '')) ?? [];
  });
  if (durations.length > 0)
    ensureMap(release, 'spec').timeout = formatDuration(HEALTH_TIMEOUT_MS + Math.max(...durations));
}

/** The runner judges the health of its release, which takes none of Flux's workers. */
export function leaveHealthToRunner(release: KubeObject): void {
  Object.assign(ensureMap(release, 'spec'), APPLY_ONLY, { wait: undefined, healthCheckExprs: undefined });
}

/** A plain entry proves that `dep` is at this commit, before and after the expression has looked at it. */
export function atThisCommit(dep: KustomizationRef, readyExpr: string): KustomizationRef[] {
  return [{ ...dep }, { ...dep, readyExpr }, { ...dep }];
}

/** It applies nothing. It waits until the runner has a verdict, and then is Ready or fails at once. */
export function verdictKustomization(chart: string, settings: FluxSettings): KubeObject {
  const { names, namespace, root } = settings;
  const gate = { apiVersion: KUSTOMIZE_API, kind: 'Kustomization' };
  return kustomization(
    { ...settings, path: `./${posix.join(root, VERDICT_FOLDER)}`, decryption: undefined, postBuild: undefined },
    names.verdict,
    atThisCommit({ name: names.gate }, verdictIsKnown(chart)),
    {
      retryInterval: '15m',
      timeout: '30s',
      healthChecks: [{ ...gate, name: names.gate, namespace }],
      healthCheckExprs: [{ ...gate, current: 'true', failed: runnerHasNotSucceeded(chart) }],
    },
  );
}

/** It waits for nothing and nothing waits for it, so a fixed image is committed however red the charts are. */
export function imagesKustomization(settings: FluxSettings): KubeObject {
  return kustomization({ ...settings, postBuild: undefined }, settings.names.release, [], { retryInterval: '1m' });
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
      postBuild: settings.postBuild,
      prune: true,
      interval: settings.interval,
      ...rest,
    },
  };
}
