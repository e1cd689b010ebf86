export { enforce } from './admission';
export { ApiError, Client } from './client';
export { type Cluster, freshNamespace, kube, run, serverCertificate, sharedCluster, uniqueName } from './cluster';
export { type ControlPlane, startControlPlane } from './control-plane';
export { type Delivery, startDelivery } from './delivery';
export { eventually } from './eventually';
export { type FluxChange, type FluxStatus, type StandInFlux, startFlux } from './flux/flux';
export type { FluxError } from './flux/reconciler';
export {
  KNATIVE_REVISION,
  KNATIVE_SERVICE,
  type KnativeServiceObject,
  type StandInKnative,
  startKnative,
} from './knative';
export { type StandInKubelet, startKubelet } from './kubelet/kubelet';
export type { Pod } from './kubelet/pod';
export type { PodEvent } from './kubelet/pod-worker';
export { type CpuLoad, setCpu } from './metrics-server';
export { condition, type KubeObject, type Ref, ref } from './objects';
export { restrictedViolations } from './pod-security';
export { type Prometheus, type Series, startPrometheus } from './prometheus';
export { type Behaviour, isServing, startTestApp, type TestApp, tagOf } from './test-app';
