import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { API_PAGE, apiPage } from '../scripts/api-page/page';
import { publicDeclarations } from '../scripts/api-report';

const page = apiPage();

function rowOf(heading: string, name: string) {
  const section = page.split('\n### ').find((one) => one.startsWith(`${heading}\n`));
  return section?.split('\n').find((line) => line.startsWith(`| \`${name}\` |`));
}

test("docs/api.md is what 'npm run docs' writes", () => {
  expect(readFileSync(API_PAGE, 'utf8') === page, "Run 'npm run docs', and commit docs/api.md").toBe(true);
});

test('each export has a heading with an anchor of its own', () => {
  const headings = [...page.matchAll(/^#+ (.*)/gm)].map(([, title]) => title);
  const anchors = headings.map((title) => title.toLowerCase().replace(/[^\w -]/g, ''));

  expect(headings.map((title) => title.replace(' (type)', ''))).toEqual(
    expect.arrayContaining(publicDeclarations().exported),
  );
  expect(anchors.filter((anchor, position) => anchors.indexOf(anchor) !== position)).toEqual([]);
});

test('a class lists its inherited props, each with its type, its default and a link', () => {
  expect(rowOf('ReplicaRollout', 'analysis')).toContain('| [`RolloutAnalysis`](#rolloutanalysis) | yes |');
  expect(rowOf('ReplicaRollout', 'progressDeadline')).toContain('| `Duration` |  | `Duration.minutes(10)` |');
});

test('the props of a union say which alternative and which provider they belong to', () => {
  expect(rowOf('Canary', 'ingress')).toMatch(/\| yes \|.*Only with `provider` `nginx`, `skipper`\./);
  expect(rowOf('Canary', 'steps')).toContain('| one of |');
  expect(page).not.toContain('Unsupported');
});
