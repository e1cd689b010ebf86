import { counted } from '../../base/counted';
import { append } from '../../base/maps';
import { paint, printable } from '../shared/terminal';
import type { Located, Report } from './report';

const COLORS = { error: 'red', warning: 'yellow', note: 'cyan' } as const;
const MAX_EXCERPT = 160;
/** Unchecked entries beyond this many are only counted, unless all are asked for. */
const MAX_UNCHECKED = 10;

export function nameOf({ object }: Pick<Located, 'object'>): string {
  return object ? `${object.kind} ${object.namespace ? `${object.namespace}/` : ''}${object.name}` : '';
}

export function summaryOf({ objects, findings, unchecked, baselined }: Report): string {
  const counts = (['error', 'warning', 'note'] as const).flatMap((severity) => {
    const count = findings.filter((finding) => finding.severity === severity).length;
    return count > 0 ? counted(count, severity) : [];
  });
  const more = [unchecked.length > 0 && `${unchecked.length} unchecked`, baselined && `${baselined} in the baseline`];
  return `${[`Checked ${counted(objects, 'object')}: ${counts.join(', ') || 'no findings'}`, ...more.filter(Boolean)].join('; ')}.`;
}

export function asText(report: Report, hasColor: boolean, showsAll: boolean): string {
  const groups = acrossEnvironments(report.findings);
  const blocks = groups.map(([finding, ...equal]) => {
    const { severity, file, line, rule, excerpt, message, fix, isInBase, otherObjects } = finding;
    const name = printable(nameOf(finding)) + (otherObjects ? ` and ${otherObjects} more` : '');
    const place = paint(`${file}:${line}`, 'bold', hasColor) + (isInBase ? ' (in the base)' : '');
    const shown = excerpt?.trim() ?? '';
    return [
      `${paint(severity, COLORS[severity], hasColor)}: ${[place, name].filter(Boolean).join(', ')} ${paint(`[${rule}]`, 'dim', hasColor)}`,
      ...(shown
        ? [
            `  ${paint(`${line} |`, 'dim', hasColor)} ${printable(shown.slice(0, MAX_EXCERPT))}${shown.length > MAX_EXCERPT ? '…' : ''}`,
          ]
        : []),
      `  ${printable(message)}`,
      `  Fix: ${printable(fix)}`,
      ...equal.map((other) => `  Also in ${printable(other.file)}:${other.line}`),
    ].join('\n');
  });

  const listed = showsAll ? report.unchecked : report.unchecked.slice(0, MAX_UNCHECKED);
  if (listed.length > 0) {
    const rest = report.unchecked.length - listed.length;
    const lines = listed.map(({ file, reason }) => `  ${paint(`${file}: ${reason}`, 'dim', hasColor)}`);
    blocks.push(
      ['Unchecked:', ...lines, ...(rest > 0 ? [`  and ${rest} more; --unchecked lists them all.`] : [])].join('\n'),
    );
  }
  return `${[...blocks, summaryOf({ ...report, findings: groups.map(([first]) => first) })].join('\n\n')}\n`;
}

/** One line of the app gives the same finding in the output of each environment. Programs still get each file's own. */
function acrossEnvironments(findings: readonly Located[]): [Located, ...Located[]][] {
  const groups = new Map<unknown, Located[]>();
  for (const finding of findings) {
    const { pathInTree, rule, severity, field, message, fix, excerpt, isInBase } = finding;
    const same = [pathInTree, nameOf(finding), rule, severity, field, message, fix, excerpt, isInBase];
    append(groups, pathInTree === undefined ? finding : JSON.stringify(same), finding);
  }
  return [...groups.values()] as [Located, ...Located[]][];
}
