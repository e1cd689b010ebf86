import * as z from 'zod';
import { count, type Shape, strict, text, textMap } from '../../lib/base/schema';
import type {
  Affinity,
  LabelSelector,
  NodeAffinity,
  NodeSelector,
  NodeSelectorTerm,
  PodAffinity,
  PodAffinityTerm,
  PreferredSchedulingTerm,
  SelectorRequirement,
  Toleration,
  TopologySpreadConstraint,
  WeightedPodAffinityTerm,
} from './placement';

/** Where pods may run, with the field names of Kubernetes. An omitted field sets no constraint. */
export interface SchedulingOptions {
  /**
   * The pod runs only on nodes that have these labels.
   *
   * @default - any node
   */
  readonly nodeSelector?: Readonly<Record<string, string>>;

  /**
   * The node taints that the pod tolerates.
   *
   * @default - only those that Kubernetes adds
   */
  readonly tolerations?: readonly Toleration[];

  /**
   * Attracts the pod to some nodes or pods, or keeps it away from them.
   *
   * @default - no preference
   */
  readonly affinity?: Affinity;

  /**
   * How evenly the pods are spread over zones or nodes.
   *
   * @default - as the scheduler spreads them
   */
  readonly topologySpreadConstraints?: readonly TopologySpreadConstraint[];

  /**
   * The PriorityClass that decides which pods are preempted when nodes are full.
   *
   * @default - the cluster's default priority
   */
  readonly priorityClassName?: string;

  /**
   * The RuntimeClass that runs the containers, such as a sandbox.
   *
   * @default - the node's default runtime
   */
  readonly runtimeClassName?: string;

  /**
   * The scheduler that picks the node.
   *
   * @default 'default-scheduler'
   */
  readonly schedulerName?: string;
}

const words = z.array(z.string()).optional();
const requirements = (operators: readonly [string, ...string[]]): z.ZodType<SelectorRequirement[] | undefined> =>
  z.array(strict<SelectorRequirement>({ key: text, operator: z.enum(operators), values: words })).optional();

const labelSelector = strict<LabelSelector>({
  matchLabels: textMap.optional(),
  matchExpressions: requirements(['In', 'NotIn', 'Exists', 'DoesNotExist']),
}).optional();

const nodeRequirements = requirements(['In', 'NotIn', 'Exists', 'DoesNotExist', 'Gt', 'Lt']);
const nodeTerm = strict<NodeSelectorTerm>({ matchExpressions: nodeRequirements, matchFields: nodeRequirements });
const weight = z.int().min(1).max(100);

const podTerm = strict<PodAffinityTerm>({
  topologyKey: text,
  labelSelector,
  namespaceSelector: labelSelector,
  namespaces: words,
  matchLabelKeys: words,
  mismatchLabelKeys: words,
});
const podAffinity = strict<PodAffinity>({
  requiredDuringSchedulingIgnoredDuringExecution: z.array(podTerm).optional(),
  preferredDuringSchedulingIgnoredDuringExecution: z
    .array(strict<WeightedPodAffinityTerm>({ weight, podAffinityTerm: podTerm }))
    .optional(),
}).optional();

const inclusionPolicy = z.enum(['Honor', 'Ignore']).optional();

/** @internal */
export const schedulingShape: Shape<SchedulingOptions> = {
  nodeSelector: textMap.optional(),
  tolerations: z
    .array(
      strict<Toleration>({
        key: z.string().optional(),
        operator: z.enum(['Equal', 'Exists']).optional(),
        value: z.string().optional(),
        effect: z.enum(['NoSchedule', 'PreferNoSchedule', 'NoExecute']).optional(),
        tolerationSeconds: z.int().optional(),
      }),
    )
    .optional(),
  affinity: strict<Affinity>({
    nodeAffinity: strict<NodeAffinity>({
      requiredDuringSchedulingIgnoredDuringExecution: strict<NodeSelector>({
        nodeSelectorTerms: z.array(nodeTerm).min(1),
      }).optional(),
      preferredDuringSchedulingIgnoredDuringExecution: z
        .array(strict<PreferredSchedulingTerm>({ weight, preference: nodeTerm }))
        .optional(),
    }).optional(),
    podAffinity,
    podAntiAffinity: podAffinity,
  }).optional(),
  topologySpreadConstraints: z
    .array(
      strict<TopologySpreadConstraint>({
        maxSkew: count.min(1),
        topologyKey: text,
        whenUnsatisfiable: z.enum(['DoNotSchedule', 'ScheduleAnyway']),
        labelSelector,
        matchLabelKeys: words,
        minDomains: count.min(1).optional(),
        nodeAffinityPolicy: inclusionPolicy,
        nodeTaintsPolicy: inclusionPolicy,
      }),
    )
    .optional(),
  priorityClassName: text.optional(),
  runtimeClassName: text.optional(),
  schedulerName: text.optional(),
};

/** @internal */
export function schedulingSpec(options: SchedulingOptions): Record<string, unknown> {
  return Object.fromEntries(Object.keys(schedulingShape).map((key) => [key, Reflect.get(options, key)]));
}
