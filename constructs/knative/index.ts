export type { KnativeFeatures } from '../../lib/systems/knative/features';
export type { KnativeLimits } from '../../lib/systems/knative/settings';
export type { KnativeAutoscaling } from './autoscaling';
export type { KnativeContainer, KnativeProbe, KnativeSidecar } from './container';
export { KnativeDomainMapping, type KnativeDomainMappingProps } from './domain-mapping';
export type { KnativeEndpoint } from './endpoint';
export {
  KnativeFrontEnd,
  type KnativeFrontEndProps,
  type KnativeLocalGateway,
} from './front-end';
export type { KnativeTagMatch } from './request-match';
export { KnativeRoute, type KnativeRouteProps, type KnativeRouteTarget, type KnativeRouteVersion } from './route';
export { KnativeService, type KnativeServiceProps, type KnativeTrafficTarget } from './service';
export type { KnativeTemplateOptions } from './template';
