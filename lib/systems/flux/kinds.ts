import { FLUX_DOMAIN } from '../../kube/api-groups';

/** For each API group, by its first label: the version to use, and the minor of Flux 2 that removed each older one. */
export const FLUX_VERSIONS: Readonly<
  Record<string, { readonly now: string; readonly gone: Readonly<Record<string, number>> }>
> = {
  source: { now: 'v1', gone: { v1beta1: 7, v1beta2: 8 } },
  kustomize: { now: 'v1', gone: { v1beta1: 7, v1beta2: 8 } },
  helm: { now: 'v2', gone: { v2beta1: 7, v2beta2: 8 } },
  image: { now: 'v1', gone: { v1alpha1: 7, v1alpha2: 7, v1beta1: 7, v1beta2: 9 } },
  notification: { now: 'v1beta3', gone: { v1beta1: 7, v1beta2: 9 } },
};

/** The keys directly under `spec` as of Flux 2.9: those that are required, and the rest. */
const KEYS: Readonly<Record<string, readonly [required: string, optional: string]>> = {
  'kustomize/Kustomization': [
    'sourceRef interval prune',
    'path dependsOn wait timeout retryInterval suspend force targetNamespace namePrefix nameSuffix patches images ' +
      'components ignoreMissingComponents commonMetadata buildMetadata postBuild decryption healthChecks ' +
      'healthCheckExprs ignore deletionPolicy serviceAccountName kubeConfig',
  ],
  'source/GitRepository': [
    'url interval',
    'ref timeout suspend ignore include sparseCheckout recurseSubmodules verify provider secretRef proxySecretRef ' +
      'serviceAccountName',
  ],
  'source/OCIRepository': [
    'url interval',
    'ref timeout suspend ignore layerSelector verify insecure provider secretRef certSecretRef proxySecretRef ' +
      'serviceAccountName',
  ],
  'source/HelmRepository': [
    'url',
    'type interval timeout suspend insecure provider secretRef certSecretRef passCredentials accessFrom',
  ],
  'helm/HelmRelease': [
    'interval',
    'chart chartRef values valuesFrom releaseName targetNamespace storageNamespace dependsOn timeout suspend install ' +
      'upgrade test rollback uninstall maxHistory driftDetection postRenderers postRenderStrategy commonMetadata ' +
      'healthCheckExprs waitStrategy persistentClient serviceAccountName kubeConfig',
  ],
  'image/ImageRepository': [
    'image interval',
    'timeout suspend exclusionList insecure provider secretRef certSecretRef proxySecretRef serviceAccountName ' +
      'accessFrom',
  ],
  'image/ImagePolicy': ['imageRepositoryRef policy', 'filterTags digestReflectionPolicy interval suspend'],
  'image/ImageUpdateAutomation': ['sourceRef interval', 'git update policySelector suspend'],
  'notification/Alert': [
    'providerRef eventSources',
    'eventSeverity eventMetadata inclusionList exclusionList summary suspend',
  ],
  'notification/Provider': [
    'type',
    'address channel username commitStatusExpr interval timeout suspend proxy secretRef certSecretRef ' +
      'proxySecretRef serviceAccountName',
  ],
};

const OTHER_KINDS = ['source/Bucket', 'source/HelmChart', 'notification/Receiver'];

const typeFor = (key: string): string => key.replace('/', `.${FLUX_DOMAIN}/`);

/** The keys under `spec`, for each type whose keys are known. */
export const FLUX_SPEC_KEYS = new Map(
  Object.entries(KEYS).map(([key, lists]) => [
    typeFor(key),
    { required: lists[0].split(' '), known: lists.join(' ').split(' ') },
  ]),
);

/** The types of Flux's own objects, as `typeOf` names them. */
export const FLUX_TYPES: readonly string[] = [...Object.keys(KEYS), ...OTHER_KINDS].map(typeFor);

/** The `apiVersion` to use for a kind. `group` is the first label of its API group, such as `source`. */
export function currentApiVersion(group: string, kind: string): string {
  return `${group}.${FLUX_DOMAIN}/${kind === 'Receiver' ? 'v1' : FLUX_VERSIONS[group]?.now}`;
}
