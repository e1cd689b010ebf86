import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { CliError } from '../../base/errors';
import { HEADER } from '../../protocol/output-layout';
import { realPath, upFrom } from '../../sources/files/disk';
import type { Problem } from '../../sources/files/problem';
import type { Repository } from '../../sources/read-repository';
import { KUSTOMIZATION } from '../../systems/flux/names';
import { type Project, readProject } from '../shared/config';
import { entryProblems } from '../shared/entry-points';
import type { Io } from '../shared/io';

/** Adds what is wrong with the entry points of each project whose output was read, wherever those are. */
export function withEntryProblems(repository: Repository, { cwd, env }: Io): Repository {
  const found = projectsIn(repository, cwd).flatMap((project) => entryProblems(project, cwd, env));
  if (found.length === 0) return repository;
  // The reader may have seen the same, and knows less of the fix.
  const keyOf = ({ rule, file, line }: Problem): string => `${rule} ${file} ${line}`;
  const keys = new Set(found.map(keyOf));
  return { ...repository, problems: [...repository.problems.filter((one) => !keys.has(keyOf(one))), ...found] };
}

function projectsIn({ views, textOf }: Repository, cwd: string): Project[] {
  const files = views.flatMap((view) => view.index.ofType(KUSTOMIZATION).map((one) => view.sourceOf(one).file));
  const trees = new Set(files.filter((file) => textOf(file)?.startsWith(HEADER)).map((file) => dirname(file)));
  const folders = [...trees].flatMap(
    (tree) => [...upFrom(resolve(realPath(cwd), tree))].find((one) => existsSync(join(one, 'cdk8s.yaml'))) ?? [],
  );
  return [...new Set(folders)].flatMap((folder) => {
    try {
      return readProject(folder);
    } catch (error) {
      // To check YAML needs no working project. `synth` reports what is wrong with it.
      if (error instanceof CliError) return [];
      throw error;
    }
  });
}
