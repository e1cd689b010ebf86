export type {
  ContainerOptions,
  ContainerResources,
  ContainerSecurityContext,
  EnvSource,
  EnvValue,
  VolumeMount,
} from './container';
export type { PodOptions, PodSecurityContext } from './pod';
export type { Volume } from './volume';
