import { join } from 'node:path';
import { expect, test } from 'vitest';
import { planAgainst } from '../../../../lib/commands/plan/plan-against';
import { hasChanges } from '../../../../lib/commands/plan/report';
import { tempFolder } from '../../../support/app';
import { checkoutOf, kustomization, web } from './commits';
import { repository, writeFiles } from './repository';

const FILE_URLS = ['-c', 'protocol.file.allow=always'];
const at = (image: string) => ({ 'web.yaml': JSON.stringify(web({ image })) });
const plan = (cwd: string, base: string, path = '.') => planAgainst(base, path, { cwd, env: {} }, { cluster: {} });
const changesIn = (report: ReturnType<typeof plan>) =>
  report.clusters.flatMap(({ changes }) => changes.map(({ action, fields }) => `${action} ${fields[0]?.after}`));

/** A repository whose folder `app` is a submodule, which its last commit moves from web:1 to web:2. */
function moved() {
  const inner = repository();
  inner.commit(at('web:1'));
  const outer = repository(checkoutOf({ 'flux/app.yaml': [kustomization('app')] }));
  outer.git(...FILE_URLS, 'submodule', 'add', '--quiet', `file://${inner.folder}`, 'app');
  outer.commit();
  inner.commit(at('web:2'));
  outer.git(...FILE_URLS, 'submodule', 'update', '--quiet', '--remote');
  outer.commit();
  return outer;
}

test('a submodule is compared like a folder: moved, edited, given as the path, and removed', () => {
  const { folder, git } = moved();
  expect(hasChanges(plan(folder, 'HEAD'))).toBe(false);
  expect(changesIn(plan(folder, 'HEAD~1'))).toEqual(['update web:2']);

  writeFiles(join(folder, 'app'), at('web:3'));
  expect(changesIn(plan(folder, 'HEAD'))).toEqual(['update web:3']);
  git('-C', 'app', 'commit', '--quiet', '--all', '--message', 'Change');
  expect(changesIn(plan(folder, 'HEAD', 'app'))).toEqual(['update web:3']);

  git('rm', '--quiet', '--force', 'app');
  writeFiles(folder, { 'app/kustomization.yaml': 'resources: []' });
  expect(changesIn(plan(folder, 'HEAD'))).toEqual(['prune undefined']);
});

test('a move that this clone cannot show is listed as not seen', () => {
  const outer = moved();
  const clone = tempFolder();
  outer.git('clone', '--quiet', '.', clone);
  const expectUnseen = (folder: string, reason: RegExp) =>
    expect(plan(folder, 'HEAD~1')).toMatchObject({
      clusters: [],
      unchecked: expect.arrayContaining([
        expect.objectContaining({ file: 'app', isChanged: true, reason: expect.stringMatching(reason) }),
      ]),
    });

  expectUnseen(clone, /moves from \w{7} to \w{7}, which is not checked out/);
  expect(hasChanges(plan(clone, 'HEAD'))).toBe(false);

  outer.git('-C', clone, ...FILE_URLS, 'submodule', 'update', '--quiet', '--init', '--depth', '1');
  expectUnseen(clone, /this clone lacks that commit/);

  outer.git('-C', 'app', 'checkout', '--quiet', 'HEAD~1');
  expectUnseen(outer.folder, /which is not checked out/);
});
