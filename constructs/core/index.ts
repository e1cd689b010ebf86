export type { Cluster } from '../../lib/cluster/cluster';
export type { FlaggerCluster } from '../../lib/cluster/flagger';
export type { FluxCluster } from '../../lib/cluster/flux';
export type { KnativeCluster } from '../../lib/cluster/knative';
export { SynthError, type SynthFinding } from './synth-error';
export type { Reference } from './values';
export { waive } from './waive';
