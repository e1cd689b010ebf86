import * as z from 'zod';
import { httpUrl, strict, text } from '../../base/schema';
import { FLAGGER_PROVIDERS, type FlaggerProvider } from './providers';

/** How Flagger is set up: the flags of its controller, and its load tester. */
export interface FlaggerCluster {
  /**
   * `-mesh-provider`: the provider of a Canary that names none. This package's `Canary` names one by default.
   *
   * @default - unknown
   */
  readonly meshProvider?: FlaggerProvider;

  /**
   * `-selector-labels`: the labels by which Flagger can select a target's pods, in order.
   *
   * @default ['app', 'name', 'app.kubernetes.io/name']
   */
  readonly selectorLabels?: readonly string[];

  /**
   * `-no-cross-namespace-refs`: a Canary may use only the templates and alert providers of its own namespace.
   *
   * @default false
   */
  readonly noCrossNamespaceRefs?: boolean;

  /**
   * `-enable-config-tracking`: a change to a ConfigMap or Secret of the target starts a release.
   *
   * @default true
   */
  readonly configTracking?: boolean;

  /**
   * The address of Flagger's load tester, such as `'http://flagger-loadtester.test'`.
   *
   * @default - each test and gate names its `tester`
   */
  readonly loadTester?: string;
}

/**
 * The part of a cluster's settings that is about Flagger.
 *
 * @internal
 */
export interface WithFlagger {
  readonly flagger?: FlaggerCluster;
}

/** @internal */
export const flaggerClusterSchema = strict<FlaggerCluster>({
  meshProvider: z.enum(FLAGGER_PROVIDERS).optional(),
  selectorLabels: z.array(text).min(1).optional(),
  noCrossNamespaceRefs: z.boolean().optional(),
  configTracking: z.boolean().optional(),
  loadTester: httpUrl.optional(),
});
