import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Chart } from 'cdk8s';
import { EMPTY_LOCK, editLock, type LockEdit } from '../../../../lib/lock';
import { readManifests } from '../../../../lib/sources/files/read-manifests';
import { withHeld } from '../../../../lib/synth/stored/hold-file';
import { restore } from '../../../../lib/synth/stored/restore';
import { splitTree } from '../../../../lib/synth/stored/split';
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
    return commitWith(Object.entries(readTree(outdir)));
  } finally {
    process.chdir(cwd);
    rmSync(outdir, { recursive: true, force: true });
  }
}

function commitWith(files: (readonly [path: string, text: string])[]) {
  // The runner is imported here, so its bundle is not needed.
  const applied = files.filter(([path]) => !/\/kustomization\.yaml$|^flux\/runner\//.test(path));
  const folder = (name) =>
    applied
      .filter(([path]) => path.startsWith(name))
      .flatMap(([, text]) => readManifests(text, name).manifests.map(({ object }) => object));
  return { files, flux: folder('flux/'), gate: folder('shop/gate/'), release: folder('shop/release/') };
}

/** What `rollouts rollback` makes of a commit, to take `shop` back to an earlier one. */
export function rollbackOf(current: Commit, earlier: Commit) {
  const [tree, then] = [current, earlier].map(({ files }) => splitTree(files));
  const hold = { to: 'abcdef0', version: '', replaced: [], images: [] };
  const { chart } = restore(then.charts.get('shop'), tree.charts.get('shop'), hold);
  return commitWith([...withHeld(tree, [chart], EMPTY_LOCK)]);
}

export type Commit = ReturnType<typeof commitOf>;
