import { basename, dirname, join, relative, sep } from 'node:path';
import ignore, { type Ignore } from 'ignore';
import { type Disk, isWithin, upFrom } from '../files/disk';

/** What Flux leaves out of a source that has no patterns of its own, as far as it can be YAML. */
const DEFAULTS = [
  '.github/',
  '.circleci/',
  '.travis.yml',
  '.gitlab-ci.yml',
  'appveyor.yml',
  '.drone.yml',
  'cloudbuild.yaml',
  'codeship-services.yml',
  'codeship-steps.yml',
  '.goreleaser.yml',
  '.sops.yaml',
  '.flux.yaml',
].join('\n');

const IGNORE_FILE = '.sourceignore';

interface Pattern {
  readonly folder: string;
  readonly matcher: Ignore;
  readonly keeps: boolean;
}

/** Whether the source leaves a file out: by default, by a `.sourceignore`, or by its own `ignore`. */
export function ignorer(root: string, specIgnore: string | undefined, disk: Disk): (path: string) => boolean {
  const byFolder = new Map<string, Pattern[]>();
  const last = patternsIn(specIgnore ?? '', root);
  const anyDefault = ignore({ ignorecase: false, allowRelativePaths: true }).add(DEFAULTS);
  const ownTextIn = (folder: string): string =>
    disk.entries(folder).has(IGNORE_FILE) ? disk.plainText(join(folder, IGNORE_FILE)) : '';
  let hasOwn: boolean | undefined;
  const isOwn = (path: string): boolean =>
    basename(path) === IGNORE_FILE && patternsIn(disk.plainText(path), root).length > 0;
  return (path) => {
    const folder = dirname(path);
    let patterns = byFolder.get(folder);
    if (!patterns) {
      const above = [...upFrom(folder)].filter((one) => isWithin(one, root)).reverse();
      const listed = above.flatMap((one) => patternsIn(ownTextIn(one), one));
      patterns = [...listed, ...last];
      byFolder.set(folder, patterns);
    }
    const from = (base: string): string => (base === root ? name : relative(base, path).replaceAll(sep, '/'));
    const name = relative(root, path).replaceAll(sep, '/');
    const matches = (pattern: Pattern): boolean => pattern.matcher.ignores(from(pattern.folder));
    if (patterns.length > 0) return patterns.findLast(matches)?.keeps === false;
    if (!anyDefault.ignores(name)) return false;
    // One pattern anywhere in the source takes the place of all the defaults.
    hasOwn ??= disk.walk(root, () => true).some(isOwn);
    return !hasOwn;
  };
}

/**
 * The syntax is that of `.gitignore`, but in Flux the last pattern that matches a file or a folder above it decides.
 * So `!` can include a file of an excluded folder, which Git does not allow, and each pattern needs its own matcher.
 */
function patternsIn(text: string, folder: string): Pattern[] {
  return text
    .split('\n')
    .map((line) => line.trim())
    .filter((line) => line !== '' && !line.startsWith('#'))
    .map((line) => {
      const glob = line.replace(/^!/, '').replace(/^[!#]/, '\\$&');
      const matcher = ignore({ ignorecase: false, allowRelativePaths: true }).add(glob);
      return { folder, matcher, keeps: line.startsWith('!') };
    });
}
