import type { KubeObject } from '../../kube/object';
import type { WorkloadKind } from './kind';

export interface KnativeServicePlan {
  readonly type: 'knative-service';
  /** The release's Service, reading copies of its config. */
  readonly candidate: KubeObject;
}

/** The canary is the next revision of the target itself. */
export const knativeService: WorkloadKind<KnativeServicePlan> = {
  canaryObjects: () => [],
  rights: (_plan, target) => [[target, 'patch']],
  keepsReplicas: () => false,
};
