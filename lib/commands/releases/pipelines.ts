import { existsSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { CliError } from '../../base/errors';
import { orderByDependency } from '../../base/graph';
import { suggest } from '../../base/suggest';
import { PIPELINE_FILE } from '../../protocol/output-layout';
import { type Pipeline, pipelineIn } from '../../synth/stored/pipeline';
import type { Project } from '../shared/config';
import { outputTrees } from '../shared/output';

/** The environments of the output that follow others, each after those that it follows. */
export function readPipelines(project: Project): Map<string, Pipeline> {
  const trees = outputTrees(project);
  const pipelines = trees.flatMap(({ root }) => {
    const file = join(root, PIPELINE_FILE);
    if (!existsSync(file)) return [];
    return pipelineIn(readFileSync(file, 'utf8').replaceAll('\r\n', '\n'), relative(project.folder, file));
  });
  return inOrder(
    pipelines,
    trees.map(({ environment }) => environment),
  );
}

/** @throws CliError if one follows an environment that does not exist, or if they follow each other in a cycle */
export function inOrder(pipelines: readonly Pipeline[], environments: readonly string[]): Map<string, Pipeline> {
  for (const { environment, follows } of pipelines) {
    const missing = follows.find((name) => !environments.includes(name));
    if (missing === undefined) continue;
    const meant = suggest(missing, environments);
    throw new CliError(
      `The environment ${environment} follows '${missing}', and the app has no such environment.`,
      meant ? `Did you mean '${meant}'?` : "Correct 'follows.environments'.",
    );
  }
  const byName = new Map(pipelines.map((pipeline) => [pipeline.environment, pipeline]));
  const { order, cycles } = orderByDependency(pipelines, ({ follows }) =>
    follows.flatMap((name) => byName.get(name) ?? []),
  );
  const names = cycles[0]?.map(({ environment }) => environment);
  if (names) {
    throw new CliError(
      `The environments follow each other in a cycle: ${[...names, names[0]].join(' follows ')}.`,
      "Remove 'follows' from the one that should get changes first.",
    );
  }
  return new Map(order.map((pipeline) => [pipeline.environment, pipeline]));
}
