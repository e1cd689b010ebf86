// `npm run cluster [-- STATE_FILE]`: keeps one control plane running for many test runs, until Ctrl-C.
import { rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { startControlPlane } from './control-plane';
import { SetupError } from './tools';

async function serve(stateFile: string | undefined): Promise<void> {
  const { cluster } = await startControlPlane();
  const file = resolve(stateFile ?? join(cluster.folder, 'state.json'));
  writeFileSync(file, JSON.stringify(cluster), { mode: 0o600 });
  process.on('exit', () => rmSync(file, { force: true }));
  console.log(`export ROLLOUTS_CLUSTER=${file}\nexport KUBECONFIG=${cluster.kubeconfig}`);
  console.error(`The control plane runs until Ctrl-C (process ${process.pid}).`);
}

for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(0));
serve(process.argv[2]).catch((error: unknown) => {
  console.error(error instanceof SetupError ? error.message : error);
  process.exit(2);
});
