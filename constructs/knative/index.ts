export type { KnativeLimits } from '../../lib/cluster/knative';
export type { KnativeFeatures } from '../../lib/knative/features';
export type { KnativeAutoscaling } from './autoscaling';
export type { KnativeContainer, KnativeProbe, KnativeSidecar } from './container';
export type { KnativeEndpoint } from './endpoint';
export type { KnativeRoutingOptions } from './routable';
export { KnativeService, type KnativeServiceProps, type KnativeTrafficTarget } from './service';
export type { KnativeTemplateOptions } from './template';
