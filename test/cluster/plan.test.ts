import { cpSync } from 'node:fs';
import type { Chart } from 'cdk8s';
import { ReleaseJob, Task, Upgrade } from 'cdk8s-rollouts';
import { expect, onTestFinished, test } from 'vitest';
import type { Report } from '../../lib/commands/plan/report';
import { consequencesOf } from '../lib/commands/plan/commits';
import { ACCEPTED, REFUSED } from '../lib/rules/history-updates';
import { tempFolder } from '../support/app';
import { rollouts } from '../support/cli';
import { ApiError, type Delivery, freshNamespace, kube, uniqueName } from './harness';
import { historyFromNow, useStandIns } from './scenarios/environment';
import { install } from './scenarios/rollouts';
import { deployment, KINDS } from './scenarios/workloads';

const start = useStandIns();
const LONG = { timeout: 600_000 };

/** Makes a commit, and gives what the command plans for it against the one before. */
async function planned({ folder }: Delivery, commit: () => Promise<unknown>) {
  const base = tempFolder();
  cpSync(folder, base, { recursive: true });
  await commit();
  const { status, stdout, stderr } = rollouts(['plan', 'dist', '--base', base, '--format', 'json'], { cwd: folder });
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  const report: Report = JSON.parse(stdout);
  expect(report.findings).toEqual([]);
  return consequencesOf(report);
}

test.each(KINDS)('a $name takes the steps that the plan printed', LONG, async (kind) => {
  const environment = await start();
  const web = await install(environment, kind);
  const [loads, history] = [web.loadsFromNow(), await historyFromNow(environment)];

  const consequences = await planned(environment.delivery, () => web.commit({ tag: '2' }));
  await environment.delivery.released();
  await web.settledOn('2');

  expect(consequences.map(({ kind }) => kind)).toEqual(['canary', 'promotes']);
  const { steps = [], promotionMs = 0 } = consequences[0].timeline ?? {};
  const foretold = steps.map(({ share, canaryPods, stablePods }) => ({
    1: stablePods?.min ?? 100 - share.min,
    2: canaryPods?.min ?? share.min,
  }));
  expect(loads().slice(1, steps.length + 1)).toEqual(foretold);

  const told = (await history(/step \d/)).map((event) => /: ([\d.]+)%/.exec(event)?.[1]);
  expect(told).toEqual(steps.map(({ share }) => (kind.name === 'WorkerRollout' ? undefined : `${share.min}`)));
  const { history: entries } = await environment.delivery.ledger();
  const [first, last] = [/step 1 of/, /passed every step/].map((words) =>
    entries.find(({ event }) => words.test(event)),
  );
  expect(Date.parse(`${last?.at}`) - Date.parse(`${first?.at}`)).toBeGreaterThanOrEqual(promotionMs);
});

test('release Jobs and an upgrade run in the order that the plan printed, up and down', LONG, async () => {
  const environment = await start();
  const { delivery } = environment;
  const run = (word: string) => Task.job({ image: 'db:1', command: [word] });
  const define = (tag: string, to: string) => (chart: Chart) => {
    const target = deployment(chart, { tag }, 1);
    new ReleaseJob(chart, 'announce', { container: { image: `chat:${tag}` }, when: 'after' });
    new ReleaseJob(chart, 'backup', { container: { image: `db:${tag}` } });
    new ReleaseJob(chart, 'unchanged', { container: { image: 'db:1' } });
    const versions = [
      { version: '1' },
      { version: '2', post: Task.waitFor(target), upgrade: run('two'), down: { upgrade: run('undo') } },
      { version: '3', pre: run('three'), down: {} },
    ];
    new Upgrade(chart, 'schema', { to, onInstall: 'run', versions });
  };
  await delivery.commit(define('1', '1'));
  await delivery.released();

  const walk = async (tag: string, to: string) => {
    const history = await historyFromNow(environment);
    const consequences = await planned(delivery, () => delivery.commit(define(tag, to)));
    await delivery.released();
    const labels = consequences.flatMap(({ tasks = [] }) => tasks.map(({ label }) => label));
    const ended = / succeeded\.$|: \S+ \S+ meets the condition\.$/;
    expect((await history(ended)).map((event) => event.replace(ended, ''))).toEqual(labels);
    return { labels, kinds: consequences.map(({ kind }) => kind) };
  };
  expect(await walk('2', '3')).toEqual({
    labels: ['backup', 'schema: version 2, upgrade', 'schema: version 2, post', 'schema: version 3, pre', 'announce'],
    kinds: ['job', 'upgrade', 'restarts', 'job'],
  });
  expect(await walk('2', '1')).toEqual({ labels: ['schema: down from 2, upgrade'], kinds: ['upgrade'] });
});

test('the API server refuses the updates that the rules call immutable, and accepts their near misses', async () => {
  const namespace = await freshNamespace();
  const outcomes = async (cases: typeof REFUSED) => {
    const tried = Object.entries(cases).map(async ([title, pair]) => {
      const metadata = { name: uniqueName('case'), namespace: pair[0].metadata.namespace && namespace };
      const [before, after] = pair.map((object) => ({ ...object, metadata }));
      await kube.apply(before, { fieldManager: 'kustomize-controller' });
      onTestFinished(() => kube.delete(before));
      const refusal = (error: unknown) => (error instanceof ApiError ? error.code : error);
      return [
        title,
        await kube.apply(after, { fieldManager: 'kustomize-controller', dryRun: true }).then(() => 200, refusal),
      ];
    });
    return Object.fromEntries(await Promise.all(tried));
  };
  const all = (cases: object, code: number) => Object.fromEntries(Object.keys(cases).map((title) => [title, code]));

  expect(await outcomes(REFUSED)).toEqual(all(REFUSED, 422));
  expect(await outcomes(ACCEPTED)).toEqual(all(ACCEPTED, 200));
});
