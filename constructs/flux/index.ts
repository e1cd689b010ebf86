export type { ChartOptions, FluxOptions, FluxSource } from './flux-options';
export { GitOpsApp, type GitOpsAppProps } from './gitops-app';
