import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { type Cluster, kube } from '../../cluster/harness/cluster';
import { NODE } from '../../cluster/harness/kubelet/pod-worker';
import { findTools, SetupError } from '../../cluster/harness/tools';

/** Points the harness at the cluster of `ROLLOUTS_E2E_KUBECONFIG`, unless that has nodes. Its state goes to `folder`. */
export async function useGivenCluster(folder: string): Promise<Cluster> {
  const cluster = connectTo(process.env.ROLLOUTS_E2E_KUBECONFIG, folder);
  process.env.ROLLOUTS_CLUSTER = join(folder, 'state.json');
  writeFileSync(process.env.ROLLOUTS_CLUSTER, JSON.stringify(cluster), { mode: 0o600 });

  const nodes = await kube.list('v1/Node').catch((error: Error) => {
    throw new SetupError(`The cluster at ${cluster.server} does not let this user list nodes: ${error.message}`);
  });
  if (nodes.some(({ metadata }) => metadata.name !== NODE)) {
    throw new SetupError(
      `The cluster at ${cluster.server} has nodes, which would take the pods that this suite simulates. ` +
        'Use a control plane with no kubelet, as docs/proof.md describes.',
    );
  }
  return cluster;
}

export function connectTo(file: string | undefined, folder: string): Cluster {
  if (!file) {
    throw new SetupError(
      'Set ROLLOUTS_E2E_KUBECONFIG to the kubeconfig of a throw-away cluster. The default context is never used. ' +
        'docs/proof.md says what the cluster needs.',
    );
  }
  const [kubeconfig, tools] = [resolve(file), findTools()];
  const view = ['config', 'view', '--raw', '--minify', '--flatten', '--output=json', `--kubeconfig=${kubeconfig}`];
  const { status, stdout, stderr } = spawnSync(join(tools, 'kubectl'), view, { encoding: 'utf8' });
  if (status !== 0) throw new SetupError(`ROLLOUTS_E2E_KUBECONFIG names ${file}, which is no use: ${stderr.trim()}`);

  const { clusters, users } = JSON.parse(stdout);
  const { server, 'certificate-authority-data': authority } = clusters?.[0]?.cluster ?? {};
  const token = users?.[0]?.user?.token;
  if (!token || !authority) {
    throw new SetupError(
      `The current context of ${file} needs a certificate authority and an administrator's token. ` +
        "'kubectl create token' gives one for a ServiceAccount that is bound to cluster-admin.",
    );
  }
  return { server, ca: Buffer.from(authority, 'base64').toString(), token, kubeconfig, tools, folder };
}
