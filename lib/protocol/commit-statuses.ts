import { PREFIX } from '../base/names';

// The names under which Flux posts commit statuses and `advance` reads them. Git hosts store them, so none can change.

/** On each Kustomization whose results are posted: the name of its environment. */
export const REPORTS_FOR = `${PREFIX}commit-status`;

/** The status of a Kustomization. With no name, it is that of the root, which applies the environment's `flux/`. */
export function statusName(environment: string | undefined, kustomization?: string): string {
  return `rollouts/${environment ?? 'default'}${kustomization === undefined ? '' : `/${kustomization}`}`;
}
