import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checkout } from './support/shared';

const read = (path: string) => readFileSync(join(checkout, path), 'utf8').replaceAll('\r\n', '\n');
const section = /^## Speed\n(.*?)^## /ms.exec(read('README.md'))[1].replace(/\s+/g, ' ');

const tables = [...read('docs/performance.md').matchAll(/(?:^\|.*\n)+/gm)].map(([table]) =>
  table.split('\n').map((line) => line.split(/\s*\|\s*/).slice(1, -1)),
);

/** The cells of the page in the row that starts with `row`, under the heading `column`. */
function cellsAt(row: string, column: string): string[] {
  return tables.flatMap(([head, ...rows]) =>
    head.includes(column) ? rows.filter(([title]) => title === row).map((cells) => cells[head.indexOf(column)]) : [],
  );
}

/** The README's words, with `#` for each figure, and the row and the column that each is rounded from. */
const CLAIMS: [words: string, ...cells: [row: string, column?: string][]][] = [
  ['1,000 services in # seconds', ['Canary services, over the last output', '1000']],
  [
    '5,000 in # seconds and # MB',
    ['Canary services, over the last output', '5000'],
    ['Canary services, peak MB at 5,000'],
  ],
  [
    '# and # times as fast as stock cdk8s',
    ['Times faster than stock cdk8s, 1,000'],
    ['Times faster than stock cdk8s, 5,000'],
  ],
  [
    '# and # times as long as `helm template`',
    ['Canary services against Helm, 1,000'],
    ['Canary services against Helm, 5,000'],
  ],
];

const patternOf = (words: string) => new RegExp(words.replaceAll('#', String.raw`(\d+(?:\.\d+)?)`));

test.each(CLAIMS)("the README's '%s' is what docs/performance.md gives", (words, ...cells) => {
  expect(section).toMatch(patternOf(words));
  const [, ...figures] = patternOf(words).exec(section);
  const onPage = cells.map(([row, column = 'Figure'], position) => {
    const decimals = figures[position].split('.')[1]?.length ?? 0;
    return cellsAt(row, column).map((cell) => Number(cell).toFixed(decimals));
  });
  expect(onPage).toEqual(figures.map((figure) => [figure]));
});

test("the README's section on speed has no other figure", () => {
  const rest = CLAIMS.reduce((text, [words]) => text.replace(patternOf(words), ''), section);
  expect(rest.match(/\S* ?\b\d[\d.,]*\b ?\S*/g)).toBeNull();
});
