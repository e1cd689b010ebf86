import { textAt } from '../../base/json';
import type { ObjectIndex } from '../../kube/object-index';
import { FLUX_MANAGER, FLUX_SYSTEM } from './names';
import type { FluxCluster } from './settings';

/** The minor version of Flux 2: from the cluster's settings, or else from Flux's own manifests. */
export function fluxMinor({
  cluster,
  index,
}: {
  cluster: { flux?: FluxCluster };
  index: ObjectIndex;
}): number | undefined {
  const controller = index.get('apps/Deployment', FLUX_SYSTEM, FLUX_MANAGER);
  return minorOf(cluster.flux?.version ?? textAt(controller, 'metadata', 'labels', 'app.kubernetes.io/version'));
}

function minorOf(version: string | undefined): number | undefined {
  const [, major, minor] = /^v?([02])\.(\d+)/.exec(version ?? '') ?? [];
  if (major === undefined) return undefined;
  return major === '2' ? Number(minor) : -1;
}

/** The first minor version of Flux 2 with `readyExpr`, and with version 1 of the image API. */
export const GATE_MINOR = 7;

/**
 * Whether the settings state a Flux that is too old for a runner. With no version stated, it is taken to be new enough.
 * Flux's own manifests do not count: this decides the specs of Kustomizations, which must not follow a chart's content.
 */
export function isTooOldForRunner({ flux }: { readonly flux?: FluxCluster }): boolean {
  return (minorOf(flux?.version) ?? GATE_MINOR) < GATE_MINOR;
}

/** Whether the settings state a Flux whose notification-controller posts no commit status for a failure. */
export function dropsFailedStatuses({ flux }: { readonly flux?: FluxCluster }): boolean {
  return minorOf(flux?.version) === 8;
}
