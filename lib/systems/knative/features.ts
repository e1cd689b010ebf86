const ON_BY_DEFAULT = ['multi-container', 'kubernetes.podspec-volumes-emptydir'] as const;

/** The keys of `config-features`. */
export const FEATURES = [
  ...ON_BY_DEFAULT,
  'autodetect-http2',
  'kubernetes.containerspec-addcapabilities',
  'kubernetes.podspec-affinity',
  'kubernetes.podspec-dnsconfig',
  'kubernetes.podspec-dnspolicy',
  'kubernetes.podspec-fieldref',
  'kubernetes.podspec-hostaliases',
  'kubernetes.podspec-hostipc',
  'kubernetes.podspec-hostnetwork',
  'kubernetes.podspec-hostpid',
  'kubernetes.podspec-init-containers',
  'kubernetes.podspec-nodeselector',
  'kubernetes.podspec-persistent-volume-claim',
  'kubernetes.podspec-persistent-volume-write',
  'kubernetes.podspec-priorityclassname',
  'kubernetes.podspec-runtimeclassname',
  'kubernetes.podspec-schedulername',
  'kubernetes.podspec-securitycontext',
  'kubernetes.podspec-shareprocessnamespace',
  'kubernetes.podspec-tolerations',
  'kubernetes.podspec-topologyspreadconstraints',
  'kubernetes.podspec-volumes-csi',
  'kubernetes.podspec-volumes-ephemeral',
  'kubernetes.podspec-volumes-hostpath',
  'kubernetes.podspec-volumes-image',
  'kubernetes.podspec-volumes-mount-propagation',
  'multi-container-probing',
  'queueproxy.mount-podinfo',
  'queueproxy.resource-defaults',
  'secure-pod-defaults',
  'tag-header-based-routing',
] as const;

export type Feature = (typeof FEATURES)[number];

/** Feature flags by their keys in `config-features`. */
export type KnativeFeatures = {
  readonly [K in Feature]?: 'enabled' | 'disabled' | (K extends 'secure-pod-defaults' ? 'AllowRootBounded' : 'allowed');
};

export type FeatureValue = NonNullable<KnativeFeatures[Feature]>;

/** The values that Knative understands for a flag. It ignores any other. */
export function valuesOf(feature: Feature): readonly FeatureValue[] {
  return ['enabled', feature === 'secure-pod-defaults' ? 'AllowRootBounded' : 'allowed', 'disabled'];
}

export function featureValue(features: KnativeFeatures | undefined, feature: Feature): FeatureValue {
  return features?.[feature] ?? (ON_BY_DEFAULT.some((key) => key === feature) ? 'enabled' : 'disabled');
}
