import { expect, test } from 'vitest';
import { editLock } from '../../lib/lock';
import { tempFolder } from '../support/app';
import { fluxBuild } from './flux-build';

test('a Flux build that comes across the lock leaves it out', async () => {
  const folder = tempFolder();
  editLock(folder, undefined, [{ type: 'set-image', repository: 'ghcr.io/acme/api', tag: '1.10' }]);

  expect(await fluxBuild(folder)).toMatchObject({ code: 0, stdout: '' });
});
