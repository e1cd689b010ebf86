import { listAt, textAt, toText } from '../../base/json';
import { RECORDS_FOLDER } from '../../protocol/output-layout';
import { localFile, readLocalFile } from '../../synth/stored/local-file';
import { splitPath } from '../../synth/stored/split';
import type { OutputHistory, PlacedRelease } from './history';

/** Where a chart in `live/` came from. A deleted chart keeps its record. */
export interface ChartRecord {
  /** The commit whose output was copied. */
  readonly commit: string;
  /** The `contentOf` the chart in that output. Absent for a deleted chart. */
  readonly source?: string;
  /** The `contentOf` the chart as it was last written here. It differs after a retry or a rollback. */
  readonly content?: string;
  /** The charts that it waits for. The tree also lists those that they wait for at present. */
  readonly dependencies?: readonly string[];
  /** The safeguards that were skipped or satisfied by a person: `force`, `approve` or `ignore-windows`. */
  readonly flags: readonly string[];
  /** Why it could move, in words. */
  readonly evidence: readonly string[];
}

const KIND = 'Record';

export function recordPath(chart: string): string {
  return `${RECORDS_FOLDER}/${chart}.yaml`;
}

export function recordText(chart: string, record: ChartRecord): string {
  const { commit, source, content, dependencies = [], flags, evidence } = record;
  return localFile(KIND, chart, {
    commit,
    source,
    content,
    dependencies: dependencies.length > 0 ? [...dependencies] : undefined,
    flags: flags.length > 0 ? [...flags] : undefined,
    evidence: [...evidence],
  });
}

/** @throws DamagedTree, or CliError for a newer format */
export function recordIn(chart: string, text: string | undefined): ChartRecord | undefined {
  if (text === undefined) return undefined;
  const spec = readLocalFile(KIND, recordPath(chart), text);
  return {
    commit: textAt(spec, 'commit') ?? '',
    source: textAt(spec, 'source'),
    content: textAt(spec, 'content'),
    dependencies: listAt(spec, 'dependencies').map(toText),
    flags: listAt(spec, 'flags').map(toText),
    evidence: listAt(spec, 'evidence').map(toText),
  };
}

/** The record of a release in `live/`, at its last commit. */
export function recordOf(
  history: OutputHistory,
  { environment, chart, newest }: PlacedRelease,
): ChartRecord | undefined {
  const [folder, path] = splitPath(recordPath(chart));
  return recordIn(chart, history.appliedAt(environment, newest).get(folder)?.get(path));
}
