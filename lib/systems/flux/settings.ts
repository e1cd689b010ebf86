import * as z from 'zod';
import { strict } from '../../base/schema';

/** How Flux is set up. */
export interface FluxCluster {
  /**
   * The version of Flux, such as `'2.9'`.
   *
   * @default - unknown: an API version that Flux has since removed gets a warning
   */
  readonly version?: string;
}

/** @internal */
export const fluxClusterSchema = strict<FluxCluster>({
  version: z
    .string()
    .regex(/^2\.\d+(\.\d+)?$/, "a version such as '2.9'")
    .optional(),
});
