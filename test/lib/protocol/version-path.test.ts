import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { compareVersions } from '../../../lib/base/versions';
import { changedVersions, pathBetween, pendingTasks, remainingHops } from '../../../lib/protocol/version-path';

const SEEDED = { seed: 4, numRuns: 300 };
const version = (name, more = {}) => ({ version: `${name}`, checksum: `sum-${name}`, up: [], down: [], ...more });
const shown = (hops) => hops.refusal ?? hops.map(({ direction, via, to }) => `${direction} ${via.version} to ${to}`);

/** Versions named by their position, and two positions among them. */
const ways = fc
  .array(fc.record({ reach: fc.integer({ min: 1, max: 4 }), hasDown: fc.boolean() }), { minLength: 1, maxLength: 9 })
  .chain((list) => {
    const versions = list.map(({ reach, hasDown }, at) =>
      version(at, {
        from: reach > 1 && at > 0 ? `${Math.max(0, at - reach)}` : undefined,
        down: hasDown ? [] : undefined,
      }),
    );
    const position = fc.nat(list.length - 1);
    return fc.tuple(position, position).map(([a, b]) => ({ versions, low: Math.min(a, b), high: Math.max(a, b) }));
  });
const allows = (versions, from, to) => from < to && from >= Number(versions[to].from ?? to - 1);

describe('the path', () => {
  test('up takes only allowed hops, ends at the goal, and no allowed path is shorter', () => {
    fc.assert(
      fc.property(ways, ({ versions, low, high }) => {
        const everyLength = (at) =>
          at === high
            ? [0]
            : versions.flatMap((_, next) =>
                next <= high && allows(versions, at, next) ? everyLength(next).map((hops) => hops + 1) : [],
              );
        const stops = [low, ...pathBetween(versions, `${low}`, `${high}`).map(({ to }) => Number(to))];

        expect(stops.at(-1)).toBe(high);
        expect(stops.slice(1).filter((to, at) => !allows(versions, stops[at], to))).toEqual([]);
        expect(stops.length - 1).toBe(Math.min(...everyLength(low)));
      }),
      SEEDED,
    );
  });

  test('down undoes each version in turn, or names the first one that has no way down', () => {
    fc.assert(
      fc.property(ways, ({ versions, low, high }) => {
        const left = versions.slice(low + 1, high + 1).reverse();
        const inTheWay = left.find(({ down }) => !down);

        expect(shown(pathBetween(versions, `${high}`, `${low}`))).toEqual(
          inTheWay
            ? expect.stringContaining(`version ${inTheWay.version} declares no 'down'`)
            : left.map(({ version }) => `down ${version} to ${version - 1}`),
        );
      }),
      SEEDED,
    );
  });

  test('a runner that starts again in any hop, up or down, has the rest of the same path before it', () => {
    fc.assert(
      fc.property(ways, fc.boolean(), ({ versions: given, low, high }, goesUp) => {
        const versions = given.map((one) => ({ ...one, down: [] }));
        const [from, to] = (goesUp ? [low, high] : [high, low]).map(String);
        const hops = pathBetween(versions, from, to);

        for (const [done, { direction, via, to: next }] of hops.entries()) {
          const record = { version: hops[done - 1]?.to ?? from, hop: { direction, via: via.version, to: next } };
          expect(remainingHops({ versions, to }, record)).toEqual(hops.slice(done));
        }
      }),
      SEEDED,
    );
  });

  test('an install runs the first version, even where a later one could be jumped to', () => {
    const versions = [version(1), version(2), version(3, { from: '1' })];

    expect(shown(pathBetween(versions, undefined, '3'))).toEqual(['up 1 to 1', 'up 3 to 3']);
  });
});

describe('a hop that has begun', () => {
  const up = { version: '1', hop: { direction: 'up', via: '3', to: '3' }, passed: [] };
  const jump = version(3, { from: '1' });

  test.for([
    ['is undone to where it started', [version(1), version(2), jump], '2', ['down 3 to 1', 'up 2 to 2']],
    ['is finished when the goal moves on', [version(1), version(3), version(4)], '4', ['up 3 to 3', 'up 4 to 4']],
    ['is refused with no way back', [version(1), version(3, { down: undefined })], '1', /neither finish nor undo/],
    ['is refused when its version is gone', [version(1)], '1', /set abandon: '3'/],
    ['does not skip a version put before it', [version(1), version(2), version(3)], '3', /would skip version 2/],
  ])('%s', ([, versions, to, expected]) => {
    expect(shown(remainingHops({ versions, to }, up))).toEqual(
      expected instanceof RegExp ? expect.stringMatching(expected) : expected,
    );
  });

  test('downwards is finished before the way leads up again', () => {
    const record = { version: '2', hop: { direction: 'down', via: '2', to: '1' } };

    expect(shown(remainingHops({ versions: [version(1), version(2)], to: '2' }, record))).toEqual([
      'down 2 to 1',
      'up 2 to 2',
    ]);
  });

  test('keeps its finished tasks done when others are put in around them, and tells which were edited', () => {
    const task = (id, checksum) => ({ id: `pre/${id}`, checksum });
    const done = [task(0, 'a'), task(1, 'b')];

    expect(pendingTasks([task(0, 'new'), task(1, 'a'), task(2, 'b'), task(3, 'a')], done)).toEqual({
      pending: [task(0, 'new'), task(3, 'a')],
      edited: [],
    });
    expect(pendingTasks([task(0, 'a'), task(1, 'edited'), task(2, 'c')], done)).toEqual({
      pending: [task(2, 'c')],
      edited: [task(1, 'b')],
    });
  });
});

test('a cluster below the oldest listed version is told to put its version back', () => {
  expect(shown(remainingHops({ versions: [version(3)], to: '3' }, { version: '1', passed: [] }))).toContain(
    'Put 1 and the versions after it back',
  );
});

test('the past is checked above the baseline and up to the version reached, but for versions that were jumped', () => {
  const passed = [{ version: '2' }, { version: '3', checksum: 'sum-3' }, { version: '5', checksum: 'old' }];
  const versions = [0, 1, 2, 3, 4, 5, 6].map((name) => version(name));

  const changed = changedVersions({ versions }, { baseline: '1', version: '5', passed });

  expect(changed.map(({ via, inserted }) => [via.version, inserted])).toEqual([
    ['4', true],
    ['5', false],
  ]);
});

test.for([
  ['1.10', '1.9', 1],
  ['1.0', 'v1', 0],
  ['1_2', '1.2.1', -1],
  ['20260101120000000001', '20260101120000000002', -1],
  ['alpha', '1', Number.NaN],
])('versions compare part by part: %s against %s', ([a, b, order]) => {
  expect(compareVersions(a, b)).toBe(order);
});
