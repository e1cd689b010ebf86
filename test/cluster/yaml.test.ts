import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { folderFiles } from '../../lib/synth/tree/files';
import { tempFolder } from '../support/app';
import { anyJson, TRAPS } from '../support/json';
import { rulesIn } from '../support/rules';
import { fluxBuild } from './flux-build';
import { run } from './harness';

const traps = [...TRAPS, ...TRAPS.map((text) => ({ [text]: [1] }))];
const samples = JSON.parse(JSON.stringify([...traps, ...fc.sample(anyJson, { seed: 2, numRuns: 2000 })]));

const probe = (values) => ({ apiVersion: 'test.example/v1', kind: 'Probe', metadata: { name: 'a' }, spec: { values } });
const isRefused = (value) => rulesIn([probe([value])]).includes('flux/unbuildable-text');

function write(values) {
  const folder = tempFolder();
  for (const [name, content] of folderFiles([probe(values)])) writeFileSync(join(folder, name), content);
  return folder;
}

/** The values as the API server would get them from kubectl. */
async function read(file: string, input?: string) {
  const { stdout, stderr } = await run('kubectl', ['label', '--local', '-f', file, 'a=b', '-o', 'json'], { input });
  expect(stderr).toBe('');
  return JSON.parse(stdout).spec.values;
}

async function throughFlux(values) {
  const { code, stdout } = await fluxBuild(write(values));
  return code === 0 ? read('-', stdout) : [];
}

const changed = (values, after) => values.filter((value, i) => !isDeepStrictEqual(value, after[i]));

test("Kubernetes' own YAML reader reads any JSON value back the same", async () => {
  expect(changed(samples, await read(join(write(samples), 'probe.a.yaml')))).toEqual([]);
});

test('any JSON value that synth accepts comes through a Flux build the same', async () => {
  const accepted = samples.filter((value) => !isRefused(value));

  expect(accepted.length).toBeGreaterThan(samples.length * 0.8);
  expect(changed(accepted, await throughFlux(accepted))).toEqual([]);
});

test('each trap that synth refuses is one that a Flux build fails on or changes', async () => {
  const refused = traps.filter(isRefused);

  expect(refused).toContainEqual({ '<<': [1] });
  for (const value of refused) expect(await throughFlux([value])).not.toEqual([value]);
});
