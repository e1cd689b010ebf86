import { join } from 'node:path';
import { entryIn } from '../../base/maps';
import { editLock, type LockEdit, type Locks, readLocks } from '../../lock';
import { ROLLBACK } from '../../protocol/conventions';
import { allSteps } from '../../protocol/plan';
import type { StagedTree } from '../../synth/staging';
import type { TreeFiles } from '../../synth/tree/write';
import { readGenerated } from '../releases/live';
import { treesOf } from './environments';
import { plansOf } from './plans';

/** An entry of the lock that nothing uses any more. */
export interface Leftover {
  readonly environment: string;
  readonly section: Extract<LockEdit, { type: 'remove' }>['section'];
  readonly key: string;
}

/**
 * Removes the entries of deleted services from the lock in a folder, and gives them. `trees` are all that the program
 * has synthesized: one app alone cannot know what another needs. An environment that is not among them keeps its
 * entries, since a program may synthesize only some.
 */
export function removeLeftovers(lockFolder: string, trees: readonly StagedTree[], liveFolder: string): Leftover[] {
  const locks = readLocks(lockFolder);
  const files = new Map<string, TreeFiles[]>();
  /** What Flux applies to an environment now, or will. It is read only for an entry that may be left over. */
  const filesOf = (environment: string): TreeFiles[] =>
    entryIn(files, environment, () => [
      ...treesOf(trees, environment).map((tree) => new Map(tree.files)),
      readGenerated(join(liveFolder, environment)),
    ]);

  return [...locks].flatMap(([environment, lock]) => {
    if (treesOf(trees, environment).length === 0) return [];
    const takers = withFollowers(locks, environment);
    const locked = new Set(takers.flatMap((one) => treesOf(trees, one).flatMap((tree) => tree.lockedImages)));
    const isNeeded = (repository: string): boolean =>
      lock.images.get(repository)?.policy !== undefined ||
      locked.has(repository) ||
      takers.some((one) => treesOf(trees, one).length === 0 || mentions(filesOf(one), repository));
    const exists = (name: string): boolean => filesOf(environment).some((tree) => hasWork(tree, name));

    const leftovers = (['images', 'retries', 'promotions'] as const).flatMap((section) =>
      [...lock[section].keys()]
        .filter((key) => !(section === 'images' ? isNeeded(key) : exists(key)))
        .map((key) => ({ environment, section, key })),
    );
    const edits = leftovers.map(({ section, key }): LockEdit => ({ type: 'remove', section, key }));
    if (edits.length > 0) editLock(lockFolder, environment, edits);
    return leftovers;
  });
}

/** An environment, and all that follow it directly or through others. */
function withFollowers(locks: Locks, environment: string): string[] {
  const found = new Set([environment]);
  for (const one of found) for (const [name, { follows }] of locks) if (follows?.includes(one)) found.add(name);
  return [...found];
}

/** Under any registry, since a follower can have its own. A chance match only keeps an entry. */
function mentions(trees: readonly TreeFiles[], repository: string): boolean {
  const path = repository.replace(/^([^/]*[.:][^/]*|localhost)\//, '').replaceAll('.', '\\.');
  const image = new RegExp(`(?:image\\w*|repository)"?: *"?(?:[^\\s"]*/)?${path}(?![\\w./-])`, 'i');
  return trees.some((files) => [...files.values()].some((text) => image.test(text)));
}

/** Whether a tree has the construct `<chart>/<construct>`. A held chart hides what the code declares, so it has all. */
function hasWork(files: TreeFiles, name: string): boolean {
  const [chart = ''] = name.split('/');
  const work = plansOf(files, chart).flatMap((plan) => [...allSteps(plan), ...plan.rollouts]);
  if (work.some((one) => `${chart}/${one.name}` === name)) return true;
  return [...files].some(
    ([file, text]) => file.startsWith('flux/') && text.includes(ROLLBACK) && text.includes(`/${chart}/gate`),
  );
}
