import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { CliError, messageOf } from '../../base/errors';
import { readLock } from '../../lock';
import { replaceText } from '../../lock/file';
import { fitInto } from '../../synth/stored/fit';
import { holdPath, holdText, withHeld } from '../../synth/stored/hold-file';
import { withoutMoved } from '../../synth/stored/moved';
import type { Decisions } from '../../synth/stored/runner';
import { splitTree } from '../../synth/stored/split';
import { contentOf, type StoredChart, type StoredTree } from '../../synth/stored/stored-chart';
import { compareTree, swapTree } from '../../synth/tree/swap';
import { isGenerated, readTree, type TreeFiles } from '../../synth/tree/write';
import type { OutputHistory } from '../releases/history';
import { Live } from '../releases/live';
import { type ChartRecord, recordOf } from '../releases/record';
import { changesBetween, type FileChange } from '../shared/file-changes';
import { SYNTH_FIRST } from '../shared/output';
import type { Version } from './versions';

/** A restored chart, and the version that it was made from. */
export interface Replacement {
  readonly chart: StoredChart;
  readonly source: Version;
  /** For the record in `live/`. */
  readonly why: string;
}

/** The tree that Flux applies in one environment, as the working folder has it. */
export interface Destination {
  readonly tree: StoredTree;
  /** The chart as it would be in that tree. */
  fit(chart: StoredChart): StoredChart;
  write(replacements: readonly Replacement[]): Promise<FileChange[]>;
}

export function destinationOf(history: OutputHistory, environment: string | undefined): Destination {
  const lock = readLock(history.project.folder, environment);
  const isFollower = environment !== undefined && history.isFollowerAt(environment, 0);
  return isFollower ? inLive(history, environment, lock) : inOutput(history, environment, lock);
}

function inLive(history: OutputHistory, environment: string, lock: Decisions): Destination {
  const live = new Live(history.project, environment);
  checkTree(live.tree, live.files, live.name);
  const fit = (chart: StoredChart): StoredChart => fitInto(live.tree, withoutMoved(chart, live.tree), lock);
  return {
    tree: live.tree,
    fit,
    async write(replacements) {
      const changes = replacements.map(({ chart, source, why }) => {
        const [stored, then] = [fit(chart), recordAt(history, source)];
        const record = { ...then, content: contentOf(stored), evidence: [...then.evidence, why] };
        return { chart: chart.name, stored, record };
      });
      const files = live.with(changes);
      await live.write(files);
      return changesBetween(live.name, live.files, files);
    },
  };
}

/** A version from before the environment followed others has no record. */
function recordAt(history: OutputHistory, { release, commit }: Version): ChartRecord {
  return recordOf(history, release) ?? { commit: commit.sha, source: release.content, flags: [], evidence: [] };
}

/** It gives the bytes that the next synth gives, and runs no app. */
function inOutput({ project }: OutputHistory, environment: string | undefined, lock: Decisions): Destination {
  const root = join(project.output, environment ?? '');
  const name = relative(project.folder, root).replaceAll('\\', '/');
  const generated = [...readTree(root)].filter(([, text]) => isGenerated(text));
  const before = new Map(generated.map(([path, text]) => [path, text.replaceAll('\r\n', '\n')]));
  const tree = splitTree(before);
  checkTree(tree, before, name);
  const fit = (chart: StoredChart): StoredChart => fitInto(tree, chart, lock);

  const saveHold = (chart: StoredChart): FileChange[] => {
    const [path, text] = [holdPath(environment, chart.name), holdText(chart)];
    const file = join(project.folder, path);
    const old = existsSync(file) ? readFileSync(file, 'utf8').replaceAll('\r\n', '\n') : undefined;
    if (old === text) return [];
    mkdirSync(dirname(file), { recursive: true });
    replaceText(file, () => text);
    return [{ path, change: old === undefined ? 'added' : 'changed' }];
  };
  return {
    tree,
    fit,
    async write(replacements) {
      const held = replacements.map(({ chart }) => fit(chart));
      const files = withHeld(tree, held, lock);
      let holds: FileChange[] = [];
      try {
        const found = compareTree(root, files);
        // The output of an app with no environment can have the trees of others in it.
        const changes = { ...found, removed: found.removed.filter((path) => before.has(path)) };
        swapTree(root, files, changes, () => {
          holds = held.flatMap(saveHold);
        });
      } catch (error) {
        const fix = 'Check that you can write to the project, and run the command again.';
        throw new CliError(`${name} cannot be updated: ${messageOf(error)}`, fix);
      }
      return [...holds, ...changesBetween(name, before, files)];
    },
  };
}

function checkTree({ charts }: StoredTree, files: TreeFiles, name: string): void {
  if (files.size === 0)
    throw new CliError(`${name} is in Git, but not in the working folder.`, `Run 'git restore ${name}'.`);
  const isOld = ({ files }: StoredChart): boolean =>
    [...files.keys()].some((path) => /\/lease\..*-(gate|finish)-[0-9a-f]{10}\.yaml$/.test(path));
  if ([...charts.values()].some(isOld))
    throw new CliError(`${name} is as cdk8s-rollouts 0.1.0 wrote it, whose runner cannot roll back.`, SYNTH_FIRST);
}
