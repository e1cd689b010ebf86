import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { FLAGGER_PROVIDERS } from '../../../lib/systems/flagger/providers';
import { errorsOf, synth, tempFolder } from '../../support/app';
import { checkout } from '../../support/shared';
import { appWith } from './fixtures';
import { CELLS, type Cell, STRATEGY_CELLS } from './table';

const appOf = ({ props }: Cell) => appWith({ steps: undefined, ...props });
const titles = (cells: Cell[]) => cells.map(({ title }) => title);
const [works, fails] = [CELLS.filter((cell) => cell.works), CELLS.filter((cell) => !cell.works)];

test('the table has every provider', () => {
  expect([...new Set(STRATEGY_CELLS.map(({ props }) => props.provider))].sort()).toEqual([...FLAGGER_PROVIDERS]);
});

test('what a provider can do synthesizes with no finding', () => {
  expect(titles(works.filter((cell) => errorsOf(appOf(cell)).length > 0 || synth(appOf(cell)).warnings))).toEqual([]);
});

test('what a provider cannot do is refused as a fault of the props', () => {
  const isRefused = (cell: Cell) => errorsOf(appOf(cell)).some(({ rule }) => rule.startsWith('props/'));
  expect(titles(fails.filter((cell) => !isRefused(cell)))).toEqual([]);
});

/** The compiler's errors on each of these statements. */
function compile(statements: string[]): string[] {
  const folder = tempFolder();
  const modules = join(checkout, 'node_modules');
  const head = [
    "import { Canary, Metric, MetricTemplate, AlertProvider } from 'cdk8s-rollouts';",
    'declare const chart: ConstructorParameters<typeof Canary>[0];',
    'const base = { target: chart, analysis: { threshold: 3 } };',
  ];
  writeFileSync(join(folder, 'main.ts'), [...head, ...statements].join('\n'));
  const compilerOptions = {
    rootDir: '/',
    noEmit: true,
    typeRoots: [join(modules, '@types')],
    paths: { 'cdk8s-rollouts': [join(checkout, 'constructs/index.ts')] },
  };
  const config = { extends: join(checkout, 'tsconfig.json'), compilerOptions, include: ['main.ts'] };
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify(config));
  const { stdout } = spawnSync(process.execPath, [join(modules, 'typescript/bin/tsc')], {
    cwd: folder,
    encoding: 'utf8',
    maxBuffer: 2 ** 26,
  });

  const errors = statements.map(() => '');
  for (const error of stdout.split(/^(?=\S)/m).filter(Boolean)) {
    const position = Number(/^main\.ts\((\d+),/.exec(error)?.[1]) - head.length - 1;
    if (!(position >= 0)) throw new Error(error);
    errors[position] += error;
  }
  return errors;
}

const statementOf = (props: object) => `new Canary(chart, 'a', { ...base, ${JSON.stringify(props).slice(1)});`;

test('the compiler accepts and refuses the same', () => {
  const errors = compile(CELLS.map(({ props }) => statementOf(props)));
  expect(titles(CELLS.filter((cell, position) => cell.works !== (errors[position] === '')))).toEqual([]);
});

test("the last line of the compiler's error gives the cause", () => {
  const cases = [
    [statementOf({ provider: 'nginx', port: 80, steps: [50] }), "Property 'ingress' is missing"],
    [statementOf({ provider: 'kuma', port: 80, steps: [50], mirror: true }), 'this provider cannot mirror'],
    [statementOf({ provider: 'kubernetes', port: 80, steps: [50] }), 'see ReplicaRollout'],
    [statementOf({ provider: 'knative', steps: [50], skipAnalysis: true }), 'see KnativeRollout'],
    ['Metric.latency({ max: 500 });', "not assignable to type 'Duration'"],
    ["new MetricTemplate(chart, 'a', { query: 'a', provider: { type: 'datadog' } });", "Property 'secret' is missing"],
    ["new AlertProvider(chart, 'a', { type: 'gchat', secret: 'a', channel: 'a' });", "'channel'|'undefined'"],
  ];
  const errors = compile(cases.map(([statement]) => statement));
  for (const [position, [, cause]] of cases.entries()) {
    expect(errors[position].trim().split('\n').at(-1)).toMatch(new RegExp(cause));
  }
});
