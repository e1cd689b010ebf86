import { parseAllDocuments } from 'yaml';
import { ObjectIndex } from '../../lib/kube/object-index';
import { runRules } from '../../lib/rules/engine';
import type { Cluster } from '../../lib/systems/cluster';

/** Runs all rules on plain objects or YAML text, as if one Flux Kustomization applied them. */
export function findingsIn(input: string | readonly object[], cluster: Cluster = {}) {
  const objects = typeof input === 'string' ? parseAllDocuments(input).map((document) => document.toJS()) : input;
  const kustomization = {
    apiVersion: 'kustomize.toolkit.fluxcd.io/v1',
    kind: 'Kustomization',
    metadata: { name: 'apps', namespace: 'flux-system' },
  };
  return runRules({ index: new ObjectIndex(objects.filter(Boolean)), cluster, appliedBy: () => kustomization });
}

/** The ids of the rules that fire. */
export function rulesIn(input: string | readonly object[], cluster: Cluster = {}) {
  return findingsIn(input, cluster).map((finding) => finding.rule);
}
