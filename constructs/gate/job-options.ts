import type { ApiObject, Duration } from 'cdk8s';
import type { Construct } from 'constructs';
import * as z from 'zod';
import { contentHash } from '../../lib/base/hash';
import { ensureMap } from '../../lib/base/json';
import { withSuffix } from '../../lib/base/names';
import { count, type Shape } from '../../lib/base/schema';
import type { KubeObject } from '../../lib/kube/object';
import { ON_INSTALL, ROLE } from '../../lib/protocol/conventions';
import type { JobTask } from '../../lib/protocol/plan';
import { allowSubstitution, NO_SUBSTITUTION } from '../../lib/synth/gate/config';
import { restrictedContainer, restrictedPod } from '../../lib/synth/gate/pod-defaults';
import { MESHES, type Mesh, sidecarMarks } from '../../lib/systems/mesh/sidecars';
import { declareObject } from '../core/declare';
import type { PropMap } from '../core/notes';
import { millisOf, positiveSeconds, secondsOf } from '../core/values';
import { type ContainerOptions, containerSpec } from '../pod/container';
import { type PodOptions, podShape, podSpec } from '../pod/pod';
import type { GateBuilder } from './gate-builder';

/**
 * The settings of a Job that the runner starts. Its pod meets Pod Security `restricted`, and runs as user 65532 unless
 * a security context sets `runAsUser` or `runAsNonRoot`. It gets a sidecar only with `mesh`, and an API token only with
 * a `serviceAccount`.
 */
export interface JobOptions extends PodOptions {
  /**
   * The number of retries after a pod has failed or was evicted.
   *
   * @default 0
   */
  readonly retries?: number;

  /**
   * Kills the Job and fails it after this long, retries included.
   *
   * @default - no time limit
   */
  readonly timeout?: Duration;

  /**
   * Fails the Job when no pod of it has been running for this long, as with a wrong image or a missing Secret.
   *
   * @default Duration.minutes(10)
   */
  readonly startTimeout?: Duration;

  /**
   * Adds this mesh's sidecar, so that the Job can call pods that accept only mTLS. The sidecar starts before the Job's
   * container. With `'linkerd'` the pod also gets its ServiceAccount's token, which Linkerd needs.
   *
   * @default - no sidecar, even in a namespace that injects one
   */
  readonly mesh?: Mesh;

  /**
   * Whether Flux substitutes the chart's `postBuild` variables in this Job. Set it to `false` for a shell script that
   * uses `${NAME}` or `$$` itself.
   *
   * @default true
   */
  readonly substitute?: boolean;
}

/** @internal */
export const jobShape: Shape<JobOptions> = {
  ...podShape,
  retries: count.optional(),
  timeout: positiveSeconds.optional(),
  startTimeout: positiveSeconds.optional(),
  mesh: z.enum(MESHES).optional(),
  substitute: z.boolean().optional(),
};

/** @internal */
export interface TemplatePlace {
  readonly id: string;
  /** The start of its name, to which synth adds a hash. */
  readonly name: string;
  /** A new cluster runs it before its chart's release exists. */
  readonly onInstall: boolean;
  readonly props: PropMap;
}

/**
 * Declares a Job as a suspended template, of which the runner starts a copy when it is due.
 *
 * @internal
 */
export function declareTemplate(
  author: Construct,
  place: TemplatePlace,
  container: ContainerOptions,
  options: JobOptions,
): ApiObject {
  const main = {
    ...containerSpec(container),
    name: container.name ?? 'main',
    securityContext: restrictedContainer(container.securityContext),
    terminationMessagePolicy: 'FallbackToLogsOnError',
  };
  const sidecar = sidecarMarks(options.mesh);
  const manifest = {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: {
      name: place.name,
      labels: { [ROLE]: 'template' },
      annotations: { ...NO_SUBSTITUTION, ...(place.onInstall ? { [ON_INSTALL]: 'true' } : {}) },
    },
    spec: {
      suspend: true,
      backoffLimit: options.retries ?? 0,
      activeDeadlineSeconds: secondsOf(options.timeout),
      // By default a second pod starts while the first is still shutting down.
      podReplacementPolicy: 'Failed',
      template: {
        metadata: {
          labels: { ...sidecar.labels, ...options.podLabels },
          annotations: {
            ...sidecar.annotations,
            'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false',
            ...options.podAnnotations,
          },
        },
        spec: {
          ...podSpec(options),
          restartPolicy: 'Never',
          automountServiceAccountToken: options.serviceAccount || options.mesh === 'linkerd' ? undefined : false,
          securityContext: restrictedPod(options.podSecurityContext, container.securityContext),
          containers: [main],
        },
      },
    },
  };
  return declareObject(author, place.id, manifest, {
    props: place.props,
    folder: 'gate',
  });
}

/**
 * Completes a rendered template, and gives the task that runs it. A Job's pod template is immutable, so its name has
 * to change with it.
 *
 * @internal
 */
export function finishTemplate(
  gate: GateBuilder,
  author: Construct,
  job: KubeObject,
  when: 'before' | 'after',
  options: JobOptions,
): Omit<JobTask, 'id' | 'checksum'> {
  if (when === 'before') gate.useConfigCopies(ensureMap(job, 'spec', 'template', 'spec'), author);
  if (gate.substitutes && options.substitute !== false) allowSubstitution(job);
  const { name } = job.metadata;
  job.metadata.name = withSuffix(name, contentHash([gate.chart, name, job.spec]));
  return {
    type: 'job',
    template: job.metadata.name,
    startTimeoutMs: options.startTimeout ? millisOf(options.startTimeout) : 600_000,
  };
}
