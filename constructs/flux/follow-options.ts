import type { Duration } from 'cdk8s';
import * as z from 'zod';
import { SCHEDULE_SHAPE, type Schedule } from '../../lib/base/schedule';
import { dnsLabel, strict } from '../../lib/base/schema';
import { parseImage } from '../../lib/kube/image';
import { millisOf, wholeSeconds } from '../core/values';

/** Which environments a change has to pass before `rollouts advance` brings it to this one, and when it may. */
export interface FollowOptions extends Schedule {
  /** A version of a chart has to pass in every one of these. */
  readonly environments: readonly string[];

  /**
   * How long a version has to stay healthy in each of them, counted from its verdict.
   *
   * @default - it can move as soon as it has passed
   */
  readonly soak?: Duration;

  /**
   * Nothing moves until a person runs `rollouts advance --approve`. It still has to pass and soak first.
   *
   * @default false
   */
  readonly approval?: boolean;

  /**
   * Takes the place of the registry's host in each image that gets its tag from the lock. It may have a path:
   * with `'eu.example.com/mirror'`, `ghcr.io/acme/web` becomes `eu.example.com/mirror/acme/web`.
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
