import { ensureMap, type Json, type JsonObject, listAt, mapAt, textAt } from '../../base/json';
import type { WithFlagger } from './settings';

/** The one label by which Flagger tells a target's pods from the primary's. */
export interface PodLabel {
  readonly key: string;
  readonly value: string;
}

/** cdk8s-plus puts a hash of the construct's path here, and selects by it. */
const ADDRESS_LABEL = 'cdk8s.io/metadata.addr';

export function selectorLabelsOf(cluster: WithFlagger): readonly string[] {
  return cluster.flagger?.selectorLabels ?? ['app', 'name', 'app.kubernetes.io/name'];
}

/** The label that Flagger would take from a workload's selector. */
export function podLabelOf(workload: Json | undefined, keys: readonly string[]): PodLabel | undefined {
  for (const key of keys) {
    const value = textAt(workload, 'spec', 'selector', 'matchLabels', key);
    if (value !== undefined) return { key, value };
  }
  return undefined;
}

/** Gives a workload a selector that Flagger accepts, unless it has one. */
export function ensurePodLabel(workload: JsonObject, name: string, keys: readonly string[]): PodLabel {
  const accepted = podLabelOf(workload, keys);
  if (accepted) return accepted;

  // A label that the pods already carry with another value may be shared with other workloads, so it comes last.
  const labels = ensureMap(workload, 'spec', 'template', 'metadata', 'labels');
  const key = keys.find((candidate) => (labels[candidate] ?? name) === name) ?? keys[0] ?? 'app';
  const value = textAt(labels, key) ?? name;
  labels[key] = value;

  // A selector is immutable, so it must not depend on where the construct is in the tree. The address stays on the pods,
  // the primary's included, where the network policies of cdk8s-plus look for it.
  const selector = ensureMap(workload, 'spec', 'selector', 'matchLabels');
  delete selector[ADDRESS_LABEL];
  selector[key] = value;
  return { key, value };
}

/**
 * Changes pod anti-affinity from the cdk8s-plus address label to the pod label, which Flagger rewrites for the
 * primary. Otherwise a canary pod could not be placed in any zone that has a primary pod.
 */
export function spreadByPodLabel(workload: JsonObject, { key, value }: PodLabel): void {
  const address = textAt(workload, 'spec', 'template', 'metadata', 'labels', ADDRESS_LABEL);
  if (address === undefined || value !== textAt(workload, 'metadata', 'name')) return;

  const apart = mapAt(workload, 'spec', 'template', 'spec', 'affinity', 'podAntiAffinity');
  const terms = [
    ...listAt(apart, 'requiredDuringSchedulingIgnoredDuringExecution'),
    ...listAt(apart, 'preferredDuringSchedulingIgnoredDuringExecution').map((term) => mapAt(term, 'podAffinityTerm')),
  ];
  for (const term of terms) {
    const labels = mapAt(term, 'labelSelector', 'matchLabels');
    if (labels?.[ADDRESS_LABEL] !== address) continue;
    delete labels[ADDRESS_LABEL];
    labels[key] = value;
  }
}
