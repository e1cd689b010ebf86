/** The longest DNS label, which also bounds label values and the names of Jobs and Services. */
export const MAX_LABEL = 63;

/** The prefix of every label and annotation of ours. */
export const PREFIX = 'cdk8s-rollouts/';

/** RFC 1123: what a Namespace or a container may be called. */
export function isDnsLabel(name: string): boolean {
  return name.length <= MAX_LABEL && /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/.test(name);
}

/** RFC 1035: as above but starting with a letter, for Services and everything of Knative's. */
export function isDns1035Label(name: string): boolean {
  return isDnsLabel(name) && /^[a-z]/.test(name);
}

/** RFC 1123: what most other objects may be called. */
export function isDnsSubdomain(name: string): boolean {
  return name.length <= 253 && /^[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*$/.test(name);
}

export function isLabelValue(value: string): boolean {
  return value.length <= MAX_LABEL && /^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$/.test(value);
}

/** The key of a label or an annotation. */
export function isQualifiedName(key: string): boolean {
  const slash = key.indexOf('/');
  const name = key.slice(slash + 1);
  return name !== '' && isLabelValue(name) && (slash < 0 || isDnsSubdomain(key.slice(0, slash)));
}

/** Any text as lower-case words joined by dashes: `MyShop_v1.2` gives `my-shop-v1-2`. */
export function toKebabCase(text: string): string {
  return text
    .replace(/([a-z0-9])([A-Z])/g, '$1-$2')
    .toLowerCase()
    .replace(/[^a-z0-9-]+/g, '-')
    .replace(/^-+|-+$/g, '');
}

/** `base-suffix`, with the base cut short where the whole would not fit a DNS label. */
export function withSuffix(base: string, suffix: string): string {
  return `${base.slice(0, MAX_LABEL - suffix.length - 1).replace(/[-.]+$/, '')}-${suffix}`;
}

/** The end of a name that synth gives to one version of an object: a dash and a `contentHash`. */
export const HASH_SUFFIX = /-[0-9a-f]{10}$/;

/** Orders by code unit, which unlike `localeCompare` is the same on every machine. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}
