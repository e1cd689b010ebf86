import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readManifests } from '../../../lib/sources/files/read-manifests';
import { readRepository } from '../../../lib/sources/read-repository';
import { writeTree } from '../../../lib/synth/tree/write';
import { readTree, tempFolder } from '../../support/app';
import { checkout } from '../../support/shared';

test('files that are given as text are read as they are from a folder', () => {
  const tree = Object.entries(readTree(join(checkout, 'examples/rollout-replica/dist')));
  const files = new Map([['.git/HEAD', ''], ...tree.map(([path, text]) => [`dist/${path}`, text] as const)]);
  const [cwd, empty] = [tempFolder(), tempFolder()];
  mkdirSync(join(cwd, 'dist'));
  writeTree(cwd, files);

  const read = [...files].map(([path, text]) => readManifests(text, path));
  const [fromFolder, fromText] = [{ cwd }, { cwd: empty, files: read }].map((options) => {
    const { views, problems, unchecked } = readRepository(['dist'], options);
    const objects = views.flatMap((view) =>
      view.objects.map((object) => [view.name, view.sourceOf(object).file, view.appliedBy(object), object]),
    );
    return { objects, problems, unchecked };
  });
  expect(fromText.objects.some(([, , owner]) => owner)).toBe(true);
  expect(fromText).toEqual(fromFolder);

  // A second reading can share them.
  const objectsIn = (contents) => contents.flatMap(({ manifests }) => manifests.map(({ object }) => object));
  expect(objectsIn(read)).toEqual(objectsIn([...files].map(([path, text]) => readManifests(text, path))));
});
