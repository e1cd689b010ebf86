import { counted } from '../../base/counted';
import { clip } from '../../base/text';
import { type Consequence, listed } from '../../forecast/consequence';
import type { Stage } from '../../forecast/forecast';
import { code, fenced, plain } from '../shared/markdown';
import { printable } from '../shared/terminal';
import { evidenceLines } from './evidence-wording';
import { headline } from './headline';
import { renderGraph } from './mermaid';
import type { ClusterPlan, ObjectChange, PlanFinding, Report } from './report';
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

/** A comment on GitHub holds 65,536 characters. The rest is for what a workflow puts around the plan. */
export const MAX_BYTES = 60_000;
const MAX_FIELDS = 20;

/** Some lines that are shown whole or not at all. The lower its rank, the longer it is kept. */
interface Block {
  readonly text: string;
  readonly rank: number;
}

const RANKS = { finding: 0, alarm: 1, heading: 1, unseen: 2, consequence: 3, graph: 4, change: 5, unchecked: 6 };

/** A report for a pull-request comment. */
export function renderMarkdown(report: Report): string {
  const { base, clusters, findings, outside } = report;
  const unseen = report.unchecked.filter(({ isChanged }) => isChanged);
  const unchecked = report.unchecked.filter(({ isChanged }) => !isChanged);
  const where = (cluster: ClusterPlan): string => plain(whereOf(cluster));
  const blocks: Block[] = [
    ...findings.map((finding) => ({ text: findingText(finding), rank: RANKS.finding })),
    ...unseen.map((one, position) => ({
      text: `${position ? '' : `### ${UNSEEN_HEADING}\n\n`}- ${plain(unseenText(one))}\n\n`,
      rank: RANKS.unseen,
    })),
    ...clusters.flatMap((cluster) => stageBlocks(cluster, where(cluster))),
    ...clusters.flatMap((cluster) => [
      { text: `### What differs${where(cluster)}\n\n`, rank: RANKS.change },
      ...cluster.changes.map((change) => ({ text: changeText(change), rank: RANKS.change })),
      ...(cluster.derived > 0 ? [{ text: `${derivedNote(cluster.derived)}\n\n`, rank: RANKS.change }] : []),
    ]),
    ...unchecked.map(({ file, reason }, position) => ({
      text: `${position ? '' : '### Not seen\n\n'}- ${plain(`${file}: ${reason}`)}\n\n`,
      rank: RANKS.unchecked,
    })),
    ...(outside.length > 0 ? [{ text: `${plain(outsideText(report))}\n\n`, rank: RANKS.change }] : []),
  ];

  const head = `## Rollout plan: ${plain(headline(report))}\n\n`;
  const foot = `<sub>Against ${plain(base)}.${clusters.length > 0 ? ` ${ASSUMPTION}` : ''}</sub>\n`;
  const omitted = (count: number): string =>
    `**Cut to fit a comment: ${counted(count, 'item')} left out.** Run \`rollouts plan\` to see all.\n\n`;
  const kept = new Set<Block>();
  let room = MAX_BYTES - Buffer.byteLength(head + foot + omitted(blocks.length));
  for (const block of blocks.toSorted((a, b) => a.rank - b.rank)) {
    room -= Buffer.byteLength(block.text);
    if (room < 0) break;
    kept.add(block);
  }
  const body = blocks.flatMap((block) => (kept.has(block) ? block.text : [])).join('');
  return head + body + (kept.size < blocks.length ? omitted(blocks.length - kept.size) : '') + foot;
}

function findingText({ severity, rule, object, file, line, message, fix }: PlanFinding): string {
  const place = [object && titleOf(object), file && `${file}:${line}`]
    .flatMap((part) => (part ? plain(part) : []))
    .join(', ');
  return `> **${severity}** ${code(rule)} ${place}\n>\n> ${plain(message)}\n>\n> **Fix:** ${plain(fix)}\n\n`;
}

function stageBlocks(cluster: ClusterPlan, where: string): Block[] {
  const { stages } = cluster;
  if (stages.length === 0) return [];
  const [graph, note] = [renderGraph(stages), liveNote(cluster)];
  return [
    { text: `### What will happen${where}\n\n${note ? `${plain(note)}\n\n` : ''}`, rank: RANKS.heading },
    ...(graph ? [{ text: fenced('mermaid', graph), rank: RANKS.graph }] : []),
    ...stages.flatMap((stage) => {
      const own = stage.consequences.map((one) => ({
        text: consequenceText(one),
        rank: isAlarming(one) ? RANKS.alarm : RANKS.consequence,
      }));
      const rank = own.some((block) => block.rank === RANKS.alarm) ? RANKS.alarm : RANKS.consequence;
      return stage.kustomization || stages.length > 1 ? [{ text: stageHeading(stage), rank }, ...own] : own;
    }),
  ];
}

function stageHeading({ kustomization, waitsFor }: Stage): string {
  const after = waitsFor.length > 0 ? `, after ${listed(waitsFor.map(stageName))}` : '';
  return `#### ${plain(stageName(kustomization) + after)}\n\n`;
}

function consequenceText(consequence: Consequence): string {
  const { kind, text, tasks = [], timeline } = consequence;
  const lines = [`- ${isAlarming(consequence) ? `⚠️ **${plain(text).trim()}**` : plain(text)}`];
  for (const [position, { label, does }] of tasks.slice(0, 50).entries()) {
    lines.push(kind === 'job' ? `  - ${plain(does)}` : `  ${position + 1}. ${plain(`${label}: ${does}`)}`);
  }
  if (tasks.length > 50) lines.push(`  51. and ${counted(tasks.length - 50, 'more task')}`);
  if (timeline) {
    const [headings = [], ...rows] = timelineTable(timeline);
    const cells = rows.map((row) => row.map((cell) => cell.replace(/^[█▒·]+/, code)));
    lines.push(
      '',
      ...[headings, headings.map(() => '---'), ...cells].map((row) => `  | ${row.join(' | ')} |`),
      '',
      `  ${timelineEnd(timeline)}`,
      ...evidenceLines(timeline).map((line) => `  ${plain(line)}`),
    );
  }
  return `${lines.join('\n')}\n\n`;
}

function changeText({ action, object, fields }: ObjectChange): string {
  const lines = fields
    .slice(0, MAX_FIELDS)
    .flatMap(diffLines)
    .map((line) => line.replace(/^~/, ' ').replace(/^./, '$&  '));
  if (fields.length > MAX_FIELDS) lines.push(`    … ${counted(fields.length - MAX_FIELDS, 'more field')}`);
  return fenced('diff', [`${SIGNS[action]} ${clip(printable(titleOf(object)), 600)}`, ...lines].join('\n'));
}
