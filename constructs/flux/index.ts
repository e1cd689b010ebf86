export { CommitStatuses, type CommitStatusesProps } from './commit-statuses';
export type { ChartOptions, FluxOptions, FluxSource } from './flux-options';
export type { FollowOptions } from './follow-options';
export { GitOpsApp, type GitOpsAppProps } from './gitops-app';
export { ImageAutomation, type ImageAutomationProps, type ImagePolicy, type TagFilter } from './image-automation';
export type { ImageUpdateOptions } from './image-update-options';
export type { KustomizationOptions, KustomizationPatches, PostBuild, VariableSource } from './kustomization-options';
export { lockImages } from './lock-images';
export { RolloutAlert, type RolloutAlertProps } from './rollout-alert';
