import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Chart } from 'cdk8s';
import { parse } from 'yaml';
import { readTree, shop } from '../../../support/app';

/** What synth writes for the chart `shop`, by folder. */
export function commitOf(define: (chart: Chart) => void) {
  const outdir = mkdtempSync(join(tmpdir(), 'rollouts-'));
  try {
    const { app, chart } = shop({ outdir, flux: { path: 'dist' }, cluster: { prometheus: 'http://prometheus:9090' } });
    define(chart);
    app.synth();
    // The runner is imported here, so its bundle is not needed.
    const files = Object.entries(readTree(outdir)).filter(([path]) => !/\/kustomization\.yaml$|-runner-/.test(path));
    const folder = (name) => files.filter(([path]) => path.startsWith(name)).map(([, text]) => parse(text));
    return { flux: folder('flux/'), gate: folder('shop/gate/'), release: folder('shop/release/') };
  } finally {
    rmSync(outdir, { recursive: true, force: true });
  }
}

export type Commit = ReturnType<typeof commitOf>;
