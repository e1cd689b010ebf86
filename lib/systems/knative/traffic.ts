import type { JsonObject } from '../../base/json';
import { at } from '../../base/json';
import { contains } from '../../kube/compare';
import type { KubeObject } from '../../kube/object';
import type { Progress } from '../../kube/readiness';
import { conditionOf, DONE, isObserved, readiness, waiting } from '../../kube/readiness';

export const NOT_SEEN_BY_KNATIVE: Progress = waiting('Knative has not seen the latest change');

/** `status.traffic` is written before the ingress has it, and is not updated after a bad target. So both are checked. */
export function isServed(service: KubeObject, traffic: JsonObject[], condition: 'Ready' | 'RoutesReady'): Progress {
  if (!isObserved(service)) return NOT_SEEN_BY_KNATIVE;
  if (conditionOf(service, condition).status !== 'True') {
    const ready = readiness(service);
    return ready.state === 'done' ? waiting('its Route is not ready') : ready;
  }
  return contains(at(service, 'status', 'traffic'), traffic) ? DONE : waiting('the split is not served yet');
}
