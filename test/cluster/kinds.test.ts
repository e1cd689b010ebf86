import { expect, test } from 'vitest';
import { manifest } from '../support/objects';
import { findingsIn } from '../support/rules';
import { run } from './harness';

const fixFor = (type) => findingsIn([manifest(type, 'a')]).find(({ rule }) => rule === 'kubernetes/invalid-kind')?.fix;

test('no kind that the API server serves is refused, and each mended kind is one that it serves', async () => {
  const { stdout } = await run('kubectl', ['api-resources', '--no-headers']);
  const served = [...stdout.matchAll(/ (\S+) +(?:true|false) +(\w+)$/gm)].map(([, apiVersion, kind]) => ({
    kind,
    asServed: fixFor(`${apiVersion}/${kind}`),
    inCapitals: fixFor(`${apiVersion}/${kind.toUpperCase()}`),
  }));
  const mended = served.filter(({ inCapitals }) => inCapitals);

  expect(served.filter(({ asServed }) => asServed)).toEqual([]);
  expect(mended.length).toBeGreaterThan(20);
  expect(mended.filter(({ kind, inCapitals }) => inCapitals !== `Write '${kind}'.`)).toEqual([]);
});
