import { readFileSync } from 'node:fs';
import * as ours from 'cdk8s-rollouts';
import { expect, test } from 'vitest';
import { apiReport, publicDeclarations, REPORT } from '../scripts/api-report';

test('the public surface is the one in the committed report', () => {
  expect(apiReport(), "If the change is meant, run 'npm run api' and commit the report").toBe(
    readFileSync(REPORT, 'utf8'),
  );
});

test('the report misses no export', () => {
  const { exported, declarations } = publicDeclarations();

  expect(exported).toEqual(expect.arrayContaining(Object.keys(ours)));
  expect(exported.filter((name) => !declarations.has(name))).toEqual([]);
});

/** Each prop of a public interface or class, with its doc comment. Inline object types are left to what holds them. */
function publicProps() {
  const named = [...publicDeclarations().declarations].filter(([, text]) => !/^(export )?type /.test(text));
  return named.flatMap(([type, text]) =>
    [...text.matchAll(/^( {4}\/\*\*(?:(?!\*\/)[\s\S])*\*\/\n)? {4}readonly (\w+)(\??):/gm)].map(
      ([, comment = '', prop, mark]) => ({ name: `${type}.${prop}`, comment, isOptional: mark === '?' }),
    ),
  );
}

test('every public prop has a doc comment', () => {
  const props = publicProps();

  expect(props.map(({ name }) => name)).toContain('ContainerOptions.image');
  expect(props.filter(({ comment }) => comment === '').map(({ name }) => name)).toEqual([]);
});

test('every optional public prop states its default', () => {
  const optional = publicProps().filter(({ isOptional }) => isOptional);

  expect(optional.map(({ name }) => name)).toContain('ContainerOptions.args');
  expect(optional.filter(({ comment }) => !comment.includes('@default')).map(({ name }) => name)).toEqual([]);
});
