import fc from 'fast-check';
import { expect, test } from 'vitest';
import { podPattern } from '../../../lib/kube/pod-names';
import { canaryPods, shareOf, workerPods } from '../../../lib/protocol/routers/pod-arithmetic';

const upTo = (last) => Array.from({ length: last }, (_, position) => position + 1);
const SEEDED = { seed: 5, numRuns: 2000 };

/** Tries every count, in whole numbers: the distance of `pods` is |100 pods - percent total| / total. */
function bruteForce(percent, stable, cap) {
  const gap = (pods) => Math.abs(100 * pods - percent * (pods + stable));
  let best = 1;
  for (let pods = 2; pods <= cap; pods++) if (gap(pods) * (best + stable) < gap(best) * (pods + stable)) best = pods;
  return best;
}

test.for([undefined, 1, 3, 50, 1000])(
  'with a cap of %s, 1 to 200 pods and every percentage get the nearest share',
  (cap) => {
    const wrong = upTo(200).flatMap((stable) =>
      upTo(100)
        .filter((percent) => canaryPods(percent, stable, cap) !== bruteForce(percent, stable, cap ?? stable))
        .map((percent) => ({ stable, percent })),
    );
    expect(wrong).toEqual([]);
  },
);

test('a larger step or more stable pods never mean fewer canary pods', () => {
  const number = (max) => fc.integer({ min: 1, max });
  const property = fc.property(
    number(99),
    number(200),
    fc.option(number(400), { nil: undefined }),
    (percent, stable, cap) => {
      const pods = canaryPods(percent, stable, cap);
      return canaryPods(percent + 1, stable, cap) >= pods && canaryPods(percent, stable + 1, cap) >= pods;
    },
  );
  fc.assert(property, SEEDED);
});

test('a canary has a pod beside none, and 5% of three pods is 25%', () => {
  expect(canaryPods(10, 0)).toBe(1);
  expect(shareOf(canaryPods(5, 3), 3)).toBe(25);
  expect(shareOf(0, 0)).toBe(0);
});

const workerCase = [
  fc.integer({ min: 1, max: 200 }),
  fc.integer({ min: 0, max: 200 }),
  fc.integer({ min: 1, max: 400 }),
];

test("a worker's canary gets all that the step wants and the cap leaves, and takes no stable pod", () => {
  const property = fc.property(...workerCase, (wanted, stable, cap) => {
    const canary = upTo(wanted).filter((pods) => pods + stable <= cap).length;
    expect(workerPods(wanted, stable, false, cap)).toEqual({ canary, stable });
  });
  fc.assert(property, SEEDED);
});

test('a canary that replaces stable pods has at least one, and the two stay within what the worker had and the cap', () => {
  const property = fc.property(...workerCase, (wanted, had, cap) => {
    const { canary, stable } = workerPods(wanted, had, true, cap);
    expect(canary + stable).toBe(Math.max(1, Math.min(had, cap)));
    expect(canary === wanted || (canary >= 1 && canary < wanted && stable === 0)).toBe(true);
    expect(stable).toBeGreaterThanOrEqual(0);
  });
  fc.assert(property, SEEDED);
});

test("a Deployment's pattern matches its own pods at any length of name, and no neighbour's", () => {
  const podOf = (owner) => `${`${owner}-`.slice(0, 58)}x7k2p`;
  for (const name of upTo(63).map((length) => 'w'.repeat(length))) {
    const pattern = new RegExp(`^${podPattern(name)}$`);
    expect(podOf(`${name}-5d4f8b9c67`)).toMatch(pattern);
    if (name.length > 55) continue;
    for (const other of [
      `${name}2-5d4f8b9c67`,
      `${name}-api-5d4f8b9c67`,
      `${name}-task`,
      `${name}-canary-0123456789-5d4f8b9c67`,
    ])
      expect(podOf(other)).not.toMatch(pattern);
  }
  expect('web-db-x7k2p').not.toMatch(new RegExp(`^${podPattern('web')}$`));
  expect('a-b-5d4f8b9c67-x7k2p').not.toMatch(new RegExp(`^${podPattern('a.b')}$`));
});
