import { isDeepStrictEqual } from 'node:util';
import { Chart } from 'cdk8s';
import { ReleaseJob } from 'cdk8s-rollouts';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { add } from '../../support/objects';
import { applied, commitOf, isLetThrough, jobOf, mark, WAITING } from './states';

interface Node {
  readonly needs: readonly number[];
  readonly hasRunner: boolean;
}

/** The version of each chart's gate and release. */
type Versions = readonly (readonly [gate: number, release: number])[];

function commitAt(graph: readonly Node[], versions: Versions) {
  return commitOf((app) => {
    const charts: Chart[] = [];
    for (const [n, { needs, hasRunner }] of graph.entries()) {
      const chart = new Chart(app, `c${n}`, { namespace: 'shop' });
      add(chart, 'v1/ServiceAccount', `c${n}-v${versions[n][0]}`, { id: 'account' });
      add(chart, 'v1/ConfigMap', `c${n}`, { data: { version: `${versions[n][1]}` } });
      if (hasRunner) new ReleaseJob(chart, 'migrate', { container: { image: 'ghcr.io/acme/migrate:1' } });
      chart.addDependency(...needs.map((need) => charts[need]));
      charts.push(chart);
    }
  });
}

/** Flux and the runners, one move at a time. It fails the test at any apply that comes too early. */
function clusterOf(graph: readonly Node[], history: readonly Versions[]) {
  const commits = history.map((versions) => commitAt(graph, versions));
  const live = {};
  const marks: Record<string, { job?: string; reason: string }> = {};
  let head = 0;

  const revisionOf = (name: string) => live[name]?.status?.lastAppliedRevision;
  const holds = (n: number, half: 0 | 1, revision = head) =>
    history[revisionOf(half ? `c${n}` : `c${n}-gate`)]?.[n][half] === history[revision][n][half];
  const isMarked = (n: number, ...reasons: string[]) =>
    !graph[n].hasRunner ||
    reasons.some((reason) =>
      isDeepStrictEqual(marks[`c${n}-gate`], { job: jobOf(commits[head][`c${n}-gate`]), reason }),
    );
  const upstream = (n: number): number[] => graph[n].needs.flatMap((need) => [need, ...upstream(need)]);
  const conditionsOf = (name: string) => (marks[name] ? [mark(marks[name].job, marks[name].reason)] : []);

  function annotate(name: string) {
    live[name] = { ...commits[head][name], status: live[name]?.status };
  }
  function reconcile(n: number, half: 0 | 1) {
    const name = half ? `c${n}` : `c${n}-gate`;
    const self = live[name];
    if (!self) return;
    if (!isLetThrough(self, live, head)) {
      if (self.status) self.status.conditions[0] = WAITING;
      return;
    }
    const late = upstream(n).filter((one) => !holds(one, 1) || !isMarked(one, 'Succeeded'));
    expect(late, `${name} is applied at commit ${head} before these charts`).toEqual([]);
    if (half) expect(holds(n, 0) && isMarked(n, 'Passed', 'Succeeded'), `${name} passes its gate`).toBe(true);
    self.status = applied(commits[head][name], head, ...conditionsOf(name)).status;
  }
  function run(n: number) {
    const name = `c${n}-gate`;
    const revision = revisionOf(name);
    if (!graph[n].hasRunner || revision === undefined) return;
    const job = jobOf(commits[revision][name]);
    const { reason: last } = marks[name]?.job === job ? marks[name] : { reason: undefined };
    const isOut = last === 'Succeeded' || (last === 'Passed' && holds(n, 1, revision));
    marks[name] = { job, reason: isOut ? 'Succeeded' : last ? 'Passed' : 'Running' };
    live[name].status.conditions.splice(1, 1, ...conditionsOf(name));
  }

  const movesOf = (n: number) => [
    () => annotate(`c${n}-gate`),
    () => annotate(`c${n}`),
    () => reconcile(n, 0),
    () => run(n),
    () => run(n),
    () => reconcile(n, 1),
    () => run(n),
  ];
  return {
    moves: graph.flatMap((_, n) => movesOf(n)),
    push: () => head++,
    /** Lets the first charts do all that they can. */
    settle(count = graph.length) {
      for (let n = 0; n < count; n++) for (const move of movesOf(n)) move();
    },
    isCurrent: () => graph.every((_, n) => holds(n, 0) && holds(n, 1) && isMarked(n, 'Succeeded')),
  };
}

const SIZE = 5;
const each = <T>(make: (n: number) => fc.Arbitrary<T>) => fc.tuple(...Array.from({ length: SIZE }, (_, n) => make(n)));
const graphs = each((n) =>
  fc.record({ needs: fc.subarray([...Array(n).keys()], { maxLength: Math.min(n, 2) }), hasRunner: fc.boolean() }),
);
// Few versions, so that many commits leave a chart alone or revert it.
const versions = each(() => fc.tuple(fc.constantFrom(0, 0, 0, 1), fc.constantFrom(0, 1)));
const turn = fc.record({ settled: fc.nat(SIZE), moves: fc.array(fc.nat(), { minLength: 150, maxLength: 150 }) });

test('no gate or release comes before what it waits for, at any remove, whichever annotations lag', {
  timeout: 300_000,
}, () => {
  const commits = fc.array(fc.tuple(versions, turn), { minLength: 4, maxLength: 4 });
  fc.assert(
    fc.property(graphs, commits, (graph, history) => {
      const cluster = clusterOf(
        graph,
        history.map(([one]) => one),
      );
      for (const [position, [, { settled, moves }]] of history.entries()) {
        if (position > 0) cluster.push();
        for (const move of moves.slice(0, 30 * settled + 30)) cluster.moves[move % cluster.moves.length]();
        cluster.settle(position === 0 ? SIZE : settled);
      }
      cluster.settle();
      expect(cluster.isCurrent(), 'every chart lands in the end').toBe(true);
    }),
    { seed: 20260101, numRuns: 25, endOnFailure: true },
  );
});

const chain = (length: number) => Array.from({ length }, (_, n) => ({ needs: n > 0 ? [n - 1] : [], hasRunner: false }));

test.each([3, 24])(
  'the last of %i charts waits for a revert of the first, which those between never saw change',
  (length) => {
    const graph = chain(length);
    const at = (first: number, last: number): Versions =>
      graph.map((_, n) => [0, n === 0 ? first : n === length - 1 ? last : 0]);
    const cluster = clusterOf(graph, [at(0, 0), at(1, 0), at(0, 1)]);
    cluster.settle();
    cluster.push();
    cluster.settle(1);
    cluster.push();

    const [firstGate, others] = [cluster.moves.slice(0, 3), cluster.moves.slice(7)];
    for (const move of [...firstGate, ...others]) move();

    expect(cluster.isCurrent()).toBe(false);
    cluster.settle();
    expect(cluster.isCurrent()).toBe(true);
  },
);
