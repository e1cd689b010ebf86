import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadBase } from '../../../lib/sources/base-commit';
import { readTree, tempFolder } from '../../support/app';
import { repository, writeFiles } from '../commands/plan/repository';

const filesAt = (base: string, path: string, cwd: string) =>
  loadBase(base, [path], cwd, ({ paths }) => paths.map(readTree));

test('a ref gives the path as it was, whatever the work tree and the index hold', () => {
  const { folder, git, commit } = repository();
  commit({ 'dist/a.yaml': 'one', 'dist/ü b.yaml': '', '.gitattributes': 'dist export-ignore' });
  commit({ 'dist/a.yaml': 'two' });
  writeFiles(folder, { 'dist/a.yaml': 'staged' });
  git('add', '.');
  writeFiles(folder, { 'dist/a.yaml': 'edited' });
  const before = readTree(folder);

  expect(filesAt('HEAD', 'dist', folder)).toEqual([{ 'a.yaml': 'two', 'ü b.yaml': '' }]);
  expect(filesAt('HEAD~1', '.', join(folder, 'dist'))).toEqual([{ 'a.yaml': 'one', 'ü b.yaml': '' }]);
  expect(readTree(folder)).toEqual(before);
});

test('an annotated tag is a ref', () => {
  const { folder, git, commit } = repository();
  commit({ 'dist/a.yaml': 'one' });
  git('tag', '-a', '-m', 'first', 'v1');
  commit({ 'dist/a.yaml': 'two' });

  expect(filesAt('v1', 'dist', folder)).toEqual([{ 'a.yaml': 'one' }]);
});

test('a repository with no commit, and a path that is new, have an empty base', () => {
  const { folder, commit } = repository();
  expect(filesAt('HEAD', 'dist', folder)).toEqual([]);
  commit({ 'README.md': '' });
  expect(filesAt('HEAD', 'dist', folder)).toEqual([]);
});

test('the copy is removed, also when reading it fails', () => {
  const { folder, commit } = repository();
  commit({ 'a.yaml': '' });
  let copy = loadBase('HEAD', ['.'], folder, ({ cwd }) => cwd);
  expect(existsSync(copy)).toBe(false);

  const failing = () =>
    loadBase('HEAD', ['.'], folder, ({ cwd }) => {
      copy = cwd;
      throw new Error('unreadable');
    });
  expect(failing).toThrow('unreadable');
  expect(existsSync(copy)).toBe(false);
});

test.each(['--all', '--output=made', 'HEAD; touch made', '$(touch made)', 'HEAD\nHEAD', 'HEAD:a.yaml', 'mian'])(
  'the base %j is text that names no commit',
  (ref) => {
    const { folder, commit } = repository();
    commit({ 'a.yaml': '' });

    expect(() => filesAt(ref, '.', folder)).toThrow('is neither a folder nor a commit');
    expect(existsSync(join(folder, 'made'))).toBe(false);
  },
);

test('a link is kept only if it stays inside the repository', () => {
  const { folder, commit } = repository();
  symlinkSync('a.yaml', join(folder, 'inside.yaml'));
  symlinkSync(tempFolder(), join(folder, 'outside'));
  commit({ 'a.yaml': '' });

  const kept = loadBase('HEAD', ['.'], folder, ({ cwd }) =>
    ['inside.yaml', 'outside'].filter((name) => existsSync(join(cwd, name))),
  );
  expect(kept).toEqual(['inside.yaml']);
});

test('a folder corresponds to the path, or for the working directory if it holds the path', () => {
  const folder = tempFolder();
  writeFiles(folder, { 'now/dist/a.yaml': 'new', 'old/dist/a.yaml': 'old' });

  expect(filesAt('old/dist', 'now/dist', folder)).toEqual([{ 'a.yaml': 'old' }]);
  expect(filesAt('../old', 'dist', join(folder, 'now'))).toEqual([{ 'a.yaml': 'old' }]);
  expect(loadBase('old/dist', ['now/dist/a.yaml'], folder, ({ paths }) => paths)).toEqual([
    join(folder, 'old/dist/a.yaml'),
  ]);
});

test('a name that is both a folder and a branch is refused', () => {
  const { folder, git, commit } = repository();
  commit({ 'a.yaml': '' });
  git('branch', 'staging');
  mkdirSync(join(folder, 'staging'));

  expect(() => filesAt('staging', '.', folder)).toThrow('both a path and a git ref');
  expect(filesAt('./staging', '.', folder)).toEqual([{}]);
  expect(filesAt('staging^0', '.', folder)).toEqual([{ 'a.yaml': '' }]);
});

test('outside a repository, a ref is refused', () => {
  expect(() => filesAt('HEAD', '.', tempFolder())).toThrow('git cannot look it up');
});
