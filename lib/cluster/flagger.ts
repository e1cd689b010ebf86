import { z } from 'zod';
import { strict, text } from '../props/schema';

/** The flags that Flagger's controller runs with. */
export interface FlaggerCluster {
  /**
   * `-selector-labels`: the labels by which Flagger can select a target's pods, in order.
   *
   * @default ['app', 'name', 'app.kubernetes.io/name']
   */
  readonly selectorLabels?: readonly string[];
}

/** @internal */
export const flaggerClusterSchema = strict<FlaggerCluster>({
  selectorLabels: z.array(text).min(1).optional(),
});
