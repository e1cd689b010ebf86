import type { Duration, JsonPatch } from 'cdk8s';
import * as z from 'zod';
import { isLabelValue, isQualifiedName } from '../../lib/base/names';
import { objectName, type Shape, strict, textMap } from '../../lib/base/schema';
import { reservedKey } from '../../lib/synth/tree/customize';
import { jsonPatches, positiveSeconds } from '../core/values';

/** A ConfigMap or a Secret, in the namespace of the Kustomizations, whose keys are variables. */
export interface VariableSource {
  /** The kind of the object that contains the variables. */
  readonly kind: 'ConfigMap' | 'Secret';

  /** The object's name. */
  readonly name: string;

  /**
   * Lets Flux go on if the object does not exist.
   *
   * @default false
   */
  readonly optional?: boolean;
}

/**
 * The variables that Flux substitutes for `${NAME}`. Changing only a value starts no canary, and runs no release Job.
 */
export interface PostBuild {
  /**
   * Variables and their values. These override the variables of `substituteFrom`.
   *
   * @default - none
   */
  readonly substitute?: Readonly<Record<string, string>>;

  /**
   * ConfigMaps and Secrets that contain more variables. A later entry overrides an earlier one.
   *
   * @default - none
   */
  readonly substituteFrom?: readonly VariableSource[];

  /**
   * With `Always`, Flux 2.9 or later substitutes even if there is no variable, so that `${NAME:=default}` works.
   *
   * @default 'WithVariables'
   */
  readonly substituteStrategy?: 'WithVariables' | 'Always';
}

/** JSON patches for the Kustomizations of a chart. These change the Kustomization, and not the objects that it applies. */
export interface KustomizationPatches {
  /**
   * Patches for the Kustomization that applies `gate/`.
   *
   * @default - none
   */
  readonly gate?: readonly JsonPatch[];

  /**
   * Patches for the Kustomization that applies `release/`.
   *
   * @default - none
   */
  readonly release?: readonly JsonPatch[];

  /**
   * Patches for the Kustomization that reports how the release ended.
   *
   * @default - none
   */
  readonly verdict?: readonly JsonPatch[];
}

/** Additions to the generated Kustomizations. A chart's maps and lists are added to the app's. */
export interface KustomizationOptions {
  /**
   * Flux's variable substitution. It applies to the release, the gate, canary pods and Jobs. Set it to `false` to turn
   * it off for one chart.
   *
   * @default - nothing is substituted
   */
  readonly postBuild?: PostBuild | false;

  /**
   * How long Flux may take to apply the gate or the release, including the health check if there is one.
   *
   * @default - 5 minutes with a health check, otherwise 2 minutes
   */
  readonly timeout?: Duration;

  /**
   * Freezes the chart: Flux applies neither the gate nor the release, and the runner starts no task and no further
   * step.
   *
   * @default false
   */
  readonly suspend?: boolean;

  /**
   * Labels of the Kustomizations themselves.
   *
   * @default - none
   */
  readonly labels?: Readonly<Record<string, string>>;

  /**
   * Annotations of the Kustomizations themselves.
   *
   * @default - none
   */
  readonly annotations?: Readonly<Record<string, string>>;

  /**
   * JSON patches for any other field of a chart's Kustomizations. Synth rejects a patch that would break the gate.
   *
   * @default - none
   */
  readonly patches?: KustomizationPatches;
}

function metadataSchema(values: z.ZodString): z.ZodType<Record<string, string>> {
  return z.record(z.string(), values).superRefine((map, context) => {
    for (const key of Object.keys(map)) {
      const reason = reservedKey(key);
      const message = reason
        ? `another key. ${reason.message} ${reason.fix.replace(/\.$/, '')}`
        : "a key of at most 63 letters, digits, '-', '_' and '.', with an optional prefix such as 'example.com/'";
      if (reason || !isQualifiedName(key)) context.addIssue({ code: 'custom', path: [key], message });
    }
  });
}

const postBuildSchema = strict<PostBuild>({
  substitute: textMap.optional(),
  substituteFrom: z
    .array(
      strict<VariableSource>({
        kind: z.enum(['ConfigMap', 'Secret']),
        name: objectName,
        optional: z.boolean().optional(),
      }),
    )
    .optional(),
  substituteStrategy: z.enum(['WithVariables', 'Always']).optional(),
});

/** @internal */
export const kustomizationShape: Shape<KustomizationOptions> = {
  postBuild: z.union([postBuildSchema, z.literal(false)]).optional(),
  timeout: positiveSeconds.optional(),
  suspend: z.boolean().optional(),
  labels: metadataSchema(z.string().refine(isLabelValue, 'a valid label value')).optional(),
  annotations: metadataSchema(z.string()).optional(),
  patches: strict<KustomizationPatches>({
    gate: jsonPatches.optional(),
    release: jsonPatches.optional(),
    verdict: jsonPatches.optional(),
  }).optional(),
};

/**
 * The maps and lists of both, in which `inner` comes last and wins.
 *
 * @internal
 */
export function addedUp(outer: KustomizationOptions, inner: KustomizationOptions = {}): KustomizationOptions {
  const patches = (part: keyof KustomizationPatches): JsonPatch[] =>
    [outer, inner].flatMap((options) => options.patches?.[part] ?? []);
  const [first, second] = [outer.postBuild, inner.postBuild];
  const postBuild =
    first && second
      ? {
          substitute: { ...first.substitute, ...second.substitute },
          substituteFrom: [...(first.substituteFrom ?? []), ...(second.substituteFrom ?? [])],
          substituteStrategy: second.substituteStrategy ?? first.substituteStrategy,
        }
      : (second ?? first);
  return {
    postBuild,
    labels: { ...outer.labels, ...inner.labels },
    annotations: { ...outer.annotations, ...inner.annotations },
    patches: { gate: patches('gate'), release: patches('release'), verdict: patches('verdict') },
  };
}
