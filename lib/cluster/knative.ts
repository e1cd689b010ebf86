import { z } from 'zod';
import { strict } from '../props/schema';

/** How Knative Serving is set up. */
export interface KnativeCluster {
  /**
   * The version of Serving, such as `'1.22'`.
   *
   * @default - unknown
   */
  readonly version?: string;
}

/** @internal */
export const knativeClusterSchema = strict<KnativeCluster>({
  version: z
    .string()
    .regex(/^\d+\.\d+(\.\d+)?$/, "a version such as '1.22'")
    .optional(),
});
