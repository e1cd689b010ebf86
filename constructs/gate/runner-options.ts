import { JsonPatch } from 'cdk8s';
import * as z from 'zod';
import type { JsonObject } from '../../lib/base/json';
import { parseJson, stringifyJson } from '../../lib/base/json-text';
import { strict, text, textMap } from '../../lib/base/schema';
import { restrictedPod } from '../../lib/synth/gate/pod-defaults';
import { RUNNER_VARIABLES, type RunnerPod } from '../../lib/synth/gate/runner-objects';
import { MESHES, type Mesh, sidecarMarks } from '../../lib/systems/mesh/sidecars';
import { jsonPatches } from '../core/values';
import { type ContainerResources, resourcesSchema, resourcesSpec } from '../pod/container';
import { type EnvValue, envSchema, envSpec } from '../pod/env';
import { type PodOptions, podShape, podSpec } from '../pod/pod';

/**
 * The pod of the runner, the Job that runs a chart's release Jobs, upgrades and canaries. A change to these options
 * starts a new runner, which repeats no finished work.
 */
export interface RunnerOptions extends Omit<PodOptions, 'volumes' | 'serviceAccount'> {
  /**
   * Any image with Node 20 or later on its path. The script comes from a ConfigMap.
   *
   * @default 'node:24.22.0-alpine3.24'
   */
  readonly image?: string;

  /**
   * The requests and limits of the runner's container.
   *
   * @default - requests of 20m and 96Mi, and limits of 500m and 192Mi
   */
  readonly resources?: ContainerResources;

  /**
   * Adds this mesh's sidecar, for a metric source or a webhook that accepts only mTLS. It needs native sidecars (Istio
   * 1.24 or Linkerd 2.15, or later), because the Job must be able to end.
   *
   * @default - no sidecar
   */
  readonly mesh?: Mesh;

  /**
   * How many lines from the end of a failed container's log are copied into the runner's log. The last of them also go
   * into the failure message, which reaches Events, the ledger and `event` webhooks. With 0, the runner gets no
   * permission to read logs.
   *
   * @default 20
   */
  readonly logLines?: number;

  /**
   * Environment variables for the runner, such as `HTTPS_PROXY` and `NO_PROXY`. Tasks do not get them.
   *
   * @default - none
   */
  readonly env?: Readonly<Record<string, EnvValue>>;

  /**
   * Annotations of the runner's ServiceAccount, `<chart>-gate`, such as the one that gives it a cloud identity.
   *
   * @default - none
   */
  readonly serviceAccountAnnotations?: Readonly<Record<string, string>>;

  /**
   * JSON patches for any other field of the runner's Job.
   *
   * @default - none
   */
  readonly patches?: readonly JsonPatch[];
}

const { volumes: _volumes, serviceAccount: _serviceAccount, ...runnerPodShape } = podShape;

/** @internal */
export const runnerOptionsSchema = strict<RunnerOptions>({
  ...runnerPodShape,
  image: text.optional(),
  resources: resourcesSchema.optional(),
  mesh: z.enum(MESHES).optional(),
  logLines: z.int().min(0).max(500).optional(),
  env: envSchema
    .refine((env) => !RUNNER_VARIABLES.some((name) => name in env), `none of ${RUNNER_VARIABLES.join(', ')}`)
    .optional(),
  serviceAccountAnnotations: textMap.optional(),
  patches: jsonPatches.optional(),
});

/** @internal */
export function runnerPod(options: RunnerOptions, onFailedPatch: (message: string) => void): RunnerPod {
  const plain = (fields: object): JsonObject => parseJson(stringifyJson(fields));
  const sidecar = sidecarMarks(options.mesh);
  return {
    labels: { ...sidecar.labels, ...options.podLabels },
    annotations: { ...sidecar.annotations, ...options.podAnnotations },
    spec: plain({ ...podSpec(options), securityContext: restrictedPod(options.podSecurityContext) }),
    container: plain({ image: options.image, resources: options.resources && resourcesSpec(options.resources) }),
    env: envSpec(options.env ?? {}).map(plain),
    accountAnnotations: options.serviceAccountAnnotations,
    patch(job) {
      if (!options.patches) return job;
      try {
        return JsonPatch.apply(plain(job), ...options.patches);
      } catch (error) {
        onFailedPatch(String(error instanceof Error ? error.message : error).split('\n')[0] ?? '');
        return job;
      }
    },
  };
}
