import { mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { readTree } from '../support/app';
import { checkout } from '../support/shared';
import { CLUSTER, PLAIN_APP, PLAIN_BODY, PLAIN_IMPORTS, plusApp } from './apps';
import { type NODES, publish, type Shell, shellOn, shellWith, writeInto } from './machine';

const scratch = mkdtempSync(join(tmpdir(), 'rollouts-package-'));
afterAll(() => rmSync(scratch, { recursive: true, force: true }), 300_000);

const TEMPLATE = join(checkout, 'node_modules/cdk8s-cli/templates/typescript-app');
const PLUS = ['none', 'cdk8s-plus-32', 'cdk8s-plus-34'];

// The first four have every pair of values. ROLLOUTS_PACKAGE_MATRIX=full adds the rest.
const SETUPS = (
  [
    ['git', 'npm', 'lowest'],
    ['git', 'pnpm', 'newest'],
    ['tarball', 'pnpm', 'lowest'],
    ['tarball', 'npm', 'newest'],
    ['git', 'npm', 'newest'],
    ['git', 'pnpm', 'lowest'],
    ['tarball', 'pnpm', 'newest'],
    ['tarball', 'npm', 'lowest'],
  ] as const
).slice(0, process.env.ROLLOUTS_PACKAGE_MATRIX === 'full' ? undefined : 4);

let sources: Awaited<ReturnType<typeof publish>>;
let shells: Record<keyof typeof NODES, Shell>;

beforeAll(async () => {
  // The compiler of the 'cdk8s init' template, which checks every declaration file.
  const tools = JSON.parse(readFileSync(join(TEMPLATE, 'package.json'), 'utf8')).devDependencies;
  const compiler = `npm install --prefix compiler "typescript@${tools.typescript}" "@types/node@${tools['@types/node']}"`;
  const [lowest, newest] = await Promise.all([
    shellOn('lowest', scratch),
    shellOn('newest', scratch),
    shellWith()(compiler, scratch),
  ]);
  shells = { lowest, newest };
  sources = await publish(scratch);
});

describe.concurrent.each(SETUPS.map((setup, position) => [...setup, position] as const))(
  'from %s, with %s, on the %s Node.js',
  (source, manager, node, position) => {
    const project = join(scratch, `${source}-${manager}-${node}`);
    const app = join(project, 'app');
    const sh = (command: string, cwd = project) => shells[node](command, cwd);
    const exec = manager === 'npm' ? 'npx --no-install' : 'pnpm exec';
    const outputs = new Map<string, Record<string, string>>();

    // An install from Git builds the package, so a project is installed once, and then changes its cdk8s-plus.
    // Each version is the first in some project.
    const order = PLUS.map((_, step) => PLUS[(position + step) % PLUS.length]);
    let installed: string | undefined;

    async function install(plus: string) {
      const added = plus === 'none' ? '' : plus;
      if (installed === undefined) {
        writeInto(project, { 'package.json': '{ "private": true }' });
        // The commands of docs/install.md.
        const allowGit = { npm: '--allow-git=all', pnpm: `--allow-build="cdk8s-rollouts@${sources.git}"` };
        const allow = source === 'git' ? allowGit[manager] : '';
        await sh(`${manager} add ${allow} "${sources[source]}" cdk8s constructs ${added}`);
      } else if (installed !== plus) {
        if (installed !== 'none') await sh(`${manager} remove ${installed}`);
        if (added) await sh(`${manager} add ${added}`);
      }
      installed = plus;
    }

    async function synthesize(file: string) {
      writeInto(app, { 'cdk8s.yaml': `language: typescript\napp: node ${file}\n` });
      rmSync(join(app, 'dist'), { recursive: true, force: true });
      await sh(`node "${join(project, 'node_modules/cdk8s-rollouts/build/lib/cli/main.js')}" synth`, app);
      const files = readTree(join(app, 'dist'));
      expect(files['shop/release/service.web.yaml']).toContain('acme/web:1.4.0');
      expect(files['flux/kustomization.shop.yaml']).toContain('interval: 5m');
      return files;
    }

    test.sequential.each(order)('with %s, it installs, compiles and synthesizes', async (plus) => {
      await install(plus);

      const lock = readFileSync(join(project, manager === 'npm' ? 'package-lock.json' : 'pnpm-lock.yaml'), 'utf8');
      expect([...new Set(lock.match(/cdk8s-plus-\d+/g) ?? ['none'])]).toEqual([plus]);
      const tsconfig = readFileSync(join(TEMPLATE, 'tsconfig.json'), 'utf8');
      writeInto(app, { 'tsconfig.json': tsconfig, 'main.ts': plus === 'none' ? PLAIN_APP : plusApp(plus) });
      const modules = join(scratch, 'compiler/node_modules');
      await sh(`node "${modules}/typescript/bin/tsc" --typeRoots "${modules}/@types"`, app);
      outputs.set(plus, await synthesize('main.js'));
    });

    test.sequential('both versions of cdk8s-plus give the same output, which checks clean', async () => {
      expect(outputs.get('cdk8s-plus-32')).toEqual(outputs.get('cdk8s-plus-34'));
      expect(outputs.get('cdk8s-plus-32')).toHaveProperty(['prices/gate/runner.yaml']);
      writeInto(app, { 'cluster.yaml': CLUSTER });
      const report = await sh(`${exec} rollouts check app/dist --cluster app/cluster.yaml --format json`);
      expect(JSON.parse(report).findings).toEqual([]);
    });

    test.sequential('an ES module can import it', async () => {
      writeInto(app, { 'main.mjs': PLAIN_IMPORTS + PLAIN_BODY });
      await synthesize('main.mjs');
    });

    test.sequential("init keeps the project's cdk8s-plus, and the project passes its own test", async () => {
      const plus = installed === 'none' ? 'cdk8s-plus-34' : installed;
      rmSync(app, { recursive: true, force: true });

      await sh(`git init -q && ${exec} rollouts init`);

      const { dependencies } = JSON.parse(readFileSync(join(project, 'package.json'), 'utf8'));
      expect(Object.keys(dependencies).filter((name) => name.startsWith('cdk8s-plus'))).toEqual([plus]);
      expect(await sh(`${manager} test`)).toMatch(/pass 4\b[\s\S]*fail 0/);
    });
  },
);

const filesIn = async (tarball: string) => (await shellWith()(`tar -tzf "${tarball}"`, scratch)).split('\n').sort();

test("the tarball has each example that the docs link to, and no example's output", async () => {
  const packed = await filesIn(sources.tarball);
  const pages = await shellWith()(`tar -xzOf "${sources.tarball}" package/README.md package/docs`, scratch);
  const linked = [...pages.matchAll(/]\((?:\.\.\/)?(examples\/[^)#]+)/g)].map(([, path]) => `package/${path}`);

  expect(linked.length).toBeGreaterThan(0);
  expect(packed).toEqual(expect.arrayContaining(linked));
  expect(packed.filter((path) => path.includes('/dist/'))).toEqual([]);
});

test("the README's commands lead from an empty folder to a plan, and the project passes its own test", async () => {
  const readme = readFileSync(join(checkout, 'README.md'), 'utf8');
  const [, commands] = /^## Start a project$[\s\S]*?^```sh\n([\s\S]*?)^```/m.exec(readme) ?? [];
  const project = join(scratch, 'first');
  mkdirSync(project);
  const script = commands.replace(/\/path\/to\/\S+/, `"${sources.tarball}"`).replaceAll(' && ', '\n');

  const printed = await shellWith()(['set -e', script, 'npm test'].join('\n'), project);

  expect(await filesIn(join(project, 'vendor', basename(sources.tarball)))).toEqual(await filesIn(sources.tarball));
  expect(printed).toContain('6.7.1');
  expect(printed).toMatch(/20%[\s\S]*50%/);
  expect(printed).toMatch(/pass 4\b[\s\S]*fail 0/);
});
