// The API groups of the outside systems. They are here, below `systems/`, because the tables of scopes and pod
// templates need them.

/** Every API group of Flux ends in this. */
export const FLUX_DOMAIN = 'toolkit.fluxcd.io';
export const KUSTOMIZE_GROUP = `kustomize.${FLUX_DOMAIN}`;
export const HELM_GROUP = `helm.${FLUX_DOMAIN}`;
export const SOURCE_GROUP = `source.${FLUX_DOMAIN}`;
export const IMAGE_GROUP = `image.${FLUX_DOMAIN}`;
export const NOTIFICATION_GROUP = `notification.${FLUX_DOMAIN}`;

export const FLAGGER_GROUP = 'flagger.app';

/** Every API group and annotation prefix of Knative ends in this. */
export const KNATIVE_DOMAIN = 'knative.dev';
export const KNATIVE_SERVING_GROUP = `serving.${KNATIVE_DOMAIN}`;
export const KNATIVE_OPERATOR_GROUP = `operator.${KNATIVE_DOMAIN}`;
export const KNATIVE_INTERNAL_NETWORKING_GROUP = `networking.internal.${KNATIVE_DOMAIN}`;

export const GATEWAY_GROUP = 'gateway.networking.k8s.io';
