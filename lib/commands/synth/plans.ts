import { RUNNER_FILE } from '../../protocol/output-layout';
import type { Plan } from '../../protocol/plan';
import { plansIn } from '../../protocol/planned-jobs';
import { objectsIn } from '../../synth/stored/parse';
import type { TreeFiles } from '../../synth/tree/write';

/** What a chart's runner is told to do in a tree. There is no plan if the tree has no such chart, or it has no runner. */
export function plansOf(files: TreeFiles, chart: string): Plan[] {
  const path = `${chart}/gate/${RUNNER_FILE}`;
  const text = files.get(path);
  return text === undefined ? [] : plansIn(objectsIn(path, text)).map(({ plan }) => plan);
}
