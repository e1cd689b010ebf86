import * as z from 'zod';
import { parseDuration } from '../base/duration';
import { httpUrl, strict } from '../base/schema';
import { type FlaggerCluster, flaggerClusterSchema } from './flagger/settings';
import { type FluxCluster, fluxClusterSchema } from './flux/settings';
import { type KnativeCluster, knativeClusterSchema } from './knative/settings';

/** Facts about the cluster that synth cannot see. If a rule needs a fact that you have not given, it only warns. */
export interface Cluster {
  /**
   * The address of Prometheus inside the cluster.
   *
   * @default - Flagger's built-in metrics use Flagger's own setting; any other metric must name its server
   */
  readonly prometheus?: string;

  /**
   * How often Prometheus scrapes the pods, such as `30s`. Synth then warns of a query window that is too short for two
   * scrapes.
   *
   * @default - rollouts allow for any interval up to one minute
   */
  readonly scrapeInterval?: string;

  /**
   * A folder or a file with the cluster's CustomResourceDefinitions, relative to the working directory. The fields of
   * custom resources are checked against them.
   *
   * @default - only the CRDs among the objects are used
   */
  readonly crds?: string;

  /**
   * How Flux is set up.
   *
   * @default - the version is read from Flux's own manifests, where they are among the objects
   */
  readonly flux?: FluxCluster;

  /**
   * How Knative Serving is set up.
   *
   * @default - nothing is known of Knative
   */
  readonly knative?: KnativeCluster;

  /**
   * How Flagger is set up.
   *
   * @default - Flagger runs with its default flags
   */
  readonly flagger?: FlaggerCluster;
}

/** @internal */
export const clusterSchema = strict<Cluster>({
  prometheus: httpUrl.optional(),
  scrapeInterval: z
    .string()
    .refine((text) => (parseDuration(text) ?? 0) >= 1, "a duration with its unit, such as '30s'")
    .optional(),
  crds: z.string().min(1).optional(),
  flux: fluxClusterSchema.optional(),
  knative: knativeClusterSchema.optional(),
  flagger: flaggerClusterSchema.optional(),
});
