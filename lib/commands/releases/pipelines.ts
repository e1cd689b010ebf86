import { existsSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { PIPELINE_FILE } from '../../protocol/output-layout';
import { inOrder, type Pipeline, pipelineIn } from '../../synth/stored/pipeline';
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
