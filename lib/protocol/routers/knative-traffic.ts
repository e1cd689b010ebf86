import type { RouterKind } from './kind';

export interface KnativeTrafficPlan {
  readonly type: 'knative-traffic';
  /** A front end sends users to the tag `candidate`, so between rollouts that tag must lead to the stable revision. */
  readonly keepCandidateTag: boolean;
}

/** The traffic block of a Knative Service splits the requests. */
export const knativeTraffic: RouterKind<KnativeTrafficPlan> = {
  ledgerType: 'knative',
  unit: 'percent',
  rights: (_plan, target) => [[target, 'patch']],
};
