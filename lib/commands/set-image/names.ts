import { CliError } from '../../base/errors';
import { suggest } from '../../base/suggest';

/** The repositories that a name can mean: itself if it is known, or else those that end in it, as `web` or `acme/web`. */
export function repositoriesFor(name: string, known: Iterable<string>): string[] {
  const all = new Set(known);
  return all.has(name) ? [name] : [...all].filter((repository) => repository.endsWith(`/${name}`)).sort();
}

/** @throws CliError if the name fits several repositories, or with `missing` as its message and fix if it fits none */
export function repositoryFor(name: string, known: readonly string[], missing: [message: string, fix: string]): string {
  const [found, ...others] = repositoriesFor(name, known);
  if (found && others.length === 0) return found;
  if (found) {
    const fix = `Use one of: ${[found, ...others].join(', ')}.`;
    throw new CliError(`'${name}' matches more than one repository. Nothing was changed.`, fix);
  }
  // Repositories share a long prefix, so only the last part can tell a typo from another service.
  const lastPart = (repository: string): string => repository.slice(repository.lastIndexOf('/') + 1);
  const near = suggest(lastPart(name), known.map(lastPart));
  const meant = known.find((one) => lastPart(one) === near);
  throw new CliError(missing[0], meant ? `Did you mean '${meant}'? ${missing[1]}` : missing[1]);
}
