import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { checkout } from './shared';

/** Each example, with the folder that holds its `cdk8s.yaml` and its `dist/`. For `shop`, that is the checkout. */
export const examples = readdirSync(join(checkout, 'examples'))
  .filter((name) => existsSync(join(checkout, 'examples', name, 'main.ts')))
  .map((name) => ({ name, project: name === 'shop' ? checkout : join(checkout, 'examples', name) }));

/** Runs the real `cdk8s synth` in a project, which deletes the output folder first. */
export function cdk8sSynth(project: string, output = 'dist') {
  const cli = join(checkout, 'node_modules/cdk8s-cli/bin/cdk8s');
  const PATH = `${join(checkout, 'node_modules/.bin')}${delimiter}${process.env.PATH}`;
  return spawnSync(process.execPath, [cli, 'synth', '--no-check-upgrade', '--output', output], {
    cwd: project,
    env: { ...process.env, PATH },
    encoding: 'utf8',
  });
}
