import { execSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { checkout } from '../support/shared';

const scratch = mkdtempSync(join(tmpdir(), 'rollouts-package-'));
afterAll(() => rmSync(scratch, { recursive: true, force: true }), 120_000);

// `npm run` points these at the checkout, where a user has nothing. npm 12 refuses Git URLs unless told otherwise.
const { npm_config_local_prefix, INIT_CWD, NODE_PATH, ...inherited } = process.env;
const PATH = inherited.PATH?.split(delimiter).filter((folder) => !folder.endsWith(join('node_modules', '.bin')));
const env = { ...inherited, PATH: PATH?.join(delimiter), npm_config_allow_git: 'all' };

function sh(command: string, cwd: string) {
  try {
    return execSync(command, { cwd, env, encoding: 'utf8', stdio: 'pipe' });
  } catch (error) {
    throw new Error(`${error.message}\n${error.stdout}`);
  }
}

function tarball() {
  const packed = () => readdirSync(scratch).find((name) => name.endsWith('.tgz'));
  if (!packed()) sh(`npm pack --pack-destination "${scratch}"`, checkout);
  return join(scratch, packed() ?? '');
}

/** A repository of the files as they are now, committed or not. */
function gitUrl() {
  const repository = join(scratch, 'repository');
  for (const path of sh('git ls-files -z --cached --others --exclude-standard', checkout).split('\0')) {
    if (path && existsSync(join(checkout, path))) cpSync(join(checkout, path), join(repository, path));
  }
  sh('git init -q && git add -A', repository);
  sh('git -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit -qm all', repository);
  return `git+${pathToFileURL(repository)}`;
}

const BODY = `
const app = new GitOpsApp({ flux: { interval: Duration.minutes(5) } });
const chart = new Chart(app, 'shop', { namespace: 'shop' });
new KnativeService(chart, 'web', { container: { image: 'ghcr.io/acme/web:1.4.0' } });
app.synth();
`;
const IMPORTS = "import { Chart, Duration } from 'cdk8s';\nimport { GitOpsApp, KnativeService } from 'cdk8s-rollouts';";
const REQUIRES = IMPORTS.replace(/import (.*) from (.*);/g, 'const $1 = require($2);');

describe.each([
  { from: 'npm pack', source: tarball },
  { from: 'a Git URL', source: gitUrl },
])('installed from $from', ({ source }) => {
  const project = join(scratch, source.name);

  beforeAll(() => {
    const template = join(checkout, 'node_modules/cdk8s-cli/templates/typescript-app');
    const tools = JSON.parse(readFileSync(join(template, 'package.json'), 'utf8')).devDependencies;
    const devDependencies = Object.fromEntries(['typescript', '@types/node'].map((name) => [name, tools[name]]));
    mkdirSync(project);
    writeFileSync(join(project, 'package.json'), JSON.stringify({ private: true, devDependencies }));
    cpSync(join(template, 'tsconfig.json'), join(project, 'tsconfig.json'));
    sh(`npm install --no-audit --no-fund --prefer-offline "${source()}"`, project);
  });

  function expectTreeFrom(file: string) {
    rmSync(join(project, 'dist'), { recursive: true, force: true });
    sh(`node ${file}`, project);
    expect(readFileSync(join(project, 'dist/shop/release/service.web.yaml'), 'utf8')).toContain('acme/web:1.4.0');
    expect(readFileSync(join(project, 'dist/flux/kustomization.shop.yaml'), 'utf8')).toContain('interval: 5m');
  }

  test.each([
    ['a CommonJS', 'app.cjs', REQUIRES],
    ['an ESM', 'app.mjs', IMPORTS],
  ])('it synthesizes in %s app', (_, file, head) => {
    writeFileSync(join(project, file), head + BODY);
    expectTreeFrom(file);
  });

  test("its types compile under the settings of the 'cdk8s init' template, and refuse a misspelt prop", () => {
    const misspelt = "// @ts-expect-error\nexport const bad = () => new GitOpsApp({ enviroment: 'staging' });\n";
    writeFileSync(join(project, 'main.ts'), IMPORTS + BODY + misspelt);

    expect(sh('node node_modules/typescript/bin/tsc --version', project)).toContain('Version 5.9');
    sh('node node_modules/typescript/bin/tsc', project);
    expectTreeFrom('main.js');
  });
});

test("the README's commands lead from an empty folder to a plan, and the project passes its own test", () => {
  const readme = readFileSync(join(checkout, 'README.md'), 'utf8');
  const [, commands] = /^## Start a project$[\s\S]*?^```sh\n([\s\S]*?)^```/m.exec(readme) ?? [];
  const project = join(scratch, 'first');
  mkdirSync(project);
  const author = ['AUTHOR', 'COMMITTER'].map((who) => `export GIT_${who}_NAME=test GIT_${who}_EMAIL=test@example.com`);
  const script = commands.replace(/\/path\/to\/\S+/, `"${tarball()}"`).replaceAll(' && ', '\n');

  const printed = sh(['set -e', ...author, script, 'npm test'].join('\n'), project);

  expect(printed).toContain('6.7.1');
  expect(printed).toMatch(/20%[\s\S]*50%/);
  expect(printed).toMatch(/pass 4/);
});
