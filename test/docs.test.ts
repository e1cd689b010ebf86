import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as cdk8s from 'cdk8s';
import * as ours from 'cdk8s-rollouts';
import { transformSync } from 'esbuild';
import { expect, test } from 'vitest';
import { projectFolder, typeErrors } from './support/project';
import { checkout, hasShared, sharedPath } from './support/shared';

const pages = ['README.md', 'CHANGELOG.md', ...readdirSync(join(checkout, 'docs')).map((name) => `docs/${name}`)]
  .filter((page) => page.endsWith('.md'))
  .map((page) => ({ page, text: readFileSync(join(checkout, page), 'utf8') }));

const samples = pages.flatMap(({ page, text }) =>
  [...text.matchAll(/^```ts\n([\s\S]*?)^```/gm)].map(([, code], position) => ({
    name: `${page.replace(/\W/g, '-')}-${position + 1}`,
    code,
  })),
);

/** A sample with no imports may take these for granted. */
function programOf(code: string) {
  if (/^import /m.test(code)) return code;
  const used = (names: string[]) =>
    names.filter((name) => new RegExp(`\\b${name}\\b`).test(`${code} GitOpsApp Chart`)).join(', ');
  const app = /\bconst app\b/.test(code)
    ? ''
    : "const app = new GitOpsApp({ cluster: { prometheus: 'http://prometheus:9090' } });";
  const chart =
    app && !/\bconst chart\b/.test(code) ? "const chart = new Chart(app, 'shop', { namespace: 'shop' });" : '';
  return `import { ${used(Object.keys(cdk8s))} } from 'cdk8s';
import * as kplus from 'cdk8s-plus-34';
import { ${used(Object.keys(ours))} } from 'cdk8s-rollouts';
${app}\n${chart}\n${code}\n${code.includes('app.synth()') ? '' : 'app.synth();'}`;
}

test('every TypeScript sample compiles and synthesizes', { timeout: 300_000 }, () => {
  const cwd = projectFolder();
  cpSync(join(checkout, 'test/fixtures/k8s'), join(cwd, 'k8s'), { recursive: true });
  for (const { name, code } of samples) {
    writeFileSync(join(cwd, `${name}.ts`), programOf(code));
    writeFileSync(join(cwd, `${name}.cjs`), transformSync(programOf(code), { loader: 'ts', format: 'cjs' }).code);
  }
  const runAll = `for (const name of process.argv.slice(1)) {
    fs.rmSync('rollouts.lock.yaml', { force: true });
    try { require('./' + name + '.cjs'); } catch (error) { console.log(name, error.message); }
  }`;

  expect(samples.length).toBeGreaterThan(20);
  expect.soft(typeErrors(cwd)).toBe('');
  const tests = samples.filter(({ code }) => code.includes("'node:test'"));
  for (const { name } of tests) {
    const run = spawnSync(process.execPath, [`${name}.cjs`], { cwd, encoding: 'utf8' });
    expect.soft(run.status, run.stdout).toBe(0);
  }
  const programs = samples.filter((sample) => !tests.includes(sample));
  const { status, stdout, stderr } = spawnSync(process.execPath, ['-e', runAll, ...programs.map(({ name }) => name)], {
    cwd,
    encoding: 'utf8',
  });
  expect({ status, stdout }).toEqual({ status: 0, stdout: '' });
  expect(stderr).not.toMatch(/no-pre-stop|short-grace-period/);
});

test.skipIf(!hasShared)("the design's first sample compiles and synthesizes word for word", () => {
  const cwd = projectFolder();
  const [, code] = /^```ts\n([\s\S]*?)^```/m.exec(readFileSync(sharedPath('design.md'), 'utf8')) ?? [];
  writeFileSync(join(cwd, 'main.ts'), code);

  expect(typeErrors(cwd)).toBe('');
  const { status, stderr } = spawnSync(process.execPath, ['--import', 'tsx', 'main.ts'], { cwd, encoding: 'utf8' });
  expect(status, stderr).toBe(0);
  expect(readdirSync(join(cwd, 'dist'))).toEqual(['docs', 'flux', 'orders', 'shop']);
});

test('every link between pages leads to a file, and to a heading of it', () => {
  const anchorsOf = (file: string) =>
    [...readFileSync(file, 'utf8').matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = pages.flatMap(({ page, text }) =>
    [...text.matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].flatMap(([link, path, anchor]) => {
      const file = path ? join(checkout, dirname(page), path) : join(checkout, page);
      return existsSync(file) && (!anchor || anchorsOf(file).includes(anchor)) ? [] : `${page}: ${link}`;
    }),
  );

  expect(broken).toEqual([]);
});

test('the README links to every page', () => {
  const [readme, ...others] = pages;

  expect(others.map(({ page }) => page).filter((page) => !readme.text.includes(`(${page})`))).toEqual([]);
});
