import type { Duration } from 'cdk8s';
import * as z from 'zod';
import { dnsLabel, objectName, strict, text } from '../../lib/base/schema';
import { positiveSeconds } from '../core/values';
import { isInsideRepository } from './flux-options';

/** How Flux commits the new tags that an `ImageAutomation` finds. */
export interface ImageUpdateOptions {
  /**
   * The GitRepository to commit to. Its credentials must allow pushing.
   *
   * @default - `flux.source`
   */
  readonly source?: { readonly name: string; readonly namespace?: string };

  /**
   * The branch that Flux reads.
   *
   * @default - the branch of the GitRepository
   */
  readonly branch?: string;

  /**
   * The branch that Flux pushes to, for a pull request.
   *
   * @default - the branch that it reads
   */
  readonly pushBranch?: string;

  /**
   * The folder of the repository in which Flux looks for image markers. It must contain both the lock and the output.
   *
   * @default - the whole repository
   */
  readonly path?: string;

  /**
   * The author of the commits.
   *
   * @default - `fluxcdbot <fluxcdbot@users.noreply.github.com>`
   */
  readonly author?: { readonly name: string; readonly email: string };

  /**
   * Flux's Go template for the commit message.
   *
   * @default - "Update images", and a line for each change
   */
  readonly messageTemplate?: string;

  /**
   * The Secret, in the namespace of the Kustomizations, whose GPG key signs the commits.
   *
   * @default - commits are not signed
   */
  readonly signingKeySecret?: string;

  /**
   * How often Flux compares the repository with the policies. A new tag is committed at once, whatever the interval is.
   *
   * @default Duration.minutes(10)
   */
  readonly interval?: Duration;
}

/** @internal */
export const imageUpdateSchema = strict<ImageUpdateOptions>({
  source: strict<{ name: string; namespace?: string }>({ name: objectName, namespace: dnsLabel.optional() }).optional(),
  branch: text.optional(),
  pushBranch: text.optional(),
  path: text.refine(isInsideRepository, "a path from the root of the repository, with no '..'").optional(),
  author: strict<{ name: string; email: string }>({
    name: text,
    email: z.string().regex(/@/, 'an address'),
  }).optional(),
  messageTemplate: text.optional(),
  signingKeySecret: objectName.optional(),
  interval: positiveSeconds.optional(),
});
