import { statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { Chart } from 'cdk8s';
import { GitOpsApp } from 'cdk8s-rollouts';
import { expect, test } from 'vitest';
import { readAhead } from '../../../lib/synth/tree/read-ahead';
import { readTree, tempFolder } from '../../support/app';
import { add } from '../../support/objects';

function writeFleet(outdir: string, charts: number, firstName = 'settings') {
  const app = new GitOpsApp({ outdir });
  for (let position = 0; position < charts; position++) {
    const chart = new Chart(app, `service-${position}`, { namespace: `service-${position}` });
    add(chart, 'v1/ConfigMap', position === 0 ? firstName : 'settings');
  }
  app.synth();
  return readTree(outdir);
}

test('the second thread reads the whole tree', async () => {
  const outdir = tempFolder();
  const tree = writeFleet(outdir, 3);

  // Asked before the thread has started, it gives nothing, and the caller reads the tree itself.
  let files: ReadonlyMap<string, string> | undefined;
  for (let wait = 100; !files; wait *= 2) {
    const result = readAhead(outdir);
    await setTimeout(wait);
    files = result();
  }

  expect(Object.fromEntries(files)).toEqual(tree);
});

test('a large app over its last output gives the tree of a first synth, and touches only what changed', () => {
  const outdir = tempFolder();
  const unchanged = join(outdir, 'service-1/release/configmap.settings.yaml');
  writeFleet(outdir, 251);
  utimesSync(unchanged, 1, 1);

  expect(writeFleet(outdir, 250, 'renamed')).toEqual(writeFleet(tempFolder(), 250, 'renamed'));
  expect(statSync(unchanged).mtimeMs).toBe(1000);
});
