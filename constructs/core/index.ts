export type { Cluster } from '../../lib/systems/cluster';
export type { FlaggerCluster } from '../../lib/systems/flagger/settings';
export type { FluxCluster } from '../../lib/systems/flux/settings';
export type { KnativeCluster } from '../../lib/systems/knative/settings';
export { SynthError, type SynthFinding } from './synth-error';
export type { Reference } from './values';
export { waive } from './waive';
