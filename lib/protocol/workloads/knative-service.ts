import type { KubeObject } from '../../kube/object';
import { KNATIVE_SERVICE } from '../../systems/knative/names';
import type { WorkloadKind } from './kind';

export interface KnativeServicePlan {
  readonly type: 'knative-service';
  /** The release's Service, reading copies of its config. */
  readonly candidate: KubeObject;
}

/** The canary is the next revision of the target itself. */
export const knativeService: WorkloadKind<KnativeServicePlan> = {
  targetType: KNATIVE_SERVICE,
  canaryObjects: () => [],
  rights: (_plan, target) => [[target, 'patch']],
  rollbackRights: (target) => [[target, 'patch']],
  keepsReplicas: () => false,
};
