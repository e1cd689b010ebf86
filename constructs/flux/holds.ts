import { CliError } from '../../lib/base/errors';
import { readLock } from '../../lib/lock';
import { holdOf, shortCommit } from '../../lib/protocol/hold';
import { currentStaging, isHoldEnded } from '../../lib/synth/staging';
import { heldCharts, holdPath, readHold, withHeld } from '../../lib/synth/stored/hold-file';
import { movedNotes } from '../../lib/synth/stored/moved';
import { splitTree } from '../../lib/synth/stored/split';
import { conclude, type SynthFinding } from '../core/synth-error';

type Files = Iterable<[path: string, content: string]>;

/** An app's files, with each chart that `rollouts rollback` holds in the place of the app's own. Warns of each. */
export function withHolds(files: Files, environment: string | undefined, lockFolder: string): Files {
  const staging = currentStaging();
  const names = heldCharts('.', environment).filter((name) => !isHoldEnded(staging, holdPath(environment, name)));
  if (names.length === 0) return files;

  const tree = splitTree(files);
  const findings: SynthFinding[] = [];
  const held = names.flatMap((path) => {
    try {
      const chart = readHold('.', environment, path);
      const to = shortCommit(holdOf(chart.kustomizations.gate)?.to ?? '');
      const flag = environment ? ` --environment ${environment}` : '';
      findings.push({
        ...{ rule: 'rollback/held', severity: 'warning', environment, path },
        message: [
          `This chart is rolled back to commit ${to}, so no change of its code or its images reaches the output.`,
          ...movedNotes(chart, tree),
        ].join(' '),
        fix: `Once the app has a fix or a revert, run 'rollouts rollback ${path} --end-hold${flag}'.`,
      });
      return chart;
    } catch (error) {
      if (!(error instanceof CliError)) throw error;
      const { message, fix = '' } = error;
      findings.push({ rule: 'rollback/damaged-hold', severity: 'error', environment, path, message, fix });
      return [];
    }
  });
  conclude(findings);
  return withHeld(tree, held, readLock(lockFolder, environment));
}
