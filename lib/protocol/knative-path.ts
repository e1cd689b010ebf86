import { compareVersions } from '../base/versions';
import type { KnativeRelease } from '../systems/knative/releases';
import type { KnativeUpgradePlan } from './plan';
import type { Refusal } from './version-path';

export interface KnativeHop {
  readonly direction: 'up' | 'down';
  readonly from: string;
  readonly release: KnativeRelease;
}

export interface KnativeState {
  /** The minor that each installed component reports. */
  readonly versions: readonly string[];
  /** A hop that the ledger shows unfinished. Its version may be reported long before it is done. */
  readonly begun?: { readonly direction: 'up' | 'down'; readonly to: string };
  /** The cluster's minor, where it is known. */
  readonly kubernetes?: string;
}

/** The hops to the plan's version. Nothing starts unless the whole way is open, so no cluster is left halfway. */
export function knativeHops(plan: KnativeUpgradePlan, state: KnativeState): KnativeHop[] | Refusal {
  const { releases, to } = plan;
  const { versions, begun, kubernetes } = state;
  const position = (version: string): number => releases.findIndex((release) => release.version === version);
  const tooNew = (candidates: readonly KnativeRelease[]): Refusal | undefined => {
    const release = candidates.find((one) => compareVersions(kubernetes ?? '', one.kubernetes) < 0);
    const needs = `Knative ${release?.version} needs Kubernetes ${release?.kubernetes}, and this cluster has ${kubernetes}.`;
    return release && { refusal: `${needs} Upgrade Kubernetes first, or set 'to' below ${release.version}.` };
  };
  if (versions.length === 0) return tooNew(releases.filter(({ version }) => version === to)) ?? [];

  const unknown = versions.find((version) => position(version) < 0);
  if (unknown) {
    const fix =
      compareVersions(unknown, to) < 0
        ? `Set from: '${unknown}'.`
        : `Set to: '${unknown}', or to go down, from: '${unknown}' and allowDowngrade: true.`;
    return {
      refusal: `The cluster runs Knative ${unknown}, which is not between this commit's 'from' and 'to'. ${fix}`,
    };
  }

  const end = position(to);
  const [lowest, highest] = [Math.min(...versions.map(position)), Math.max(...versions.map(position))];
  if (highest > end && !plan.allowDowngrade) {
    const runs = releases[highest]?.version;
    return {
      refusal: `The cluster runs Knative ${runs}, above ${to}. Set to: '${runs}', or allowDowngrade: true to go down.`,
    };
  }
  // A component goes on reporting its old version until the new one is ready.
  if (begun?.direction === 'up' && compareVersions(begun.to, to) > 0 && !plan.allowDowngrade) {
    return {
      refusal: `The hop up to Knative ${begun.to} has begun. Set to: '${begun.to}', or allowDowngrade: true to go back.`,
    };
  }
  if (lowest < end && highest > end) {
    return {
      refusal: `Serving and Eventing lie on either side of ${to}. First commit to: '${releases[highest]?.version}'.`,
    };
  }

  const goesDown = highest > end || (lowest === end && begun?.direction === 'down');
  const [direction, step] = goesDown ? (['down', -1] as const) : (['up', 1] as const);
  let start = goesDown ? highest : lowest;
  if (begun?.direction === direction && position(begun.to) === start && releases[start - step]) start -= step;

  const hops: KnativeHop[] = [];
  for (let at = start; at !== end; at += step) {
    const [from, release] = [releases[at], releases[at + step]];
    if (from && release) hops.push({ direction, from: from.version, release });
  }
  return tooNew(hops.map(({ release }) => release)) ?? hops;
}
