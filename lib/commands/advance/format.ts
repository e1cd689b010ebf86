import { counted } from '../../base/counted';
import { printable } from '../../base/printable';
import { code, plain } from '../shared/markdown';
import type { Advanced, Move } from './result';

const VERBS = { added: 'added', changed: 'moved', deleted: 'deleted', adopted: 'adopted' };

/** Its first line can be the subject of a commit. */
export function headline(results: readonly Advanced[]): string {
  const changed = results.filter(({ moved }) => moved.length > 0);
  const charts = [...new Set(changed.flatMap(({ moved }) => moved.map(({ chart }) => chart)))];
  const environments = changed.map(({ environment }) => environment);
  if (charts.length === 0)
    return results.some(({ waiting }) => waiting.length > 0) ? 'No chart can advance yet' : 'Every chart is up to date';
  const few = (names: string[], noun: string): string =>
    names.length > 2 ? counted(names.length, noun) : names.join(' and ');
  return `Advance ${few(charts, 'chart')} in ${few(environments, 'environment')}`;
}

export function asText(results: readonly Advanced[]): string {
  const sections = results.map(({ environment, moved, waiting, notes }) => {
    const width = Math.max(0, ...[...moved, ...waiting].map(({ chart }) => chart.length));
    const entry = (verb: string, chart: string, first: string, rest: readonly string[]): string[] => [
      `  ${verb.padEnd(7)}  ${chart.padEnd(width)}  ${first}`,
      ...rest.map((line) => `${' '.repeat(width + 13)}${line}`),
    ];
    const lines = [
      ...moved.flatMap((move) =>
        entry(VERBS[move.change], move.chart, `from ${origin(move, String)}`, [...move.images, ...move.evidence]),
      ),
      ...waiting.flatMap(({ chart, commit, reason }) => entry('waits', chart, `${commit.slice(0, 7)}: ${reason}`, [])),
      ...notes.map((note) => `  ${note}`),
    ];
    return [environment, ...(lines.length > 0 ? lines : ['  up to date'])].map(printable).join('\n');
  });
  return `${[headline(results), ...sections].join('\n\n')}\n`;
}

/** GitHub takes 65,536 characters in a pull request. */
const MAX_MARKDOWN = 60_000;

export function asMarkdown(results: readonly Advanced[]): string {
  const lines = results.flatMap(({ environment, moved, waiting, notes }) => [
    `\n### ${environment}\n`,
    ...moved.flatMap((move) => [
      `- **${VERBS[move.change]}** ${code(move.chart)} from ${origin(move, plain)}`,
      ...[...move.images, ...move.evidence].map((line) => `  - ${plain(line)}`),
    ]),
    ...waiting.map(({ chart, commit, reason }) => `- waits: ${code(chart)} of ${commit.slice(0, 7)}. ${plain(reason)}`),
    ...notes.map((note) => `- ${plain(note)}`),
    ...(moved.length + waiting.length + notes.length === 0 ? ['Up to date.'] : []),
  ]);
  const text = [`## ${headline(results)}`, ...lines].join('\n');
  if (text.length <= MAX_MARKDOWN) return `${text}\n`;
  return `${text.slice(0, text.lastIndexOf('\n', MAX_MARKDOWN))}\n\nThe rest is too long to show. Each chart's record in the diff has its evidence.\n`;
}

function origin({ commit, subject }: Move, quote: (text: string) => string): string {
  return `${commit.slice(0, 7)} (${quote(subject)})`;
}
