import { execFileSync } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, test } from 'vitest';
import { Loader } from '../../../lib/sources/load';
import { buildFolder, buildOffline, findKustomize, readOutput } from '../../../lib/sources/programs/kustomize';
import { readRepository } from '../../../lib/sources/read-repository';
import { checked, checkoutOf } from '../../support/repository';

const env = { PATH: [join(process.env.ROLLOUTS_TOOLS ?? '.', 'bin'), process.env.PATH].join(delimiter) };

const configMap = (name: string, annotations = '{}') =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n  annotations: ${annotations}\n`;
const namesOf = (objects) => objects.map(({ metadata }) => metadata.name);

function load(path: string, environment = env) {
  const loader = new Loader(environment);
  loader.addPath(path);
  return { names: namesOf(loader.manifests.map(({ object }) => object)), errors: loader.errors };
}

describe("any value of local-config but 'false' leaves an object out", () => {
  const values = ['"false"', 'false', '"true"', 'true', '""', '"False"', '"no"', 'null', '0'];
  const objects = values.map((value, i) => configMap(`c${i}`, `{ config.kubernetes.io/local-config: ${value} }`));
  const files = { 'all.yaml': objects.join('---\n'), 'kustomization.yaml': { resources: ['all.yaml'] } };
  const kept = ['c0', 'c1'];

  test('when it is loaded', () => {
    expect(load(checkoutOf(files), { PATH: '' })).toEqual({ names: kept, errors: [] });
  });

  test('when a repository is read', () => {
    const { views } = readRepository(['.'], { cwd: checkoutOf(files), env: {} });
    expect(views.map((view) => namesOf(view.objects))).toEqual([kept]);
  });

  test.skipIf(!findKustomize(env))('in kustomize itself', { timeout: 60_000 }, () => {
    const folder = checkoutOf(files);
    const all = join(folder, 'all.yaml');
    const overlay = files['kustomization.yaml'];
    const built = readOutput(buildOffline(findKustomize(env), { folder, overlay, files: new Map([[all, all]]) }).yaml);
    expect(built).toMatchObject({ objects: kept.map((name) => ({ object: { metadata: { name } } })) });
  });
});

test.skipIf(process.platform === 'win32')('a kustomize that hangs is stopped, in both kinds of build', () => {
  const bin = checkoutOf({ kustomize: '#!/bin/sh\nexec /bin/sleep 60\n' });
  chmodSync(join(bin, 'kustomize'), 0o755);
  const found = findKustomize({ PATH: bin });
  expect(found.timeoutMs).toBe(120_000);

  const kustomize = { ...found, timeoutMs: 100 };
  const reason = 'timed out after 0.1 seconds';
  expect(buildFolder(kustomize, bin, {})).toMatchObject({ ok: false, message: `kustomize failed: ${reason}` });
  expect(buildOffline(kustomize, { folder: bin, overlay: {}, files: new Map() })).toEqual({
    ok: false,
    isInputError: false,
    reason,
  });
});

test('a folder called kustomize on the PATH is not the program', () => {
  expect(findKustomize({ PATH: checkoutOf({ 'kustomize/a.yaml': '' }) })).toBeUndefined();
});

describe.skipIf(!findKustomize(env))('with kustomize', { timeout: 60_000 }, () => {
  test('a remote base is fetched for loading, and never for checking', () => {
    const remote = checkoutOf({ 'base/a.yaml': configMap('a'), 'base/kustomization.yaml': { resources: ['a.yaml'] } });
    const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.com'];
    for (const args of [['init'], ['add', '.'], [...author, 'commit', '-m', 'Add a base']]) {
      execFileSync('git', args, { cwd: remote, env, stdio: 'ignore' });
    }
    const files = { 'kustomization.yaml': { resources: [`${pathToFileURL(remote)}//base`], namePrefix: 'x-' } };

    expect(load(checkoutOf(files))).toEqual({ names: ['x-a'], errors: [] });
    const { views, unchecked } = checked(files, { env });
    expect(views).toEqual([]);
    expect(unchecked).toContainEqual({ file: 'kustomization.yaml', reason: expect.stringContaining('is remote') });
  });

  test("loading reports kustomize's error", () => {
    const { errors } = load(checkoutOf({ 'kustomization.yaml': { resources: ['missing.yaml'] } }));
    expect(errors).toMatchObject([{ message: expect.stringMatching(/^(kustomize|kubectl) failed: .*missing\.yaml/) }]);
  });
});
