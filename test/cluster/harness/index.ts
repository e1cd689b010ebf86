export { ApiError, Client } from './client';
export { type Cluster, freshNamespace, kube, run, sharedCluster, uniqueName } from './cluster';
export { type ControlPlane, startControlPlane } from './control-plane';
export { eventually } from './eventually';
export { condition, type KubeObject, type Ref, ref } from './objects';
export { restrictedViolations } from './pod-security';
export { type Prometheus, type Series, startPrometheus } from './prometheus';
