import * as z from 'zod';
import { strict, text, textMap } from '../../lib/base/schema';
import { parseImage } from '../../lib/kube/image';

/** A Helm chart, rendered by `helm template` at each synth. No Helm release exists in the cluster. */
export interface HelmChart {
  /** The chart: a folder, an archive, an `oci://` reference, or a name in `repository`. */
  readonly chart: string;

  /**
   * The URL of the Helm repository.
   *
   * @default - `chart` is a path or an `oci://` reference
   */
  readonly repository?: string;

  /**
   * The chart's version. Required for a chart that is not on disk, so that the output changes only with a commit.
   *
   * @default - the version on disk
   */
  readonly version?: string;

  /**
   * The release name that the templates see.
   *
   * @default - the construct's id
   */
  readonly releaseName?: string;

  /**
   * The Helm values. They override those of `valuesFiles`.
   *
   * @default - the chart's own values
   */
  readonly values?: Readonly<Record<string, unknown>>;

  /**
   * Files with Helm values.
   *
   * @default - none
   */
  readonly valuesFiles?: readonly string[];

  /**
   * The version of Kubernetes that the templates see.
   *
   * @default - the version that your Helm was built for
   */
  readonly kubeVersion?: string;

  /**
   * Additional APIs that the templates see, such as `monitoring.coreos.com/v1`.
   *
   * @default - none
   */
  readonly apiVersions?: readonly string[];
}

/** What to load. Give one of `path`, `helm` and `yaml`. */
export interface ManifestsProps {
  /**
   * Files or folders, relative to the folder of `cdk8s.yaml`. A folder is built as Flux would build it. An overlay that
   * does more than list files needs `kustomize` or `kubectl` on the PATH.
   *
   * @default - `helm` or `yaml` is given
   */
  readonly path?: string | readonly string[];

  /**
   * A chart to render at synth. Needs `helm` on the PATH.
   *
   * @default - `path` or `yaml` is given
   */
  readonly helm?: HelmChart;

  /**
   * The YAML as a string.
   *
   * @default - `path` or `helm` is given
   */
  readonly yaml?: string;

  /**
   * Moves every namespaced object to this namespace. Role bindings follow the ServiceAccounts that move.
   *
   * @default - each object keeps its namespace, and an object with none gets the chart's
   */
  readonly namespace?: string;

  /**
   * Labels to add to each object's metadata. Selectors and pod templates are not changed, so no pod restarts.
   *
   * @default - the chart's labels
   */
  readonly labels?: Readonly<Record<string, string>>;

  /**
   * The image to use in place of each repository, in any kind of object: `{ nginx: 'mirror.acme.io/nginx:1.27' }`.
   *
   * @default - images stay as they are
   */
  readonly images?: Readonly<Record<string, string>>;

  /**
   * Puts images under the lock, so that `rollouts set-image`, an `ImageAutomation` or a pipeline sets their tags.
   * Give `true` for all of them, or their repositories as they are after `images`. The first synth copies each tag
   * from the YAML to the lock. From then on only the lock counts.
   *
   * @default - only an image with no tag takes its tag from the lock
   */
  readonly lockImages?: boolean | readonly string[];
}

const words = z.array(text).optional();
const image = z
  .string()
  .refine((given) => parseImage(given) !== undefined, "an image such as 'ghcr.io/acme/web:1.4.0'");

/** @internal */
export const manifestsSchema = strict<ManifestsProps>({
  path: z.union([text, z.array(text).min(1)]).optional(),
  helm: strict<HelmChart>({
    chart: text,
    repository: text.optional(),
    version: text.optional(),
    releaseName: text.optional(),
    values: z.record(z.string(), z.unknown()).optional(),
    valuesFiles: words,
    kubeVersion: text.optional(),
    apiVersions: words,
  })
    .refine(({ chart, repository, version }) => version || !(repository || /^oci:\/\/(?!.*@sha256:)/.test(chart)), {
      path: ['version'],
      error: "the chart's version, so that the output changes only with a commit",
    })
    .optional(),
  yaml: z.string().optional(),
  namespace: text.optional(),
  labels: textMap.optional(),
  images: z.record(z.string(), image).optional(),
  lockImages: z.union([z.boolean(), z.array(text)]).optional(),
}).refine(
  ({ path, helm, yaml }) => [path, helm, yaml].filter((source) => source !== undefined).length === 1,
  "exactly one of 'path', 'helm' and 'yaml'",
);
