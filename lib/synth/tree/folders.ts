import { ensureMap } from '../../base/json';
import { type KubeObject, typeOf } from '../../kube/object';
import type { Folder } from '../../protocol/output-layout';
import { PRUNE, SSA } from '../../systems/flux/names';

// Moving a type in or out of this set moves objects between Kustomizations, which prunes them in users' clusters.
const GATE_TYPES = new Set([
  'core/Namespace',
  'apiextensions.k8s.io/CustomResourceDefinition',
  'core/ServiceAccount',
  'rbac.authorization.k8s.io/Role',
  'rbac.authorization.k8s.io/RoleBinding',
  'rbac.authorization.k8s.io/ClusterRole',
  'rbac.authorization.k8s.io/ClusterRoleBinding',
  'core/Secret',
  // The types that create Secrets, and their dependencies.
  'bitnami.com/SealedSecret',
  'cert-manager.io/Certificate',
  'cert-manager.io/ClusterIssuer',
  'cert-manager.io/Issuer',
  'external-secrets.io/ClusterExternalSecret',
  'external-secrets.io/ClusterSecretStore',
  'external-secrets.io/ExternalSecret',
  'external-secrets.io/SecretStore',
  'isindir.github.com/SopsSecret',
  'onepassword.com/OnePasswordItem',
  'secrets-store.csi.x-k8s.io/SecretProviderClass',
  'secrets.hashicorp.com/VaultAuth',
  'secrets.hashicorp.com/VaultConnection',
  'secrets.hashicorp.com/VaultDynamicSecret',
  'secrets.hashicorp.com/VaultPKISecret',
  'secrets.hashicorp.com/VaultStaticSecret',
]);

const HOLDS_DATA = new Set([
  'core/Namespace',
  'apiextensions.k8s.io/CustomResourceDefinition',
  'core/PersistentVolumeClaim',
  'core/PersistentVolume',
]);

export function folderOf(object: KubeObject): Folder {
  return GATE_TYPES.has(typeOf(object)) ? 'gate' : 'release';
}

/** Keeps Flux from deleting an object that holds data, unless its author has said otherwise. */
export function protectData(object: KubeObject): void {
  if (HOLDS_DATA.has(typeOf(object))) ensureMap(object, 'metadata', 'annotations')[PRUNE] ??= 'disabled';
}

/** A Namespace that Flux creates where it is missing, and that it neither changes nor takes from another owner. */
export function implicitNamespace(name: string): KubeObject {
  const annotations = { [PRUNE]: 'disabled', [SSA]: 'IfNotPresent' };
  return { apiVersion: 'v1', kind: 'Namespace', metadata: { annotations, name } };
}
