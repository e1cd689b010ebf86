import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Chart } from 'cdk8s';
import { editLock, type LockEdit } from '../../../../lib/lock';
import { readManifests } from '../../../../lib/sources/files/read-manifests';
import { readTree, shop } from '../../../support/app';

/** What synth writes for the chart `shop`, by folder. */
export function commitOf(define: (chart: Chart) => void, lock: LockEdit[] = []) {
  const outdir = mkdtempSync(join(tmpdir(), 'rollouts-'));
  const cwd = process.cwd();
  try {
    // Synth reads the lock from the working directory.
    if (lock.length > 0) editLock(outdir, undefined, lock);
    process.chdir(outdir);
    const { app, chart } = shop({ outdir, flux: { path: 'dist' }, cluster: { prometheus: 'http://prometheus:9090' } });
    define(chart);
    app.synth();
    // The runner is imported here, so its bundle is not needed.
    const files = Object.entries(readTree(outdir)).filter(
      ([path]) => !/\/kustomization\.yaml$|^flux\/runner\//.test(path),
    );
    const folder = (name) =>
      files
        .filter(([path]) => path.startsWith(name))
        .flatMap(([, text]) => readManifests(text, name).manifests.map(({ object }) => object));
    return { flux: folder('flux/'), gate: folder('shop/gate/'), release: folder('shop/release/') };
  } finally {
    process.chdir(cwd);
    rmSync(outdir, { recursive: true, force: true });
  }
}

export type Commit = ReturnType<typeof commitOf>;
