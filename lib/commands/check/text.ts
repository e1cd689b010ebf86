import { counted } from '../../base/counted';
import type { Located, Report } from './report';

const COLORS = { error: 31, warning: 33, note: 36, bold: 1, dim: 2 } as const;
const MAX_EXCERPT = 160;
/** Unchecked entries beyond this many are only counted, unless all are asked for. */
const MAX_UNCHECKED = 10;

/** Users' text cannot move the cursor, start a line or turn one around. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu, (character) =>
    character === '\t' ? ' ' : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

export function nameOf({ object }: Located): string {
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
  const paint = (style: keyof typeof COLORS, text: string): string =>
    hasColor ? `\x1b[${COLORS[style]}m${printable(text)}\x1b[0m` : printable(text);

  const blocks = report.findings.map((finding) => {
    const { severity, file, line, rule, excerpt, message, fix, isInBase } = finding;
    const place = paint('bold', `${file}:${line}`) + (isInBase ? ' (in the base)' : '');
    const shown = excerpt?.trim() ?? '';
    return [
      `${paint(severity, severity)}: ${[place, printable(nameOf(finding))].filter(Boolean).join(', ')} ${paint('dim', `[${rule}]`)}`,
      ...(shown
        ? [
            `  ${paint('dim', `${line} |`)} ${printable(shown.slice(0, MAX_EXCERPT))}${shown.length > MAX_EXCERPT ? '…' : ''}`,
          ]
        : []),
      `  ${printable(message)}`,
      `  Fix: ${printable(fix)}`,
    ].join('\n');
  });

  const listed = showsAll ? report.unchecked : report.unchecked.slice(0, MAX_UNCHECKED);
  if (listed.length > 0) {
    const rest = report.unchecked.length - listed.length;
    const lines = listed.map(({ file, reason }) => `  ${paint('dim', `${file}: ${reason}`)}`);
    blocks.push(
      ['Unchecked:', ...lines, ...(rest > 0 ? [`  and ${rest} more; --unchecked lists all.`] : [])].join('\n'),
    );
  }
  return `${[...blocks, summaryOf(report)].join('\n\n')}\n`;
}
