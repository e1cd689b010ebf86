import { basename, dirname, join } from 'node:path';
import ignore from 'ignore';
import { at, type FieldPath, type Json, listAt, textAt } from '../../base/json';
import { entryIn } from '../../base/maps';
import { compareText } from '../../base/names';
import type { KubeObject } from '../../kube/object';
import { isWithin, realPath } from '../files/disk';
import type { FileTree } from '../folders/file-tree';
import { inside, nameIn } from './source-files';

// What an ArtifactGenerator of Flux's source-watcher puts into each ExternalArtifact.

/** The files of a source, under its top folder. */
export interface Mounted {
  readonly root: string;
  readonly tree: FileTree;
}

/** The source behind an alias of a generator, if that is this repository. */
export type Aliases = (alias: string) => Mounted | undefined;

/** One ExternalArtifact: an entry of `artifacts`, and the folder names that `pathPattern` has captured for it. */
export interface Recipe {
  readonly position: number;
  readonly captures: ReadonlyMap<string, string>;
}

export interface Artifact extends Mounted {
  /** The `from` fields that match no file. One of them fails the whole generator. */
  readonly missing: readonly FieldPath[];
  /** The top folder of the repository that it copies from, if that is this one. */
  readonly checkout?: string;
  /** The files on disk that were merged with others. */
  readonly merged: readonly string[];
}

const GLOB = /[*?[\]]/;
const CAPTURE = /\{(\w+)\}/g;

/** `@alias/path` as its two parts. */
export function splitAlias(text: string | undefined): [alias: string, path: string] {
  const [, alias = '', path = ''] = /^@([^/]+)\/?(.*)$/.exec(text ?? '') ?? [];
  return [alias, path];
}

/** The folders of a pattern before its first wildcard or capture. */
export function fixedPart(pattern: string): string {
  const steps = pattern.split('/');
  const end = steps.findIndex((step) => GLOB.test(step) || step.includes('{'));
  return steps.slice(0, end < 0 ? undefined : end).join('/');
}

/** The artifacts of a generator, by name. */
export function recipesOf(generator: KubeObject, aliases: Aliases): Map<string, Recipe> {
  const [alias, pattern] = splitAlias(textAt(generator, 'spec', 'pathPattern'));
  const source = alias ? aliases(alias) : undefined;
  const folders = source ? matching(pattern.replace(CAPTURE, '*'), source) : [];
  const names = [...pattern.matchAll(CAPTURE)].map(([, name = '']) => name);
  const shape = pattern
    .replace(/\/$/, '')
    .replace(/[.+^$()|\\[\]?]/g, '\\$&')
    .replaceAll('*', '[^/]*');
  const all = folders.flatMap((folder) => {
    if (source?.tree.kindOf(folder) !== 'folder') return [];
    const values = new RegExp(`^${shape.replace(CAPTURE, '([^/]+)')}$`).exec(nameIn(source.root, folder));
    return values ? [new Map(names.map((name, position) => [name, values[position + 1] ?? '']))] : [];
  });
  return new Map(
    (alias ? all : [new Map<string, string>()]).flatMap((captures) =>
      listAt(generator, 'spec', 'artifacts').map((artifact, position) => [
        filled(at(artifact, 'name'), captures).toLowerCase(),
        { position, captures },
      ]),
    ),
  );
}

function filled(text: Json | undefined, captures: Recipe['captures']): string {
  return typeof text === 'string' ? text.replace(CAPTURE, (whole, name: string) => captures.get(name) ?? whole) : '';
}

/** Runs the `copy` list of an artifact. `root` is a name for its top folder, which is not on disk. */
export function artifactOf(generator: KubeObject, recipe: Recipe, root: string, aliases: Aliases): Artifact {
  const files = new Map<string, string>();
  const folders = new Map<string, Map<string, 'file' | 'folder'>>();
  const foldersOnDisk = new Map<string, string>();
  const [unseen, merged, missing] = [[] as string[], [] as string[], [] as FieldPath[]];
  let checkout: string | undefined;
  const put = (path: string, onDisk: string): void => {
    files.set(path, onDisk);
    foldersOnDisk.set(dirname(path), dirname(onDisk));
    for (let inner = path; inner !== root; inner = dirname(inner)) {
      entryIn(folders, dirname(inner), () => new Map()).set(basename(inner), inner === path ? 'file' : 'folder');
    }
  };

  const list = ['spec', 'artifacts', recipe.position, 'copy'];
  for (const [position, copy] of listAt(generator, ...list).entries()) {
    const [alias, from] = splitAlias(filled(at(copy, 'from'), recipe.captures));
    const to = filled(at(copy, 'to'), recipe.captures);
    const destination = inside(root, splitAlias(to)[1]);
    const source = aliases(alias);
    const strategy = textAt(copy, 'strategy');
    const start = source && inside(source.root, fixedPart(from));
    if (!source || !start || strategy === 'Extract' || source.tree.unseen.some((one) => isWithin(start, one))) {
      unseen.push(destination);
      continue;
    }

    checkout ??= source.root;
    const matches = matching(from, source);
    if (matches.length === 0) missing.push([...list, position, 'from']);
    const isExcluded = excluder(listAt(copy, 'exclude'), [source.root, start]);
    for (const match of matches) {
      const isFile = source.tree.kindOf(match) === 'file';
      let place = join(destination, nameIn(source.root, match));
      if (!GLOB.test(from)) {
        const isRenamed = isFile && !to.endsWith('/') && !folders.has(destination);
        place = isRenamed ? destination : join(destination, match === source.root ? '' : basename(match));
      } else if (from.endsWith('/**') && !GLOB.test(from.slice(0, -3))) place = join(destination, nameIn(start, match));

      for (const path of filesUnder(match, source.tree).filter((one) => !isExcluded(one))) {
        const [target, onDisk] = [join(place, nameIn(match, path)), source.tree.onDisk(path)];
        const before = isFile && strategy === 'Merge' ? files.get(target) : undefined;
        if (before) unseen.push(target);
        if (before) merged.push(before, onDisk);
        put(target, onDisk);
      }
    }
  }

  const tree: FileTree = {
    entries: (folder) => new Map([...(folders.get(folder) ?? [])].sort(([a], [b]) => compareText(a, b))),
    kindOf: (path) => (files.has(path) ? 'file' : folders.has(path) ? 'folder' : undefined),
    onDisk: (path) => files.get(path) ?? foldersOnDisk.get(path) ?? path,
    unseen,
  };
  return { root, tree, checkout, missing, merged };
}

/** The files and folders that a pattern names. As in Go's `fs.Glob`, `**` is one step, just as `*` is. */
function matching(pattern: string, { root, tree }: Mounted): string[] {
  let paths = [root];
  for (const step of pattern.split('/').filter((one) => !['', '.', '..'].includes(one))) {
    const glob = GLOB.test(step) ? matcher([`/${step.replace(/\*+/g, '*')}`]) : undefined;
    paths = paths.flatMap((folder) =>
      tree.kindOf(folder) === 'folder'
        ? [...tree.entries(folder).keys()]
            .filter((name) => glob?.ignores(name) ?? name === step)
            .map((name) => join(folder, name))
        : [],
    );
  }
  return paths;
}

function filesUnder(path: string, tree: FileTree, above: readonly string[] = []): string[] {
  if (tree.kindOf(path) === 'file') return [path];
  if (above.includes(realPath(path))) return [];
  return [...tree.entries(path).keys()].flatMap((name) =>
    filesUnder(join(path, name), tree, [...above, realPath(path)]),
  );
}

/** Apart from `{a,b}`, the patterns of `exclude` mean what they would in a `.gitignore` in any of the folders. */
function excluder(patterns: readonly Json[], folders: readonly string[]): (path: string) => boolean {
  const expanded = (pattern: string): string[] => {
    const [, head, choices, tail] = /^(.*?)\{([^{}]*)\}(.*)$/.exec(pattern) ?? [];
    return choices?.split(',').flatMap((choice) => expanded(`${head}${choice}${tail}`)) ?? [pattern];
  };
  const all = matcher(patterns.flatMap((one) => expanded(String(one))));
  return (path) => folders.some((folder) => folder !== path && all.ignores(nameIn(folder, path)));
}

function matcher(patterns: readonly string[]): ignore.Ignore {
  return ignore({ ignorecase: false, allowRelativePaths: true }).add(
    patterns.map((one) => one.replace(/^[!#]/, '\\$&')),
  );
}
