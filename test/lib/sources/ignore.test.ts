import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Disk } from '../../../lib/sources/files/disk';
import { ignorer } from '../../../lib/sources/flux/ignore';
import { checkoutOf } from '../../support/repository';

function isIgnored(files: Record<string, string>, path: string, specIgnore?: string) {
  const root = checkoutOf(files);
  return ignorer(root, specIgnore, new Disk(root))(join(root, path));
}

test.each([
  ['', '.github/workflows/ci.yml', true],
  ['!.sops.yaml', '.sops.yaml', false],
  ['docs/', 'a/docs/b.yaml', true],
  ['docs/', 'Docs/b.yaml', false],
  ['/docs', 'a/docs/b.yaml', false],
  ['a/**/b.yaml\r\n', 'a/x/y/b.yaml', true],
  ['v[0-9].yaml', 'v1.yaml', true],
  ['# a.yaml', '# a.yaml', false],
  ['/*\n!/clusters/prod/', 'clusters/prod/a.yaml', false],
  ['/*\n!/clusters/prod/', 'clusters/test/a.yaml', true],
  ['!a/b.yaml\na/', 'a/b.yaml', true],
  ['*\n!#a.yaml', '#a.yaml', false],
  ['*.yaml', '.../a.yaml', true],
  ['[\n[z-a]\n(\n!\n\\', 'a.yaml', false],
])('with the .sourceignore %j, %s is ignored: %s', (patterns, path, expected) => {
  expect(isIgnored({ '.sourceignore': patterns }, path)).toBe(expected);
});

test("a deeper .sourceignore overrides a higher one, and the source's own patterns override both", () => {
  const files = { '.sourceignore': '*.yaml', 'a/.sourceignore': '!/b.yaml' };
  expect(isIgnored(files, 'a/b.yaml')).toBe(false);
  expect(isIgnored(files, 'a/c/b.yaml')).toBe(true);
  expect(isIgnored(files, 'a/b.yaml', '/a')).toBe(true);
});
