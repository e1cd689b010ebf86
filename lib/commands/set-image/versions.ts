import { CliError } from '../../base/errors';
import { parseImage } from '../../kube/image';
import type { Locks } from '../../lock';
import { noSuch } from '../shared/output';
import { imagesOf } from './current';
import type { Version } from './decide';
import { repositoriesFor, repositoryFor } from './names';

/** By repository, or by the short name that was given for it. */
export type Versions = ReadonlyMap<string, Version>;

export function givenVersions(operands: readonly string[]): Versions {
  if (operands.length === 0)
    throw new CliError("'set-image' needs REPO:TAG or --from.", "See 'rollouts set-image --help'.");
  return distinct(
    operands.map((operand) => {
      const { repository, tag, digest } = parseImage(operand) ?? {};
      if (repository && tag) return [repository, { tag, digest }];
      throw new CliError(`'${operand}' is not an image with a tag.`, 'Write REPO:TAG or REPO:TAG@sha256:DIGEST.');
    }),
  );
}

/** Those that are named, or with no name all, of the versions that an environment has. */
export function copiedVersions(names: readonly string[], from: string, locks: Locks): Versions {
  const images = imagesOf(locks, from);
  if (images.size === 0) {
    const others = [...locks.keys()].filter((name) => imagesOf(locks, name).size > 0);
    throw noSuch(`The lock has no images for '${from}'.`, from, others);
  }
  const repositories = names.map((name) =>
    repositoryFor(
      name,
      [...images.keys()],
      [`'${from}' has no repository '${name}' in the lock.`, 'Give a repository with no tag, or none to copy all.'],
    ),
  );
  const copied = [...images].filter(([repository]) => names.length === 0 || repositories.includes(repository));
  return new Map(copied.map(([repository, { tag, digest }]) => [repository, { tag, digest }]));
}

/** A first guess at whole names, from the lock alone. Only the app can say which repositories it uses. */
export function guessNames(versions: Versions, known: readonly string[]): Versions {
  return new Map([...versions].map(([name, version]) => [repositoriesFor(name, known)[0] ?? name, version]));
}

/**
 * The versions by whole names of the repositories that an environment uses. `where` names it, if there are several.
 *
 * @throws CliError if one that `isNamed` is not used, or if none is
 */
export function resolveNames(versions: Versions, used: readonly string[], isNamed: boolean, where: string): Versions {
  const some = isNamed ? [] : [...versions].filter(([repository]) => used.includes(repository));
  if (some.length > 0) return new Map(some);
  return distinct(
    [...versions].map(([name, version]) => [
      repositoryFor(name, used, [
        `No object${where} has the image '${name}' without a tag. Nothing was changed.`,
        'An image that has a tag in the code is left alone: remove the tag, or change it there.',
      ]),
      version,
    ]),
  );
}

function distinct(entries: readonly (readonly [string, Version])[]): Versions {
  const twice = entries.find(([name], i) => entries.findIndex(([other]) => other === name) < i);
  if (twice) throw new CliError(`'${twice[0]}' is given twice.`, 'Give it once.');
  return new Map(entries);
}
