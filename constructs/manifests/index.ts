export { Manifests } from './manifests';
export type { HelmChart, ManifestsProps } from './manifests-props';
