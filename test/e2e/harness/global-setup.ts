import type { TestProject } from 'vitest/node';
import { kube, ref } from '../../cluster/harness';
import { NODE } from '../../cluster/harness/kubelet/pod-worker';
import { scratchFolder } from '../../cluster/harness/processes';
import { SetupError } from '../../cluster/harness/tools';
import { describeFindings, findControllers } from './controllers';
import { useGivenCluster } from './given-cluster';

/** Points the harness at the cluster of `ROLLOUTS_E2E_KUBECONFIG`, and tells the tests which controllers answer there. */
export default async function setup(project: TestProject): Promise<() => Promise<void>> {
  try {
    const scratch = scratchFolder('e2e');
    const cluster = await useGivenCluster(scratch.path);
    const present = await findControllers();
    if (!Object.values(present).includes(true)) {
      throw new SetupError(`No controller answers at ${cluster.server}, so nothing can run. See docs/proof.md.`);
    }
    project.provide('present', present);
    return async () => {
      console.log(describeFindings(present));
      await kube.delete(ref('v1/Node', NODE));
      scratch.remove();
    };
  } catch (error) {
    if (!(error instanceof SetupError)) throw error;
    console.error(error.message);
    process.exit(2);
  }
}
