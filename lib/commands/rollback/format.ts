import { counted } from '../../base/counted';
import { printable } from '../../base/printable';
import { shortCommit } from '../../protocol/hold';
import { timeText } from '../evidence/evidence';
import type { Commit } from '../releases/release';
import { code, plain } from '../shared/markdown';
import { differenceLines } from './differences';
import { type Rollback, titleOf } from './roll-back';

/** It can be the subject of a commit. */
function headline(rollbacks: readonly Rollback[]): string {
  const [first] = rollbacks;
  if (!first) return 'No release is known to have failed';
  if (rollbacks.length > 1) return `Roll back ${counted(rollbacks.length, 'release')}`;
  return `Roll back ${titleOf(first)} to ${shortCommit(first.to.sha)}`;
}

function factsOf(rollback: Rollback): [label: string, lines: string[]][] {
  const { from, to, failure, evidence, cannotUndo } = rollback;
  const named = ({ sha, subject, author, time }: Commit): string =>
    `${shortCommit(sha)} ${subject} (${author}, ${timeText(time)})`;
  const facts: [string, string[]][] = [
    ['From', [named(from), ...(failure ? [failure] : [])]],
    ['To', [named(to), evidence]],
    ['Changes', differenceLines(rollback)],
    ['Take care', [...cannotUndo]],
  ];
  return facts.filter(([, lines]) => lines.length > 0);
}

function endHoldCommand({ chart, environment }: Rollback): string {
  return `rollouts rollback ${chart} --end-hold${environment ? ` --environment ${environment}` : ''}`;
}

const HELD = 'No release Job, upgrade or analysis runs. The chart is then held at this version, until';

export function asText(rollbacks: readonly Rollback[]): string {
  const sections = rollbacks.map((rollback) => {
    const facts = factsOf(rollback).flatMap(([label, lines]) =>
      lines.map((line, position) => `  ${(position === 0 ? label : '').padEnd(9)}  ${printable(line)}`),
    );
    return [titleOf(rollback), ...facts, `  ${HELD} '${endHoldCommand(rollback)}'.`].join('\n');
  });
  return `${[headline(rollbacks), ...sections].join('\n\n')}\n`;
}

/** GitHub takes 65,536 characters in a pull request. */
const MAX_MARKDOWN = 60_000;

export function asMarkdown(rollbacks: readonly Rollback[]): string {
  let text = `## ${headline(rollbacks)}\n`;
  for (const [position, rollback] of rollbacks.entries()) {
    const facts = factsOf(rollback).flatMap(([label, lines]) => [
      `- **${label}**`,
      ...lines.map((line) => `  - ${plain(line)}`),
    ]);
    const section = `\n### ${titleOf(rollback)}\n\n${facts.join('\n')}\n\n${HELD} ${code(endHoldCommand(rollback))}.\n`;
    if (text.length + section.length > MAX_MARKDOWN)
      return `${text}\nThe diff has ${counted(rollbacks.length - position, 'more rollback')}.\n`;
    text += section;
  }
  return text;
}
