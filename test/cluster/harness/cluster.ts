import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client, type Connection } from './client';
import { eventually } from './eventually';
import { ref } from './objects';
import { type Program, SetupError } from './tools';

/** A running control plane, as its state file describes it. The token is an administrator's. */
export interface Cluster extends Connection {
  /** The path of an administrator's kubeconfig. */
  readonly kubeconfig: string;
  /** The folder that holds the programs. */
  readonly tools: string;
  /** The folder that holds its data, certificates and logs. */
  readonly folder: string;
}

let shared: Cluster | undefined;

/** The control plane that all tests of a run share, and other runs may too. */
export function sharedCluster(): Cluster {
  const file = process.env.ROLLOUTS_CLUSTER;
  if (!file) throw new SetupError("No control plane is running. Run this test with 'npm run test:cluster'.");
  if (!shared && !existsSync(file)) {
    throw new SetupError(`ROLLOUTS_CLUSTER names ${file}, which does not exist. Unset it, or run 'npm run cluster'.`);
  }
  shared ??= JSON.parse(readFileSync(file, 'utf8')) as Cluster;
  return shared;
}

/** An administrator's client for the shared control plane. */
export const kube: Client = new Client(sharedCluster);

/** The API server's key and certificate, for an HTTPS server on loopback that pods trust, such as a test's proxy. */
export function serverCertificate({ folder }: Cluster = sharedCluster()): { key: Buffer; cert: Buffer } {
  return { key: readFileSync(join(folder, 'apiserver.key')), cert: readFileSync(join(folder, 'apiserver.crt')) };
}

/** A name that no other test or run uses, such as `shop-3fa29c01`. */
export function uniqueName(prefix = 'test'): string {
  return `${prefix}-${randomBytes(4).toString('hex')}`;
}

/** Creates a namespace with a unique name, ready for pods. It is left behind, since deleting one is slow. */
export async function freshNamespace(prefix?: string, client: Client = kube): Promise<string> {
  const name = uniqueName(prefix);
  await client.create(ref('v1/Namespace', name));
  await eventually(() => client.get(ref('v1/ServiceAccount', 'default', name)), { interval: 25 });
  return name;
}

export interface RunResult {
  readonly code: number;
  readonly stdout: string;
  readonly stderr: string;
}

/** Runs `kubectl` or `flux` against the shared control plane. An exit code other than 0 is returned, not thrown. */
export function run(
  program: Program,
  args: readonly string[],
  options: { readonly cwd?: string; readonly input?: string; readonly cluster?: Cluster } = {},
): Promise<RunResult> {
  const { tools, kubeconfig, folder } = options.cluster ?? sharedCluster();
  const env = { ...process.env, KUBECONFIG: kubeconfig, KUBECACHEDIR: join(folder, 'cache') };
  return new Promise((resolve, reject) => {
    const child = execFile(
      join(tools, program),
      args,
      { cwd: options.cwd, env, maxBuffer: 2 ** 28 },
      (error, stdout, stderr) => {
        const code = error ? error.code : 0;
        if (typeof code === 'number') resolve({ code, stdout, stderr });
        else reject(error);
      },
    );
    // A program that exits without reading its input says why in its exit code.
    child.stdin?.on('error', () => {}).end(options.input);
  });
}
