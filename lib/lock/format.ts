import * as z from 'zod';
import { isDnsLabel, isDnsSubdomain } from '../base/names';
import { strict, textMap } from '../base/schema';
import { parseImage } from '../kube/image';
import { MARKER_KEY } from '../systems/flux/marker';

// Every scalar is read as text, so that YAML never takes a hash such as `12e4567890` for a number.

/** A change of the format gets a new version, and the reader keeps reading the old ones. */
export const FORMAT_VERSION = 1;
export const GROUP = 'cdk8s-rollouts';

/** With `local-config`, a kustomize build that comes across the file leaves it out. */
export const NEW_LOCK = `# What synth has to remember. Commit this file with the output.
apiVersion: ${GROUP}/v${FORMAT_VERSION}
kind: Lock
metadata:
  name: rollouts
  annotations:
    config.kubernetes.io/local-config: "true"
`;

export interface StoredImage {
  /** A whole reference, which Flux replaces in one piece: tag and digest cannot get out of step. */
  readonly image: string;
  /** A reference that wins over `image`. It has no marker, so no commit by Flux can undo it. */
  readonly hold?: string;
}

export interface StoredPromotion {
  readonly candidate: string;
  readonly steps: string;
  readonly full?: string;
}

export interface StoredEnvironment {
  readonly follows?: readonly string[];
  readonly images?: Record<string, StoredImage>;
  readonly retries?: Record<string, string>;
  readonly promotions?: Record<string, StoredPromotion>;
}

export interface StoredLock {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: { readonly name: string; readonly annotations: Record<string, string> };
  readonly environments?: Record<string, StoredEnvironment | undefined>;
}

const count = z.string().regex(/^(0|[1-9]\d{0,8})$/, 'a whole number');
const name = z.string().regex(/^[^/\n]+\/.+$/, "a name such as 'shop/rollout'");
const repository = z.string().refine((text) => parseImage(text)?.repository === text, 'a repository with no tag');
const reference = z
  .string()
  .refine((text) => parseImage(text)?.tag !== undefined, "an image with its tag, such as 'ghcr.io/acme/web:1.4.0'");

const environmentName = z.string().refine(isDnsLabel, "a name of lower-case letters, digits and '-'");

const environment = strict<StoredEnvironment>({
  follows: z.array(environmentName).optional(),
  images: z.record(repository, strict<StoredImage>({ image: reference, hold: reference.optional() })).optional(),
  retries: z.record(name, count).optional(),
  promotions: z
    .record(
      name,
      strict<StoredPromotion>({
        candidate: z.string().regex(/^[0-9a-f]+(-[1-9]\d*)?$/, "the candidate's hash"),
        steps: count,
        full: z.enum(['true', 'false']).optional(),
      }),
    )
    .optional(),
});

export const lockSchema = strict<StoredLock>({
  apiVersion: z.literal(`${GROUP}/v${FORMAT_VERSION}`),
  kind: z.literal('Lock'),
  metadata: strict<StoredLock['metadata']>({ name: z.string(), annotations: textMap }),
  environments: z.record(environmentName, environment.optional()).optional(),
});

/** The comment, without its '#', by which Flux knows to write a policy's whole image. */
export function markerFor(policy: string): string {
  return ` {"${MARKER_KEY}": ${JSON.stringify(policy)}}`;
}

/** The policy of such a comment. A marker for a part of the image, such as `:tag`, is not one. */
export function policyIn(comment: string): string | undefined {
  const [, namespace = '', name = ''] = /^\s*\{\s*"\$imagepolicy"\s*:\s*"(.*?):(.*)"\s*\}\s*$/.exec(comment) ?? [];
  return isDnsLabel(namespace) && isDnsSubdomain(name) ? `${namespace}:${name}` : undefined;
}
