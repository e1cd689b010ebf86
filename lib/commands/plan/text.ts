import { counted } from '../../base/counted';
import { type Consequence, listed } from '../../forecast/consequence';
import type { Color } from '../shared/terminal';
import { paint } from '../shared/terminal';
import { evidenceLines } from './evidence-wording';
import { headline } from './headline';
import type { ClusterPlan, PlanFinding, Report } from './report';
import {
  ASSUMPTION,
  derivedNote,
  diffLines,
  isAlarming,
  liveNote,
  outsideText,
  SIGNS,
  stageName,
  timelineEnd,
  timelineTable,
  titleOf,
  UNSEEN_HEADING,
  unseenText,
  whereOf,
} from './wording';

export interface Screen {
  readonly hasColor: boolean;
  /** Sentences are wrapped at this many columns. */
  readonly width: number;
}

const SIGN_COLORS: Readonly<Record<string, Color>> = { '+': 'green', '-': 'red' };
const MAX_FIELDS = 40;
const MAX_UNCHECKED = 5;

/** Collects lines. All text is made printable here. */
class Page {
  readonly lines: string[] = [];

  constructor(private readonly screen: Screen) {}

  line(indent: number, text: string, color?: Color): void {
    this.lines.push(' '.repeat(indent) + paint(text, color, this.screen.hasColor));
  }

  /** A sentence, whose later lines hang under the text after `lead`. */
  sentence(indent: number, lead: string, text: string, color?: Color): void {
    const room = this.screen.width - indent - lead.length;
    const rows: string[] = [];
    for (const word of text.split(' ')) {
      const last = rows.at(-1);
      if (last !== undefined && last.length + 1 + word.length <= room) rows[rows.length - 1] = `${last} ${word}`;
      else rows.push(word);
    }
    for (const [position, row] of rows.entries())
      this.line(indent, (position ? ' '.repeat(lead.length) : lead) + row, color);
  }

  gap(): void {
    this.lines.push('');
  }
}

/** A report for the terminal: what is wrong, what will happen, and then what differs. */
export function renderText(report: Report, screen: Screen): string {
  const { base, clusters, findings, outside } = report;
  const unseen = report.unchecked.filter(({ isChanged }) => isChanged);
  const unchecked = report.unchecked.filter(({ isChanged }) => !isChanged);
  const page = new Page(screen);
  page.sentence(0, '', `Against ${base}: ${headline(report)}.`, 'bold');
  for (const finding of findings) writeFinding(page, finding);

  if (unseen.length > 0) {
    page.gap();
    page.line(0, UNSEEN_HEADING, 'bold');
    for (const one of unseen) page.sentence(2, '? ', unseenText(one), 'yellow');
  }
  for (const cluster of clusters) writeStages(page, cluster, whereOf(cluster));
  for (const cluster of clusters) writeChanges(page, cluster, whereOf(cluster));

  if (unchecked.length > 0) {
    page.gap();
    page.line(0, 'Not seen', 'bold');
    for (const { file, reason } of unchecked.slice(0, MAX_UNCHECKED)) page.sentence(2, '• ', `${file}: ${reason}`);
    if (unchecked.length > MAX_UNCHECKED)
      page.line(2, `… ${unchecked.length - MAX_UNCHECKED} more, which --format json lists`);
  }
  if (outside.length > 0) {
    page.gap();
    page.sentence(0, '', outsideText(report));
  }
  if (clusters.some(({ stages }) => stages.some(({ consequences }) => consequences.some(({ timeline }) => timeline)))) {
    page.gap();
    page.sentence(0, '', ASSUMPTION, 'dim');
  }
  return `${page.lines.join('\n')}\n`;
}

function writeFinding(page: Page, { severity, rule, object, file, line, message, fix }: PlanFinding): void {
  page.gap();
  page.line(0, `${severity}${object ? `: ${titleOf(object)}` : ''} [${rule}]`, severity === 'error' ? 'red' : 'yellow');
  if (file) page.line(2, `${file}:${line}`, 'dim');
  page.sentence(2, '', message);
  page.sentence(2, 'Fix: ', fix);
}

function writeStages(page: Page, cluster: ClusterPlan, where: string): void {
  const { stages } = cluster;
  if (stages.length === 0) return;
  page.gap();
  page.line(0, `What will happen${where}`, 'bold');
  const note = liveNote(cluster);
  if (note) page.sentence(2, '', note);
  for (const { kustomization, waitsFor, consequences } of stages) {
    const after = waitsFor.length > 0 ? `, after ${listed(waitsFor.map(stageName))}` : '';
    if (kustomization || stages.length > 1) {
      page.gap();
      page.sentence(2, '', `${stageName(kustomization)}${after}`, 'cyan');
    }
    for (const consequence of consequences) writeConsequence(page, consequence);
  }
}

function writeConsequence(page: Page, consequence: Consequence): void {
  const { kind, text, tasks = [], timeline } = consequence;
  const isRed = isAlarming(consequence);
  page.sentence(4, isRed ? '! ' : '• ', text, isRed ? 'red' : kind === 'restarts' ? 'yellow' : undefined);
  for (const [position, { label, does }] of tasks.entries()) {
    if (kind === 'job') page.sentence(8, '', does, 'dim');
    else page.sentence(8, `${position + 1}. `, `${label}: ${does}`);
  }
  if (!timeline) return;

  const table = timelineTable(timeline);
  const widthOf = (column: number): number => Math.max(...table.map((row) => row[column]?.length ?? 0));
  for (const [position, row] of table.entries()) {
    page.line(
      8,
      row
        .map((cell, column) => cell.padEnd(widthOf(column)))
        .join('  ')
        .trimEnd(),
      position ? undefined : 'dim',
    );
  }
  page.sentence(8, '', timelineEnd(timeline));
  for (const line of evidenceLines(timeline)) page.sentence(8, '', line);
}

function writeChanges(page: Page, { changes, derived }: ClusterPlan, where: string): void {
  page.gap();
  page.line(0, `What differs${where}`, 'bold');
  page.gap();
  for (const { action, object, fields } of changes) {
    const remark =
      action === 'replace'
        ? ' (under a new name)'
        : action === 'leave'
          ? ' (removed from Git, stays in the cluster)'
          : '';
    page.line(2, `${SIGNS[action]} ${titleOf(object)}${remark}`, SIGN_COLORS[SIGNS[action]] ?? 'bold');
    for (const line of fields.slice(0, MAX_FIELDS).flatMap(diffLines)) page.line(6, line, SIGN_COLORS[line.charAt(0)]);
    if (fields.length > MAX_FIELDS) page.line(6, `… ${counted(fields.length - MAX_FIELDS, 'more field')}`, 'dim');
  }
  if (derived > 0) page.sentence(2, '', derivedNote(derived), 'dim');
}
