import type { RolloutPlan } from '../../protocol/rollout-plan';
import type { Session } from '../core/session';
import type { Driver } from './driver';
import { KnativeDriver } from './knative-driver';
import { PodDriver } from './pod-driver';

export function driverFor(session: Session, plan: RolloutPlan): Driver {
  return plan.type === 'knative' ? new KnativeDriver(session, plan) : new PodDriver(session, plan);
}
