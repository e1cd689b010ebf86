import { HELM_GROUP, IMAGE_GROUP, KUSTOMIZE_GROUP, NOTIFICATION_GROUP, SOURCE_GROUP } from '../../kube/api-groups';

/** The namespace, the GitRepository and the Kustomization that `flux bootstrap` creates. */
export const FLUX_SYSTEM = 'flux-system';
/** The name of the controller's Deployment, and the field manager under which it applies. */
export const FLUX_MANAGER = 'kustomize-controller';

export const KUSTOMIZE_API = `${KUSTOMIZE_GROUP}/v1`;
export const HELM_API = `${HELM_GROUP}/v2`;
export const SOURCE_API = `${SOURCE_GROUP}/v1`;
export const IMAGE_API = `${IMAGE_GROUP}/v1`;
export const NOTIFICATION_API = `${NOTIFICATION_GROUP}/v1beta3`;

export const KUSTOMIZATION = `${KUSTOMIZE_GROUP}/Kustomization`;
export const HELM_RELEASE = `${HELM_GROUP}/HelmRelease`;
export const IMAGE_POLICY = `${IMAGE_GROUP}/ImagePolicy`;
export const IMAGE_UPDATE_AUTOMATION = `${IMAGE_GROUP}/ImageUpdateAutomation`;
/** Copies files of sources into ExternalArtifacts. */
export const ARTIFACT_GENERATOR = 'source.extensions.fluxcd.io/ArtifactGenerator';
/** The Flux Operator's template for other objects. */
export const RESOURCE_SET = 'fluxcd.controlplane.io/ResourceSet';

/** Starts the key of each label and annotation that kustomize-controller reads or writes. */
export const POLICY_PREFIX = `${KUSTOMIZE_GROUP}/`;
export const PRUNE = `${POLICY_PREFIX}prune`;
export const SSA = `${POLICY_PREFIX}ssa`;
export const FORCE = `${POLICY_PREFIX}force`;
export const SUBSTITUTE = `${POLICY_PREFIX}substitute`;
/** The labels that name the Kustomization which applied an object. */
export const FLUX_OWNER = `${POLICY_PREFIX}name`;
export const FLUX_OWNER_NAMESPACE = `${POLICY_PREFIX}namespace`;
/** The label that assigns an object to one of several controllers. */
export const SHARD = 'sharding.fluxcd.io/key';

/** A change of this annotation has Flux reconcile the object at once. */
export const REQUESTED_AT = 'reconcile.fluxcd.io/requestedAt';
