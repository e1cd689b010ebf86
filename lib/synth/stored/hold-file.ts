import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CliError, messageOf } from '../../base/errors';
import { contentHash } from '../../base/hash';
import { parseJson, stringifyJson } from '../../base/json-text';
import { compareText } from '../../base/names';
import { decodeText } from '../../base/text';
import { DEFAULT_ENVIRONMENT } from '../../lock/lock';
import { entries, type TreeFiles } from '../tree/write';
import { composeTree } from './compose';
import { fitInto } from './fit';
import { localFile, readLocalFile } from './local-file';
import { withoutMoved } from './moved';
import { DamagedTree } from './parse';
import type { Decisions } from './runner';
import type { StoredChart, StoredTree } from './stored-chart';

// The output has to follow from committed files alone: `cdk8s synth` deletes it, and a clone may have no history. So a
// chart that is rolled back lies whole in a file beside the lock, and synth puts it in the place of the app's own.

export const HOLDS_FOLDER = 'rollouts.holds';

const KIND = 'Hold';

/** From the folder of the lock. A file for each chart keeps two rollbacks from conflicting in Git. */
export function holdPath(environment: string | undefined, chart: string): string {
  return `${HOLDS_FOLDER}/${environment ?? DEFAULT_ENVIRONMENT}/${chart}.yaml`;
}

export function heldCharts(folder: string, environment: string | undefined): string[] {
  const names = entries(join(folder, HOLDS_FOLDER, environment ?? DEFAULT_ENVIRONMENT)).map(({ name }) => name);
  return names.flatMap((name) => /^([a-z0-9][a-z0-9-]*)\.yaml$/.exec(name)?.[1] ?? []).sort(compareText);
}

/** A chart as the file has it. The script is left out, since synth gives it the current one. */
type Saved = Omit<StoredChart, 'name' | 'files' | 'script'> & { readonly files: Record<string, string> };

export function holdText({ name, files, script: _script, ...rest }: StoredChart): string {
  const saved: Saved = { ...rest, files: Object.fromEntries([...files].sort(([a], [b]) => compareText(a, b))) };
  return localFile(KIND, name, { checksum: contentHash(saved), chart: parseJson(stringifyJson(saved)) });
}

/** @throws CliError if the file cannot be read, or is not as it was written */
export function readHold(folder: string, environment: string | undefined, name: string): StoredChart {
  const path = holdPath(environment, name);
  const fix = `Restore it from Git, or end the hold with 'rollouts rollback ${name} --end-hold --force'.`;
  let bytes: Buffer;
  try {
    bytes = readFileSync(join(folder, path));
  } catch (error) {
    throw new CliError(`${path} cannot be read: ${messageOf(error)}.`, fix);
  }
  try {
    const decoded = decodeText(bytes);
    const spec = 'text' in decoded ? readLocalFile(KIND, path, asWritten(decoded.text)) : undefined;
    // The checksum stands in for a check of each field.
    if (spec && spec.checksum === contentHash(spec.chart)) {
      const saved = spec.chart as unknown as Saved;
      return { ...saved, name, files: new Map(Object.entries(saved.files)) };
    }
  } catch (error) {
    if (!(error instanceof DamagedTree)) throw error;
  }
  throw new CliError(`${path} was changed after 'rollouts rollback' wrote it.`, fix);
}

/** Git, editors and YAML linters change line ends, and add a document marker. */
function asWritten(text: string): string {
  return `${text
    .replace(/\r\n?/g, '\n')
    .replace(/^---\n/m, '')
    .trimEnd()}\n`;
}

/** A tree's files with these charts in the place of its own, or beside them where it no longer has one. */
export function withHeld(tree: StoredTree, held: readonly StoredChart[], decisions: Decisions): TreeFiles {
  const charts = new Map(tree.charts);
  for (const chart of held) charts.set(chart.name, fitInto(tree, withoutMoved(chart, tree), decisions));
  return composeTree({ ...tree, charts });
}
