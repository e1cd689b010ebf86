import { toKebabCase } from '../../base/names';

/**
 * What a project is called in CI, by its folder in the repository: the check that a protected branch requires, the
 * prefix of our branches, and the marker of our comment. Two projects of one repository so keep out of each other's way.
 */
export function ciNameOf(prefix: string): string {
  return ['rollouts', toKebabCase(prefix)].filter(Boolean).join('-');
}
