import { expect, test } from 'vitest';
import { scopeOf } from '../../lib/kube/scope';
import { run } from './harness';

/** The API server makes these itself, so no manifest holds one. */
const NEVER_IN_GIT = ['core/ComponentStatus', 'networking.k8s.io/IPAddress'];

test('where the scope of a kind is known, the API server agrees', async () => {
  const { stdout } = await run('kubectl', ['api-resources', '--no-headers']);
  const known = [...stdout.matchAll(/ (?:(\S+)\/)?v\w+ +(true|false) +(\w+)$/gm)]
    .map(([, group = 'core', namespaced, kind]) => [
      `${group}/${kind}`,
      namespaced === 'true' ? 'namespace' : 'cluster',
    ])
    .filter(([type]) => scopeOf(type) && !NEVER_IN_GIT.includes(type));

  expect(known.length).toBeGreaterThan(50);
  expect(known.filter(([type, scope]) => scopeOf(type) !== scope)).toEqual([]);
});
