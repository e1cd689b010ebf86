import { existsSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, relative, resolve, sep } from 'node:path';
import { CliError } from '../../base/errors';
import { at, numberAt, textAt } from '../../base/json';
import { compareText } from '../../base/names';
import { realPath } from '../../sources/files/disk';
import { readManifestFile } from '../../sources/files/read-manifests';
import { readDocumentFile } from './document';
import { type Place, RANK, type Report } from './report';
import { nameOf } from './text';

const KIND = 'cdk8s-rollouts/baseline';
const VERSION = 1;
const KEYS = ['file', 'object', 'field', 'rule', 'severity'] as const;
const REWRITE = 'Write it again with --write-baseline.';

/** A finding without its line and its wording, both of which change while it stays the same. */
type Entry = Readonly<Record<(typeof KEYS)[number], string>>;

/** Files are named from the baseline's own folder, so that it works from any working directory. */
function entryMaker(path: string, cwd: string): (finding: Place) => Entry {
  const [folder, realCwd] = [realPath(dirname(path)), realPath(cwd)];
  return (finding) => {
    const file = relative(folder, resolve(realCwd, finding.file)).replaceAll(sep, '/');
    return { file, object: nameOf(finding), field: finding.field, rule: finding.rule, severity: finding.severity };
  };
}

/** List indexes are ignored, since items may be inserted before the reported one. */
function keyOf(entry: Entry): string {
  return JSON.stringify(KEYS.map((key) => (key === 'field' ? entry.field.replace(/\[\d+\]/g, '[]') : entry[key])));
}

/** Writes one finding a line, in a fixed order, so that changes to it merge and review well. */
export function writeBaseline({ findings }: Report, file: string, cwd: string): void {
  const path = resolve(cwd, file);
  if (existsSync(path) && !isBaselineOrEmpty(path, file)) {
    throw new CliError(
      `${file} is not a baseline, so it is not overwritten.`,
      'Give another file, or remove that one.',
    );
  }
  const entryOf = entryMaker(path, cwd);
  const lines = findings.map((finding) => `\n    ${JSON.stringify(entryOf(finding))}`).sort(compareText);
  const draft = `${path}.${process.pid}.tmp`;
  try {
    writeFileSync(
      draft,
      `{\n  "format": "${KIND}",\n  "version": ${VERSION},\n  "findings": [${lines.join(',')}\n  ]\n}\n`,
    );
    renameSync(draft, path);
  } catch (error) {
    rmSync(draft, { force: true });
    throw new CliError(`${file} cannot be written (${(error as NodeJS.ErrnoException).code}).`, 'Check its folder.');
  }
}

/** A baseline with merge conflicts is still a baseline. */
function isBaselineOrEmpty(path: string, file: string): boolean {
  const { text, faults } = readManifestFile(path, file);
  return text.includes(KIND) || (text.trim() === '' && faults.length === 0);
}

function readBaseline(path: string, file: string): Entry[] {
  if (!existsSync(path)) throw new CliError(`There is no baseline ${file}.`, `Make it with --write-baseline ${file}.`);
  const { value, lineOf } = readDocumentFile(path, file);
  const [version, findings] = [numberAt(value, 'version'), at(value, 'findings')];
  if (textAt(value, 'format') !== KIND)
    throw new CliError(`${file} is not a baseline.`, 'Give the file that --write-baseline made.');
  if (version !== undefined && version > VERSION) {
    throw new CliError(
      `${file} has version ${version}, and this release reads version ${VERSION}.`,
      'Upgrade cdk8s-rollouts.',
    );
  }
  if (version !== VERSION || !Array.isArray(findings))
    throw new CliError(`${file} is missing 'version' or 'findings'.`, REWRITE);
  for (const [position, entry] of findings.entries()) {
    const missing = KEYS.find((key) => textAt(entry, key) === undefined);
    if (missing)
      throw new CliError(`${file}:${lineOf(['findings', position])}: This entry has no '${missing}'.`, REWRITE);
  }
  return findings as Entry[];
}

/** Hides one finding for each entry, and counts the entries that had none to hide. */
export function applyBaseline(report: Report, file: string, cwd: string): { report: Report; stale: number } {
  const path = resolve(cwd, file);
  const entries = readBaseline(path, file);
  const left = new Map<string, number>();
  for (const key of entries.map(keyOf)) left.set(key, (left.get(key) ?? 0) + 1);

  const entryOf = entryMaker(path, cwd);
  /** Uses up the entry for a place. One that is graver counts too, since a rule may have become less certain. */
  const take = (place: Place): boolean => {
    const severities = Object.entries(RANK).flatMap(([name, rank]) => (rank <= RANK[place.severity] ? name : []));
    const key = severities.map((severity) => keyOf({ ...entryOf(place), severity })).findLast((one) => left.get(one));
    if (key) left.set(key, (left.get(key) ?? 0) - 1);
    return key !== undefined;
  };
  const listed = new Set(report.findings.filter(take));
  for (const finding of report.findings) if (finding.aliases?.map(take).includes(true)) listed.add(finding);

  const findings = report.findings.filter((finding) => !listed.has(finding));
  const stale = [...left.values()].reduce((sum, count) => sum + count, 0);
  return { report: { ...report, findings, baselined: listed.size }, stale };
}
