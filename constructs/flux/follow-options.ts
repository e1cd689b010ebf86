import type { Duration } from 'cdk8s';
import * as z from 'zod';
import { SCHEDULE_SHAPE, type Schedule } from '../../lib/base/schedule';
import { dnsLabel, strict } from '../../lib/base/schema';
import { parseImage } from '../../lib/kube/image';
import { millisOf, wholeSeconds } from '../core/values';

/**
 * The environments in which a change must pass before `rollouts advance` moves it to this one, and when it may move.
 */
export interface FollowOptions extends Schedule {
  /** The earlier environments. A version of a chart must pass in every one of them. */
  readonly environments: readonly string[];

  /**
   * How long a version must stay healthy in each earlier environment after it has passed there.
   *
   * @default - it can move as soon as it has passed
   */
  readonly soak?: Duration;

  /**
   * Requires a person to run `rollouts advance --approve`. A version must still pass and soak first.
   *
   * @default false
   */
  readonly approval?: boolean;

  /**
   * A registry that replaces the host of each image whose tag comes from the lock. It can have a path: with
   * `'eu.example.com/mirror'`, `ghcr.io/acme/web` becomes `eu.example.com/mirror/acme/web`.
   *
   * @default - images stay in their registries
   */
  readonly registry?: string;
}

/** @internal */
export const followOptionsSchema = strict<FollowOptions>({
  environments: z
    .array(dnsLabel)
    .min(1, 'at least one environment')
    .refine((names) => new Set(names).size === names.length, 'each environment once'),
  soak: wholeSeconds.refine((value) => millisOf(value) >= 0, 'a Duration that is not negative').optional(),
  approval: z.boolean().optional(),
  registry: z
    .string()
    .refine(
      (name) => parseImage(`${name}/a`)?.repository === `${name}/a`,
      "a registry with no scheme and no '/' at its end, such as 'eu.example.com' or 'eu.example.com/mirror'",
    )
    .optional(),
  ...SCHEDULE_SHAPE,
});
