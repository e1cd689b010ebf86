import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { project } from '../../support/project';

const ESM = "import { App, Chart } from 'cdk8s'; import { GitOpsApp, KnativeService } from 'cdk8s-rollouts';";
const CJS = "const { App, Chart } = require('cdk8s'); const { GitOpsApp, KnativeService } = require('cdk8s-rollouts');";

const faulty = (app = 'GitOpsApp', faults = 2) => `
  const app = new ${app}();
  const chart = new Chart(app, 'shop', { namespace: 'shop' });
  for (let i = 0; i < ${faults}; i++) new KnativeService(chart, 'web' + i, {});
`;

test.each([
  ['CommonJS', ['main.cjs'], `${CJS}${faulty()} app.synth();`],
  ['ESM', ['main.mjs'], `${ESM}${faulty()} app.synth();`],
  ['tsx', ['--import', 'tsx', 'main.ts'], `${ESM}${faulty()} app.synth();`],
  ['an async function', ['main.cjs'], `${CJS}${faulty()} (async () => { await null; app.synth(); })();`],
  ['a plain App', ['main.cjs'], `${CJS}${faulty('App')} app.synth();`],
])('an invalid app under %s exits with 1, shows no stack trace and writes nothing', (_, args, code) => {
  const { folder, node } = project({ [args.at(-1)]: code });

  const { status, stdout, stderr } = node(args);

  expect({ status, stdout }).toEqual({ status: 1, stdout: '' });
  expect(stderr).toMatch(/^(error: shop\/web\d, container .*\n.*\n {2}Fix: .*\n\n){2}Synth failed with 2 errors\.\n$/);
  expect(existsSync(join(folder, 'dist/shop')) || existsSync(join(folder, 'dist/shop.k8s.yaml'))).toBe(false);
});

test('a report that is larger than a pipe arrives whole', () => {
  const { stderr } = project({ 'main.cjs': `${CJS}${faulty('GitOpsApp', 3000)} app.synth();` }).node(['main.cjs']);

  expect(stderr.match(/^error: /gm)).toHaveLength(3000);
  expect(stderr).toMatch(/Synth failed with 3000 errors\.\n$/);
});

test("a caught error ends nothing, and the user's own error keeps its stack trace", () => {
  const code = `${CJS}${faulty()} try { app.synth(); } catch (error) { console.log(error.findings.length); } null.own;`;

  const { stdout, stderr } = project({ 'main.cjs': code }).node(['main.cjs']);

  expect(stdout).toBe('2\n');
  expect(stderr).toMatch(/TypeError[\s\S]* at .*main\.cjs/);
});

test("the user's handler of uncaught errors gets the error", () => {
  const code = `${CJS}${faulty()} process.on('uncaughtException', (error) => console.log(error.name)); app.synth();`;

  expect(project({ 'main.cjs': code }).node(['main.cjs'])).toMatchObject({ stdout: 'SynthError\n', stderr: '' });
});

test("the user's capture callback gets the error, and the process goes on", () => {
  const capture = 'process.setUncaughtExceptionCaptureCallback((error) => console.log(error.name));';
  const { node } = project({ 'main.cjs': `${CJS}${faulty()} ${capture} app.synth();` });

  expect(node(['main.cjs'])).toMatchObject({ status: 0, stdout: 'SynthError\n', stderr: '' });
});

test('nothing of the app runs after an uncaught error', () => {
  const { node } = project({ 'main.cjs': `${CJS}${faulty()} setTimeout(() => console.log('late')); app.synth();` });

  expect(node(['main.cjs'])).toMatchObject({ status: 1, stdout: '' });
});

test.each(['', '1'])("synth leaves CDK8S_DISABLE_SORT='%s' as it was", (value) => {
  const code = `${CJS} new GitOpsApp().synthYaml(); console.log(JSON.stringify(process.env.CDK8S_DISABLE_SORT));`;

  expect(project({ 'main.cjs': code }).node(['main.cjs'], { CDK8S_DISABLE_SORT: value }).stdout).toBe(`"${value}"\n`);
});
