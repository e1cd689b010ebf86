import { FLAGGER_GROUP } from '../../kube/api-groups';

export const FLAGGER_API = `${FLAGGER_GROUP}/v1beta1`;

export const CANARY = `${FLAGGER_GROUP}/Canary`;
export const METRIC_TEMPLATE = `${FLAGGER_GROUP}/MetricTemplate`;
export const ALERT_PROVIDER = `${FLAGGER_GROUP}/AlertProvider`;

/** On a Knative Service: the revision that Flagger has promoted. */
export const PRIMARY_REVISION = `${FLAGGER_GROUP}/primary-revision`;
/** On a ConfigMap or a Secret: `disabled` keeps Flagger from copying it. */
export const CONFIG_TRACKING = `${FLAGGER_GROUP}/config-tracking`;
/** The node selector with which Flagger scales a DaemonSet to zero. */
export const SCALE_TO_ZERO = `${FLAGGER_GROUP}/scale-to-zero`;

export const PRIMARY_SUFFIX = '-primary';

/** What Flagger calls its copy of an object, or of a label's value. */
export function primaryOf(name: string): string {
  return name + PRIMARY_SUFFIX;
}

/** The name of the original, if this name is that of a primary copy. */
export function originalOf(name: string): string | undefined {
  return name.endsWith(PRIMARY_SUFFIX) ? name.slice(0, -PRIMARY_SUFFIX.length) : undefined;
}

export const CANARY_SUFFIX = '-canary';

/** What Flagger calls the Service or the Ingress that leads to the new version. */
export function canaryNameOf(name: string): string {
  return name + CANARY_SUFFIX;
}
