import { imageSites } from '../../kube/image-sites';
import type { StagedTree } from '../../synth/staging';
import { objectsIn } from '../../synth/stored/parse';
import { environmentOf } from './environments';

/** An image that one environment leaves with no tag, while another gives it one. */
export interface MissingTag {
  readonly repository: string;
  /** The environments in which it has none, and those in which it has one. */
  readonly untaggedIn: readonly string[];
  readonly taggedIn: readonly string[];
}

export function missingTags(trees: readonly StagedTree[]): MissingTag[] {
  const namesOf = (fits: (tree: StagedTree) => boolean): string[] => [
    ...new Set(trees.filter(fits).map(environmentOf)),
  ];
  return [...new Set(trees.flatMap(({ untaggedImages }) => untaggedImages))].flatMap((repository) => {
    const untaggedIn = namesOf(({ untaggedImages }) => untaggedImages.includes(repository));
    const taggedIn = namesOf((tree) => !untaggedIn.includes(environmentOf(tree)) && hasTag(tree, repository));
    return taggedIn.length > 0 ? { repository, untaggedIn, taggedIn } : [];
  });
}

export function describeMissingTag({ repository, untaggedIn, taggedIn }: MissingTag): string {
  const flags = untaggedIn.map((environment) => `--environment ${environment}`).join(' ');
  return (
    `${repository} has a tag in ${taggedIn.join(', ')} and none in ${untaggedIn.join(', ')}, ` +
    "where each pod runs whatever 'latest' is when it starts. [images/untagged]\n" +
    `  Fix: Run 'rollouts set-image ${repository}:TAG ${flags}'. If that is meant, waive the rule there.\n`
  );
}

/** From the lock, or in the code. */
function hasTag({ lockedImages, files }: StagedTree, repository: string): boolean {
  if (lockedImages.includes(repository)) return true;
  return files
    .filter(([path, text]) => /\/(gate|release)\/(?!kustomization\.yaml$)/.test(path) && text.includes(repository))
    .flatMap(([path, text]) => objectsIn(path, text).flatMap(imageSites))
    .some((site) => site.repository === repository && site.hasVersion);
}
