import fc from 'fast-check';
import { expect, test } from 'vitest';
import { knativeHops } from '../../../lib/protocol/knative-path';
import { KNATIVE_RELEASES } from '../../../lib/systems/knative/releases';

const releases = KNATIVE_RELEASES.filter(({ version }) => version >= '1.17' && version <= '1.22');

function way(to, state, allowDowngrade = false) {
  const hops = knativeHops({ releases, to, allowDowngrade }, { kubernetes: '1.34', ...state });
  return hops.refusal ?? hops.map(({ release }) => release.version);
}

test('from any minor to any other, each hop moves one minor and the last reaches the goal', () => {
  const minor = fc.integer({ min: 17, max: 22 });
  fc.assert(
    fc.property(minor, minor, (from, to) => {
      const each = Array.from(
        { length: Math.abs(to - from) },
        (_, at) => `1.${from + Math.sign(to - from) * (at + 1)}`,
      );

      expect(way(`1.${to}`, { versions: [`1.${from}`] }, true)).toEqual(each);
    }),
    { seed: 4 },
  );
});

test.for([
  ['a cluster with no Knative has no hop', { versions: [] }, []],
  ['the component that is furthest behind sets the start', { versions: ['1.19', '1.18'] }, ['1.19', '1.20']],
  [
    'an open hop is finished although its version is reported',
    { versions: ['1.20'], begun: { direction: 'up', to: '1.20' } },
    ['1.20'],
  ],
])('%s', ([, state, hops]) => {
  expect(way('1.20', state)).toEqual(hops);
});

test.for([
  ['Kubernetes is too old for a later hop', { versions: ['1.17'], kubernetes: '1.31' }, /1.19 needs Kubernetes 1.32/],
  ['Kubernetes is too old for an install', { versions: [], kubernetes: '1.9' }, /1.20 needs Kubernetes 1.32/],
  ["the cluster is below 'from'", { versions: ['1.16'] }, /Set from: '1.16'/],
  ['the cluster is above the goal', { versions: ['1.21'] }, /allowDowngrade: true/],
  [
    'a hop above the goal has begun',
    { versions: ['1.20'], begun: { direction: 'up', to: '1.21' } },
    /hop up to Knative 1.21 has begun/,
  ],
])('no hop starts when %s', ([, state, refusal]) => {
  expect(way('1.20', state)).toMatch(refusal);
});

test('components on either side of the goal are refused', () => {
  expect(way('1.20', { versions: ['1.19', '1.21'] }, true)).toContain("First commit to: '1.21'");
});
