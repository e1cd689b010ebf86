import { GATEWAY_GROUP } from '../../kube/api-groups';

export const GATEWAY_API = `${GATEWAY_GROUP}/v1`;
export const REFERENCE_GRANT_API = `${GATEWAY_GROUP}/v1beta1`;

export const HTTP_ROUTE_TYPE = `${GATEWAY_GROUP}/HTTPRoute`;
