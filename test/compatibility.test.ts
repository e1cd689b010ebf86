import { spawnSync } from 'node:child_process';
import { cpSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { plansIn } from '../lib/protocol/planned-jobs';
import { writeFiles } from './lib/commands/plan/repository';
import { readTree, tempFolder } from './support/app';
import { rollouts } from './support/cli';
import { projectFolder, typeErrors } from './support/project';
import { digestsOf, releasedDigests, releasedExamples, releasedOutput } from './support/released';
import { checkout } from './support/shared';

// The sources of the examples of release 0.1.0, unchanged.
const APPS = join(checkout, 'test/fixtures/apps-0.1.0');
const outputs = new Map<string, Record<string, string>>();

/** What today's package writes for one of them. */
function outputOf(example: string) {
  if (!outputs.has(example)) {
    const cwd = projectFolder();
    cpSync(join(APPS, example), cwd, { recursive: true });
    // This tier has no `helm`.
    const app = example === 'manifests-helm' ? 'rendered.ts' : 'main.ts';
    const { status, stderr } = spawnSync(process.execPath, ['--import', 'tsx', app], { cwd, encoding: 'utf8' });
    expect(status, stderr).toBe(0);
    outputs.set(example, readTree(join(cwd, 'dist')));
  }
  return outputs.get(example);
}

const objectsIn = (files: Record<string, string>) =>
  Object.entries(files).flatMap(([path, text]) =>
    path.endsWith('/kustomization.yaml') ? [] : parseAllDocuments(text).map((document) => document.toJS()),
  );

/** A changed one of these restarts pods, runs a task again or forgets a rejection. */
function hashesIn(files: Record<string, string>) {
  const found = new Set<string>();
  const visit = (value, owner: string) => {
    if (typeof value !== 'object' || value === null) return;
    for (const [key, inner] of Object.entries(value)) {
      const isHash = ['checksum', 'settings', 'template', 'cdk8s-rollouts/version'].includes(key);
      if (isHash && typeof inner === 'string') found.add(`${owner} ${key} ${inner}`);
      visit(inner, owner);
    }
  };
  const objects = objectsIn(files);
  for (const { kind, metadata, spec } of objects) visit(spec, `${kind} ${metadata.name}`);
  for (const { plan } of plansIn(objects)) {
    for (const part of [...plan.steps, ...plan.after, ...plan.rollouts]) visit(part, part.name);
    for (const { name, version, workload } of plan.rollouts) {
      found.add(`${name} ${version} ${Object(workload).canary?.metadata.name}`);
    }
  }
  return [...found].sort();
}

function checkoutWith(files: Record<string, string>) {
  const folder = tempFolder();
  writeFiles(join(folder, 'dist'), files);
  return folder;
}

test('all examples of 0.1.0 compile', () => {
  const folder = projectFolder();
  cpSync(APPS, folder, { recursive: true });
  const imports = Object.keys(releasedDigests).map((example) => `import './${example}/main';\n`);
  writeFileSync(join(folder, 'all.ts'), imports.join(''));

  expect(readdirSync(APPS)).toEqual(Object.keys(releasedDigests));
  expect(typeErrors(folder)).toBe('');
});

test.each(Object.keys(releasedDigests))('the example %s of 0.1.0 gives the same objects', (example) => {
  expect(digestsOf(outputOf(example))).toEqual(releasedDigests[example]);
});

describe.each(releasedExamples)('the example %s', (example) => {
  test('has the version hashes and ledger checksums of 0.1.0', () => {
    const released = hashesIn(releasedOutput(example));

    expect(released.length).toBeGreaterThan(0);
    expect(hashesIn(outputOf(example))).toEqual(released);
  });

  test("is planned and checked against 0.1.0's output, and starts nothing", () => {
    const [base, cwd] = [releasedOutput(example), outputOf(example)].map(checkoutWith);

    const plan = rollouts(['plan', '--base', base, '--format', 'json'], { cwd });
    const check = rollouts(['check', '--base', base, '--format', 'json'], { cwd });

    expect([plan.status, plan.stderr, check.status, check.stderr]).toEqual([0, '', 0, '']);
    const { stages, changes } = JSON.parse(plan.stdout).clusters[0];
    const said = stages.flatMap(({ consequences }) => consequences);
    // 0.1.0's queries could pass a broken version, so a rollout's metrics are the one setting that differs.
    const rolloutNames = plansIn(objectsIn(releasedOutput(example))).flatMap(({ plan }) =>
      plan.rollouts.map(({ name }) => name),
    );
    expect(said.map(({ text }) => text).filter((text) => text.includes('of the rollout'))).toEqual(
      rolloutNames.map((name) => `changes the metrics of the rollout ${name}, and starts no canary`),
    );
    expect(new Set(said.map(({ kind }) => kind))).toEqual(
      new Set(rolloutNames.length > 0 ? ['updates'] : ['updates', 'runner']),
    );
    expect(new Set(changes.map(({ object }) => object.kind))).toEqual(new Set(['Kustomization']));
    expect(plan.stdout).not.toMatch(/readyExpr/);
    expect(JSON.parse(check.stdout).findings.filter(({ rule }) => rule.startsWith('history/'))).toEqual([]);
  });
});

test.each([
  ['a newer format', '"format": 99, "stage"', /has format 99, which a newer version of cdk8s-rollouts wrote/],
  ['no JSON', 'stage', /is not as synth wrote it/],
])('a base whose plan has %s stops plan and check with a message', (_, start, message) => {
  const edited = Object.entries(releasedOutput('rollout-replica')).map(([path, text]) => [
    path,
    text.replace('"stage"', start),
  ]);
  const [base, cwd] = [Object.fromEntries(edited), outputOf('rollout-replica')].map(checkoutWith);

  for (const command of ['plan', 'check']) {
    const { status, stderr } = rollouts([command, '--base', base], { cwd });
    expect(status).toBe(2);
    expect(stderr).toMatch(message);
    expect(stderr).toContain('ConfigMap prices/prices-');
    expect(stderr).not.toMatch(/\n\s+at /);
  }
});
