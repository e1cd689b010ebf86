import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { kube, sharedCluster } from './cluster';
import { startControlPlane } from './control-plane';
import { SetupError } from './tools';

/** Gives the test run a control plane: the one that `ROLLOUTS_CLUSTER` names, or else a new one. */
export default async function setup(): Promise<(() => Promise<void>) | undefined> {
  try {
    if (process.env.ROLLOUTS_CLUSTER) {
      const { server, tools } = sharedCluster();
      await kube.request('GET', '/version').catch(() => {
        throw new SetupError(
          `The control plane at ${server} does not answer. Unset ROLLOUTS_CLUSTER, or start it again.`,
        );
      });
      process.env.ROLLOUTS_TOOLS ||= tools;
      return undefined;
    }
    const plane = await startControlPlane();
    process.env.ROLLOUTS_CLUSTER = join(plane.cluster.folder, 'state.json');
    writeFileSync(process.env.ROLLOUTS_CLUSTER, JSON.stringify(plane.cluster));
    return plane.stop;
  } catch (error) {
    if (!(error instanceof SetupError)) throw error;
    console.error(error.message);
    process.exit(2);
  }
}
