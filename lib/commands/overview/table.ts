import { counted } from '../../base/counted';
import { span } from '../../base/duration';
import { type Color, paint } from '../shared/terminal';
import type { Standing } from './overview';

const COLORS: Readonly<Record<NonNullable<Standing['state']>, Color>> = {
  passed: 'green',
  running: 'cyan',
  failed: 'red',
  unknown: 'dim',
};

interface Column {
  readonly title: string;
  cell(row: Standing, above: Standing | undefined): string;
}

/** A row for each chart in each environment. A column that no row fills is left out. */
export function formatOverview(rows: readonly Standing[], now: number, hasColor: boolean): string {
  const age = (time: string): string => roughly(Math.max(0, now - Date.parse(time)));
  const all: Column[] = [
    { title: 'CHART', cell: ({ chart }, above) => (chart === above?.chart ? '' : chart) },
    { title: 'ENVIRONMENT', cell: ({ environment }) => environment },
    { title: 'VERSION', cell: versionOf },
    { title: 'STATE', cell: ({ state = '' }) => state },
    {
      title: 'BEHIND',
      cell: ({ behind }) => (behind ? `${counted(behind.versions, 'version')}, ${age(behind.since)}` : ''),
    },
    {
      title: 'NOTES',
      cell: ({ isHeld, isDeleted, isError, since, detail }) =>
        [
          isHeld && 'Rolled back and held.',
          isDeleted && 'Deleted from the app.',
          since ? `Healthy for ${age(since)}.` : !isError && detail,
        ]
          .filter(Boolean)
          .join(' '),
    },
  ];
  const columns = all.flatMap(({ title, cell }) => {
    const cells = rows.map((row, i) => paint(cell(row, rows[i - 1]), undefined, false));
    return cells.some(Boolean)
      ? { title, cells, width: Math.max(title.length, ...cells.map(({ length }) => length)) }
      : [];
  });
  const line = (textOf: (column: (typeof columns)[number]) => string, color?: Color): string => {
    const cells = columns.map((column) => {
      const text = textOf(column);
      return (
        paint(text, column.title === 'STATE' ? color : undefined, hasColor) + ' '.repeat(column.width - text.length)
      );
    });
    return `${cells.join('  ').trimEnd()}\n`;
  };
  const lines = rows.map(({ state }, i) => line(({ cells }) => cells[i] ?? '', state && COLORS[state]));
  return line(({ title }) => title) + lines.join('');
}

/** Images by the last part of their names, or the commit for a chart that has none. */
function versionOf({ images, commit = '' }: Standing): string {
  if (!images) return 'none yet';
  const tags = Object.entries(images).map(([repository, tag]) => `${repository.split('/').at(-1)}:${tag}`);
  const more = tags.length > 3 ? ` +${tags.length - 3}` : '';
  return tags.length > 0 ? tags.slice(0, 3).join(' ') + more : commit.slice(0, 7);
}

/** Such as `45s`, `1h30m` or `6d`. */
function roughly(millis: number): string {
  const minutes = Math.floor(millis / 60_000);
  if (minutes >= 2880) return `${Math.floor(minutes / 1440)}d`;
  return span(minutes > 0 ? minutes * 60_000 : millis);
}
