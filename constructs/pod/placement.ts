// These have the shape of the types in the `k8s` namespace of cdk8s-plus, so that a value of either fits the other and an
// app may use any version of that package, or none. That is why a choice is a `string`, and why no list is `readonly`.

/** Lets a pod run on nodes that have a matching taint. */
export interface Toleration {
  /**
   * The taint's key.
   *
   * @default - every key, which needs the operator `Exists`
   */
  readonly key?: string;

  /**
   * `Equal` compares the taint's value with `value`. `Exists` matches any value.
   *
   * @default 'Equal'
   */
  readonly operator?: string;

  /**
   * The taint's value.
   *
   * @default ''
   */
  readonly value?: string;

  /**
   * `NoSchedule`, `PreferNoSchedule` or `NoExecute`.
   *
   * @default - every effect
   */
  readonly effect?: string;

  /**
   * How long the pod stays on a node after the node gets a `NoExecute` taint.
   *
   * @default - for ever
   */
  readonly tolerationSeconds?: number;
}

/** Rules that place a pod by the labels of nodes and of other pods. */
export interface Affinity {
  /**
   * The nodes on which the pod runs.
   *
   * @default - any node
   */
  readonly nodeAffinity?: NodeAffinity;

  /**
   * The pods that this pod runs close to.
   *
   * @default - none
   */
  readonly podAffinity?: PodAffinity;

  /**
   * The pods that this pod stays away from.
   *
   * @default - none
   */
  readonly podAntiAffinity?: PodAffinity;
}

/** Selects the nodes for a pod. */
export interface NodeAffinity {
  /**
   * The pod waits until a node matches.
   *
   * @default - any node
   */
  readonly requiredDuringSchedulingIgnoredDuringExecution?: NodeSelector;

  /**
   * The scheduler prefers the node with the highest sum of matching weights.
   *
   * @default - no preference
   */
  readonly preferredDuringSchedulingIgnoredDuringExecution?: PreferredSchedulingTerm[];
}

/** Alternative conditions on a node. */
export interface NodeSelector {
  /** A node must match at least one term. */
  readonly nodeSelectorTerms: NodeSelectorTerm[];
}

/** Conditions that a node must all meet. */
export interface NodeSelectorTerm {
  /**
   * Conditions on the node's labels.
   *
   * @default - none
   */
  readonly matchExpressions?: SelectorRequirement[];

  /**
   * Conditions on the node's fields, such as `metadata.name`.
   *
   * @default - none
   */
  readonly matchFields?: SelectorRequirement[];
}

/** A preference for some nodes. */
export interface PreferredSchedulingTerm {
  /** From 1 to 100. */
  readonly weight: number;

  /** The nodes that get this weight. */
  readonly preference: NodeSelectorTerm;
}

/** Selects the pods that a pod runs close to, or stays away from. */
export interface PodAffinity {
  /**
   * The pod waits until a node meets every term.
   *
   * @default - none
   */
  readonly requiredDuringSchedulingIgnoredDuringExecution?: PodAffinityTerm[];

  /**
   * The scheduler prefers the node with the highest sum of the weights of the terms that it meets.
   *
   * @default - no preference
   */
  readonly preferredDuringSchedulingIgnoredDuringExecution?: WeightedPodAffinityTerm[];
}

/** A group of pods, and what counts as close to them. */
export interface PodAffinityTerm {
  /** Nodes with the same value of this label count as one place, as with `topology.kubernetes.io/zone`. */
  readonly topologyKey: string;

  /**
   * Selects the pods.
   *
   * @default - no pod
   */
  readonly labelSelector?: LabelSelector;

  /**
   * The namespaces of the pods, by name.
   *
   * @default - this pod's namespace, unless `namespaceSelector` is set
   */
  readonly namespaces?: string[];

  /**
   * The namespaces of the pods, by label.
   *
   * @default - only `namespaces`
   */
  readonly namespaceSelector?: LabelSelector;

  /**
   * Labels whose values must be the same as this pod's.
   *
   * @default - none
   */
  readonly matchLabelKeys?: string[];

  /**
   * Labels whose values must differ from this pod's.
   *
   * @default - none
   */
  readonly mismatchLabelKeys?: string[];
}

/** A preference about a group of pods. */
export interface WeightedPodAffinityTerm {
  /** From 1 to 100. */
  readonly weight: number;

  /** The pods that the preference is about. */
  readonly podAffinityTerm: PodAffinityTerm;
}

/** Spreads pods evenly over zones or nodes. */
export interface TopologySpreadConstraint {
  /** The largest allowed difference between the numbers of pods in two domains. */
  readonly maxSkew: number;

  /** Nodes with the same value of this label are one domain, as with `topology.kubernetes.io/zone`. */
  readonly topologyKey: string;

  /** `DoNotSchedule` makes a pod wait until it fits. `ScheduleAnyway` makes the constraint a preference. */
  readonly whenUnsatisfiable: string;

  /**
   * Selects the pods that are counted.
   *
   * @default - no pod
   */
  readonly labelSelector?: LabelSelector;

  /**
   * Counts only the pods that have the same values of these labels as this pod.
   *
   * @default - none
   */
  readonly matchLabelKeys?: string[];

  /**
   * With fewer domains than this, the missing domains count as empty.
   *
   * @default 1
   */
  readonly minDomains?: number;

  /**
   * `Honor` counts only the nodes that the pod's node affinity and node selector allow. `Ignore` counts all nodes.
   *
   * @default 'Honor'
   */
  readonly nodeAffinityPolicy?: string;

  /**
   * `Honor` counts only the nodes whose taints the pod tolerates. `Ignore` counts all nodes.
   *
   * @default 'Ignore'
   */
  readonly nodeTaintsPolicy?: string;
}

/** Selects the objects that meet all of its conditions. */
export interface LabelSelector {
  /**
   * Labels that must have these values.
   *
   * @default - none
   */
  readonly matchLabels?: Record<string, string>;

  /**
   * Other conditions on labels.
   *
   * @default - none
   */
  readonly matchExpressions?: SelectorRequirement[];
}

/** A condition on one label or field. */
export interface SelectorRequirement {
  /** The name of the label or field. */
  readonly key: string;

  /** `In`, `NotIn`, `Exists` or `DoesNotExist`. For a node, also `Gt` or `Lt`. */
  readonly operator: string;

  /**
   * The values that the operator compares with.
   *
   * @default - none, as `Exists` and `DoesNotExist` need
   */
  readonly values?: string[];
}
