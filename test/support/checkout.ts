import { join } from 'node:path';
import type { Chart } from 'cdk8s';
import type { GitOpsApp, GitOpsAppProps } from 'cdk8s-rollouts';
import { readTree } from '../../lib/synth/tree/write';
import { shop } from './app';

export type Define = (chart: Chart, app: GitOpsApp) => void;

/** Synthesizes an app with the chart `shop` as if it ran in a folder, with the lock and the holds there. Gives its tree. */
export function synthIn(folder: string, define: Define, props: GitOpsAppProps = {}) {
  const cwd = process.cwd();
  process.chdir(folder);
  try {
    const { app, chart } = shop({ outdir: 'dist', cluster: { prometheus: 'http://prometheus:9090' }, ...props });
    define(chart, app);
    app.synth();
    return readTree(join(folder, 'dist', props.environment ?? ''));
  } finally {
    process.chdir(cwd);
  }
}
