import { posix } from 'node:path';
import { counted } from '../../base/counted';
import { span } from '../../base/duration';
import type { Json } from '../../base/json';
import { stringifyJson } from '../../base/json-text';
import { clip } from '../../base/text';
import type { Range, Timeline } from '../../base/timeline';
import type { Action, FieldChange } from '../../diff/changes';
import { type Consequence, type Kind, listed, type ObjectName } from '../../forecast/consequence';
import type { Stage } from '../../forecast/forecast';
import { describe } from '../../kube/object';
import { LIVE_FOLDER } from '../../protocol/output-layout';
import { FLUX_SYSTEM } from '../../systems/flux/names';
import { printable } from '../shared/terminal';
import type { ClusterPlan, Report } from './report';
import { isUnder } from './sides';
import type { Unseen } from './unseen';

// The words and figures that the terminal and the markdown have in common.

export function titleOf({ kind, namespace, name }: ObjectName): string {
  return describe({ apiVersion: '', kind, metadata: { name, namespace } });
}

export function stageName(kustomization: Stage['kustomization']): string {
  return kustomization?.replace(new RegExp(`^${FLUX_SYSTEM}/`), '') ?? 'these files';
}

const ALARMING: readonly Kind[] = ['immutable', 'refused', 'prunes', 'recreates'];

/** What a reviewer must not miss. */
export function isAlarming({ kind, promotion }: Consequence): boolean {
  return ALARMING.includes(kind) || promotion === 'full';
}

export function environmentName({ environment }: ClusterPlan): string | undefined {
  return environment === '.' ? 'the top folder' : environment;
}

/** What follows the heading of a section on one cluster. */
export function whereOf(cluster: ClusterPlan): string {
  const { isUnapplied, isStaged } = cluster;
  const environment = environmentName(cluster);
  if (isStaged) return `${environment ? ` in ${environment}` : ''}, once it advances`;
  return (environment ? ` in ${environment}` : '') + (isUnapplied ? ', which no Kustomization here applies' : '');
}

/** Why a follower's plan has more, or less, than the diff of its output. */
export function liveNote({ live, skippedLive }: ClusterPlan): string | undefined {
  if (skippedLive)
    return `This is compared with the base and not with ${skippedLive}, because the output cannot be read in full, or other files change with it. Earlier changes that have not advanced yet are not shown.`;
  if (!live || live.differs.length === 0) return undefined;
  return `This is compared with ${live.folder}, where ${listed(live.differs)} ${live.differs.length === 1 ? 'is' : 'are'} not as in the base.`;
}

export const UNSEEN_HEADING = 'Changed, but not seen';

export function unseenText({ file, reason, cluster, objects = [] }: Unseen): string {
  const where = cluster && cluster !== '.' && cluster !== file ? ` (for ${cluster})` : '';
  const affected = objects.length > 0 ? ` This may affect ${listed([...new Set(objects.map(titleOf))])}.` : '';
  return `${file}${where}: ${reason.replace(/(?<![.?!])$/, affected && '.')}${affected}`;
}

export function outsideText({ path, outside }: Report): string {
  const text = `Not read, because ${outside.length === 1 ? 'it is' : 'they are'} outside ${path}: ${listed(outside)}, which changed too.`;
  // It is beside the output, and the path is the output or one environment of it.
  const folder = ['..', '../..']
    .map((up) => posix.join(path, up, LIVE_FOLDER))
    .find((one) => outside.some((file) => isUnder(file, one)));
  return folder ? `${text} To see what changes in ${folder}, run 'rollouts plan ${folder}' with the same base.` : text;
}

export const ASSUMPTION =
  'This assumes that the cluster runs the base. Times include only analysis rounds, not waits for pods, tasks, webhooks and pauses.';

export const SIGNS: Readonly<Record<Action, string>> = {
  create: '+',
  update: '~',
  replace: '~',
  prune: '-',
  leave: '?',
};

export function derivedNote(count: number): string {
  return `${counted(count, 'object')} that synth derives for the runner ${count === 1 ? 'changes' : 'change'} too.`;
}

function rangeOf(range: Range | undefined): string {
  if (!range) return '';
  return range.min === range.max ? `${range.min}` : `${range.min}–${range.max}`;
}

const BAR = 20;

/** Solid up to the least share, and shaded up to the most. Any share at all shows. */
function barOf({ min, max }: Range): string {
  const [least = 0, most = 0] = [min, max].map((share) =>
    share > 0 ? Math.min(Math.max(Math.round((share * BAR) / 100), 1), BAR) : 0,
  );
  return '█'.repeat(least) + '▒'.repeat(most - least) + '·'.repeat(BAR - most);
}

const MAX_ROWS = 24;

/** A timeline as a table, headings first, without its empty columns. */
export function timelineTable({ asks, steps }: Timeline): string[][] {
  const rows = steps.map((step, position) => [
    `${position + 1}`,
    span(step.atMs),
    asks === 'pods' ? counted(step.asked, 'pod') : `${step.asked}%`,
    `${barOf(step.share)} ${rangeOf(step.share)}%`,
    [step.canaryPods, step.stablePods].flatMap((pods) => rangeOf(pods) || []).join(' beside '),
    `${step.rounds}`,
    step.note ?? '',
  ]);
  const headings = [
    'step',
    'at',
    'asked',
    asks === 'pods' ? 'share of pods' : 'reached',
    'canary pods',
    'rounds',
    'note',
  ];
  const isUsed = (_: string, column: number): boolean => rows.some((row) => row[column]);
  const shown =
    rows.length > MAX_ROWS
      ? [...rows.slice(0, MAX_ROWS - 4), headings.map((_, column) => (column ? '' : '…')), ...rows.slice(-3)]
      : rows;
  return [headings, ...shown].map((row) => row.filter(isUsed));
}

export function timelineEnd({ promotionMs, watchMs, rollbackMs, dataWait, evidence }: Timeline): string {
  const watch = watchMs ? `, and then watched for ${span(watchMs)}` : '';
  const promotion = `Promoted after ${span(promotionMs)} at the earliest${watch}.`;
  if (!rollbackMs) return promotion;
  // A wait for evidence and a watch can both end in a rollback long after the last step's rounds.
  const hasLatest = rollbackMs.latest > rollbackMs.atOnce && !watchMs && !evidence?.length;
  const latest = hasLatest ? `, and after ${span(rollbackMs.latest)} at the latest` : '';
  const waits = dataWait
    ? ` Rounds that wait for data come on top: up to ${span(dataWait.firstMs)} for a new pod's first scrapes` +
      `${dataWait.forRequests ? ', and longer at low traffic' : ''}.`
    : '';
  return `${promotion} Rolled back after ${span(rollbackMs.atOnce)} if every round fails${latest}.${waits}`;
}

const MAX_VALUE = 160;
const MAX_LINES = 12;

function valueText(value: Json): string {
  // Quotes tell the text '1' from the number.
  const isPlain = typeof value === 'string' && /^[A-Za-z/][^\s"]*$/.test(value) && !/^(true|false|null)$/.test(value);
  return isPlain ? value : stringifyJson(value);
}

/** A changed field as the lines of a diff, each printable and starting with `~`, `-` or `+`. */
export function diffLines({ field, before, after, masked }: FieldChange): string[] {
  const line = (sign: string, text: string): string => `${sign} ${printable(text)}`;
  const name = clip(field, MAX_VALUE);
  if (masked) return [line(before === undefined ? '+' : after === undefined ? '-' : '~', `${name}: (hidden)`)];

  if (typeof before === 'string' && typeof after === 'string' && `${before}${after}`.includes('\n')) {
    const [old, now] = trimmed(before.split('\n'), after.split('\n'));
    const side = (sign: string, lines: readonly string[]): string[] => [
      ...lines.slice(0, MAX_LINES).map((text) => line(sign, `  ${clip(text, MAX_VALUE)}`)),
      ...(lines.length > MAX_LINES ? [line(sign, `  … ${counted(lines.length - MAX_LINES, 'more line')}`)] : []),
    ];
    return [line('~', `${name}:`), ...side('-', old), ...side('+', now)];
  }

  const [old, now] = [before, after].map((value) => (value === undefined ? undefined : valueText(value)));
  if (old === undefined || now === undefined)
    return [line(now === undefined ? '-' : '+', `${name}: ${clip(old ?? now ?? '', MAX_VALUE)}`)];
  if (name.length + old.length + now.length < 80) return [line('~', `${name}: ${old} → ${now}`)];
  // Two long values are shown from just before their first difference.
  const start = Math.max(old.length, now.length) > MAX_VALUE ? Math.max(sharedStart(old, now) - 20, 0) : 0;
  const from = (text: string): string => `  ${start > 0 ? '…' : ''}${clip(text.slice(start), MAX_VALUE)}`;
  return [line('~', `${name}:`), line('-', from(old)), line('+', from(now))];
}

function sharedStart(a: ArrayLike<string>, b: ArrayLike<string>): number {
  let count = 0;
  while (count < a.length && a[count] === b[count]) count++;
  return count;
}

/** Two texts without the lines that they share at both ends. */
function trimmed(a: readonly string[], b: readonly string[]): [string[], string[]] {
  const start = sharedStart(a, b);
  const end = sharedStart(a.slice(start).reverse(), b.slice(start).reverse());
  return [a.slice(start, a.length - end), b.slice(start, b.length - end)];
}
