import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { LOCK_FILE } from '../../lock/lock';
import { LIVE_FOLDER, RECORDS_FOLDER, RUNNER_FILE, RUNNER_FOLDER } from '../../protocol/output-layout';
import { HOLDS_FOLDER } from '../../synth/stored/hold-file';
import { LISTING } from '../../synth/tree/files';

const LINE_ENDS = 'text eol=lf';
const FOLDED = 'linguist-generated gitlab-generated';
const SHOWN = '-linguist-generated -gitlab-generated';

/**
 * Only what cannot be an object of the user's. A gate's ConfigMaps are stamps and copies. The stamp in a release is
 * left out, since no pattern tells it from the user's ConfigMaps, and so are the Kustomizations, which have the user's
 * settings.
 */
const MACHINERY = [LISTING, `gate/${RUNNER_FILE}`, 'gate/configmap.*', `${RUNNER_FOLDER}/*`];

/** The lines of a project's `.gitattributes`. */
export const ATTRIBUTES: readonly string[] = [
  '# cdk8s-rollouts: keep LF line ends on every system, and show your own objects in a review.',
  `/${LOCK_FILE} ${LINE_ENDS} ${SHOWN}`,
  ...['dist', LIVE_FOLDER, HOLDS_FOLDER].map((folder) => `/${folder}/** ${LINE_ENDS} ${SHOWN}`),
  "# cdk8s-rollouts: collapse the runner's files and the listings in a review.",
  ...['dist', LIVE_FOLDER].flatMap((folder) => MACHINERY.map((pattern) => `/${folder}/**/${pattern} ${FOLDED}`)),
  `/${LIVE_FOLDER}/*/${RECORDS_FOLDER}/* ${FOLDED}`,
];

/** Adds the lines that a `.gitignore` or a `.gitattributes` lacks to its end, with the line ends that it has. */
export function addLines(file: string, lines: readonly string[]): void {
  const before = existsSync(file) ? readFileSync(file, 'utf8') : '';
  const bare = (line: string): string => line.trim().replace(/^\/|\/$/g, '');
  const present = new Set(before.split('\n').map(bare));
  const missing = lines.filter((line) => !present.has(bare(line)));
  if (missing.length === 0) return;
  const end = before.includes('\r\n') ? '\r\n' : '\n';
  appendFileSync(file, `${/[^\n]$/.test(before) ? end : ''}${missing.join(end)}${end}`);
}
