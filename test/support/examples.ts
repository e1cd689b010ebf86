import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { checkout } from './shared';

/** Each example, with the folder that holds its `cdk8s.yaml` and its `dist/`. For `shop`, that is the checkout. */
export const allExamples = readdirSync(join(checkout, 'examples'))
  .filter((name) => existsSync(join(checkout, 'examples', name, 'main.ts')))
  .map((name) => ({ name, project: name === 'shop' ? checkout : join(checkout, 'examples', name) }));

/** Those whose output is committed. The fleet's is thousands of files. */
export const examples = allExamples.filter(({ name }) => name !== 'fleet');

/** Those of them that synthesize with Node alone. */
export const nodeExamples = examples.filter(({ name }) => name !== 'manifests-helm');

/** Runs the real `cdk8s synth` in a project, which deletes the output folder first. */
export function cdk8sSynth(project: string, output = 'dist') {
  const cli = join(checkout, 'node_modules/cdk8s-cli/bin/cdk8s');
  const tools = join(process.env.ROLLOUTS_TOOLS ?? join(checkout, '.tools'), 'bin');
  const PATH = [join(checkout, 'node_modules/.bin'), tools, process.env.PATH].join(delimiter);
  return spawnSync(process.execPath, [cli, 'synth', '--no-check-upgrade', '--output', output], {
    cwd: project,
    env: { ...process.env, PATH },
    encoding: 'utf8',
  });
}
