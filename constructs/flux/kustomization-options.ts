import type { Duration, JsonPatch } from 'cdk8s';
import * as z from 'zod';
import { isLabelValue, isQualifiedName } from '../../lib/base/names';
import { objectName, type Shape, strict, textMap } from '../../lib/base/schema';
import { reservedKey } from '../../lib/synth/tree/customize';
import { jsonPatches, positiveSeconds } from '../core/values';

/** A ConfigMap or a Secret, in the namespace of the Kustomizations, whose keys are variables. */
export interface VariableSource {
  /** What holds the variables. */
  readonly kind: 'ConfigMap' | 'Secret';

  /** Its name in the cluster. */
  readonly name: string;

  /**
   * Lets Flux go on if it does not exist.
   *
   * @default false
   */
  readonly optional?: boolean;
}

/** The variables that Flux puts in the place of `${NAME}`. A change of a value alone gets no canary, and runs no Job. */
export interface PostBuild {
  /**
   * Variables with their values. They win over those of `substituteFrom`.
   *
   * @default - none
   */
  readonly substitute?: Readonly<Record<string, string>>;

  /**
   * Where the cluster keeps more variables. A later entry wins over an earlier one.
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
  /** @default - none */
  readonly gate?: readonly JsonPatch[];

  /** @default - none */
  readonly release?: readonly JsonPatch[];

  /** @default - none */
  readonly verdict?: readonly JsonPatch[];
}

/** What is added to the generated Kustomizations. A chart's maps and lists are added to the app's. */
export interface KustomizationOptions {
  /**
   * Flux's variables. They reach the release, the gate, canary pods and Jobs alike. `false` turns them off for a chart.
   *
   * @default - nothing is substituted
   */
  readonly postBuild?: PostBuild | false;

  /**
   * How long Flux may take to apply the gate or the release, with the health check where it does one.
   *
   * @default - 5 minutes with a health check, and otherwise 2
   */
  readonly timeout?: Duration;

  /**
   * Freezes the gate and the release: Flux applies neither, and the runner starts no task and takes no step.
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
   * Reach any other field of a chart's Kustomizations. Synth refuses a change that would break the gate.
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
