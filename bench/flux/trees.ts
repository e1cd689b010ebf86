import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { Chart, Duration } from 'cdk8s';
import * as kplus from 'cdk8s-plus-34';
import { GitOpsApp } from 'cdk8s-rollouts';
import { entryIn } from '../../lib/base/maps';
import { addGatedService } from '../apps/gated-service';

/** Contents by path. */
export type Tree = ReadonlyMap<string, string>;

/** Writes `dist/plain/`: charts with a Deployment and a ConfigMap. A new setting restarts no pod. */
export function synthPlain(checkout: string, namespace: string, charts: readonly string[], setting: string): void {
  const flux = { namespace, path: 'dist', source: { name: 'flux-system', namespace }, interval: Duration.hours(1) };
  const app = new GitOpsApp({ outdir: join(checkout, 'dist'), environment: 'plain', flux });
  for (const name of charts) {
    const chart = new Chart(app, name, { namespace, disableResourceNameHashes: true });
    const config = new kplus.ConfigMap(chart, 'config', { data: { SETTING: setting } });
    const containers = [{ image: `registry.invalid/${name}:1.0.0`, envFrom: [kplus.Env.fromConfigMap(config)] }];
    new kplus.Deployment(chart, 'web', { replicas: 1, containers });
  }
  app.synth();
}

/** The output for services with a migration and a rollout each. No cluster applies it. */
export function gatedTree(outdir: string, services: number): Tree {
  const cluster = { prometheus: 'http://prometheus.invalid:9090' };
  const app = new GitOpsApp({ outdir, cluster, flux: { path: 'dist/gated' } });
  for (let position = 0; position < services; position++) {
    addGatedService(app, `service-${position}`, `registry.invalid/service-${position}:1.0.0`);
  }
  app.synth();
  return readTree(outdir);
}

export function readTree(folder: string): Tree {
  const paths = readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((path) => join(folder, path));
  const files = paths.filter((path) => statSync(path).isFile());
  return new Map(files.map((path) => [relative(folder, path), readFileSync(path, 'utf8')]));
}

/** Replaces all that the folder holds. */
export function writeTree(folder: string, tree: Tree): void {
  rmSync(folder, { recursive: true, force: true });
  for (const [path, content] of tree) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
}

/** The same bytes in fewer files. Each file goes into the one that `into` names. */
export function merged(tree: Tree, into: (path: string) => string): Tree {
  const parts = new Map<string, string[]>();
  for (const [path, content] of tree) entryIn(parts, into(path), () => []).push(content);
  return new Map([...parts].map(([path, contents]) => [path, contents.join('')]));
}

export function emptied(tree: Tree): Tree {
  return new Map([...tree.keys()].map((path) => [path, '']));
}

export function megabytesOf(tree: Tree): number {
  return Buffer.byteLength([...tree.values()].join('')) / 1e6;
}
