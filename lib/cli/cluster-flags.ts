import type { Io } from '../commands/shared/io';
import type { Cluster } from '../systems/cluster';
import type { Call, Command } from './command';

export const CLUSTER_FLAGS: Command['flags'] = {
  cluster: { value: 'FILE', help: "The cluster's settings, as YAML or JSON in the shape of the 'cluster' prop" },
  set: { value: 'KEY=VALUE', repeats: true, help: 'One setting of the cluster, such as knative.version=1.22' },
};

/** The schema of the settings takes longer to load than a small repository takes to check. */
export function clusterOf(call: Call, io: Io): Cluster {
  if (!call.has('cluster') && !call.has('set')) return {};
  const { readSettings }: typeof import('../commands/check/settings') = require('../commands/check/settings');
  return readSettings(call.value('cluster'), call.values('set'), io.cwd);
}
