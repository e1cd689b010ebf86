import { relative } from 'node:path';
import { DEFAULT_ENVIRONMENT } from '../../lock/lock';
import type { StagedTree } from '../../synth/staging';
import type { Project } from '../shared/config';
import type { Draft } from '../shared/draft';

/** A tree's key in the lock. */
export function environmentOf(tree: StagedTree): string {
  return tree.environment ?? DEFAULT_ENVIRONMENT;
}

/** Apps with different output folders can share an environment. */
export function treesOf(trees: readonly StagedTree[], environment: string): StagedTree[] {
  return trees.filter((tree) => environmentOf(tree) === environment);
}

/** Says which whole trees a draft deletes, if it deletes any. */
export function describeDeletedTrees({ folder, output }: Project, { changes }: Draft): string | undefined {
  const prefix = relative(folder, output).replaceAll('\\', '/');
  const trees = changes.removed.flatMap((path) => {
    const [isRoot, environment] = /^(?:([^/]+)\/)?flux\/kustomization\.yaml$/.exec(path) ?? [];
    if (!isRoot) return [];
    return environment ? `the environment '${environment}' (${prefix}/${environment})` : 'the app with no environment';
  });
  return trees.length > 0 ? `the whole output of ${trees.join(' and of ')}` : undefined;
}
