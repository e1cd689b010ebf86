import type { Duration } from 'cdk8s';
import * as z from 'zod';
import { isLabelValue } from '../../lib/base/names';
import { dnsLabel, objectName, type Shape, strict, text } from '../../lib/base/schema';
import { positiveSeconds } from '../core/values';
import { type RunnerOptions, runnerOptionsSchema } from '../gate/runner-options';
import { type KustomizationOptions, kustomizationShape } from './kustomization-options';

/** The Flux source that contains the output of synth. */
export interface FluxSource {
  /**
   * The source's kind.
   *
   * @default 'GitRepository'
   */
  readonly kind?: 'GitRepository' | 'OCIRepository' | 'Bucket' | 'ExternalArtifact';

  /** The source's name. */
  readonly name: string;

  /**
   * The source's namespace.
   *
   * @default - the namespace of the Kustomizations
   */
  readonly namespace?: string;
}

/** How Flux applies a chart. */
export interface FluxOptions extends KustomizationOptions {
  /**
   * The Flux source that contains the output of synth.
   *
   * @default - the GitRepository `flux-system/flux-system`, which `flux bootstrap` creates
   */
  readonly source?: FluxSource;

  /**
   * The path of the output folder in the source, such as `'deploy/dist'`. Synth appends the environment and the chart.
   *
   * @default - the output folder's path from the working directory, which is right if `cdk8s.yaml` is at the root of
   * the repository
   */
  readonly path?: string;

  /**
   * The namespace of the Kustomizations.
   *
   * @default 'flux-system'
   */
  readonly namespace?: string;

  /**
   * A prefix for the name of each Kustomization, so that two apps or environments can share a cluster. Changing it
   * later deletes the old Kustomizations, together with the objects that they applied.
   *
   * @default - none
   */
  readonly namePrefix?: string;

  /**
   * Lets Flux decrypt SOPS Secrets. `secret` names the Secret that has the keys. Give `{}` to use Flux's cloud
   * identity.
   *
   * @default - nothing is decrypted
   */
  readonly decryption?: { readonly secret?: string };

  /**
   * The ServiceAccount, in the namespace of the Kustomizations, that Flux impersonates.
   *
   * @default - Flux uses its own permissions
   */
  readonly serviceAccount?: string;

  /**
   * How often Flux corrects drift. A new commit is applied at once, whatever the interval is.
   *
   * @default Duration.minutes(10)
   */
  readonly interval?: Duration;

  /**
   * The shard key of the kustomize-controller that serves these Kustomizations.
   *
   * @default - the main controller
   */
  readonly shard?: string;

  /**
   * Kustomizations from outside this app that must be ready first, such as the one that installs Knative.
   * Between the charts of this app, use `chart.addDependency`. A chart's list is added to the app's.
   *
   * @default - none
   */
  readonly dependsOn?: readonly { readonly name: string; readonly namespace?: string }[];

  /**
   * Creates the chart's namespace where the cluster lacks it and no chart declares it. An existing one is not touched.
   *
   * @default true
   */
  readonly createNamespace?: boolean;
}

/**
 * The settings of one chart, for `app.configure`. A setting that you leave out comes from the enclosing chart, or from
 * the app.
 */
export interface ChartOptions extends FluxOptions {
  /**
   * The name of the Kustomization that applies `release/`.
   *
   * @default - `namePrefix` and the chart's name
   */
  readonly name?: string;

  /**
   * The name of the Kustomization that applies `gate/`.
   *
   * @default - `name` and `-gate`
   */
  readonly gateName?: string;

  /**
   * The name of the Kustomization that reports how a release has ended. Only a chart with a runner has one.
   *
   * @default - `name` and `-verdict`, shortened with a hash if that is over 63 characters
   */
  readonly verdictName?: string;

  /**
   * The settings of the pod of this chart's runner.
   *
   * @default - the app's `runner`
   */
  readonly runner?: RunnerOptions;
}

/** @internal */
export function isInsideRepository(path: string): boolean {
  return !/^([/\\]|[A-Za-z]:)/.test(path) && !path.split(/[/\\]/).includes('..');
}

const shape: Shape<FluxOptions> = {
  ...kustomizationShape,
  source: strict<FluxSource>({
    kind: z.enum(['GitRepository', 'OCIRepository', 'Bucket', 'ExternalArtifact']).optional(),
    name: objectName,
    namespace: dnsLabel.optional(),
  }).optional(),
  path: z.string().refine(isInsideRepository, "a path from the root of the repository, with no '..'").optional(),
  namespace: dnsLabel.optional(),
  namePrefix: z.string().optional(),
  decryption: strict<{ secret?: string }>({ secret: objectName.optional() }).optional(),
  serviceAccount: objectName.optional(),
  interval: positiveSeconds.optional(),
  shard: text.refine(isLabelValue, 'a valid label value').optional(),
  dependsOn: z
    .array(strict<{ name: string; namespace?: string }>({ name: objectName, namespace: dnsLabel.optional() }))
    .optional(),
  createNamespace: z.boolean().optional(),
};

/** @internal */
export const fluxOptionsSchema = strict<FluxOptions>(shape);

/** @internal */
export const chartOptionsSchema = strict<ChartOptions>({
  ...shape,
  name: text.optional(),
  gateName: text.optional(),
  verdictName: text.optional(),
  runner: runnerOptionsSchema.optional(),
});
