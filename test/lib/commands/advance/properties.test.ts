import { Duration } from 'cdk8s';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MINUTE, settled } from '../../../support/pipeline';

const SOAK = 5;
const soak = Duration.minutes(SOAK);
const STAGES = { staging: undefined, eu: { environments: ['staging'], soak }, us: { environments: ['eu'], soak } };
const UPSTREAM = { eu: ['staging'], us: ['eu', 'staging'] };

const step = fc.record({
  chart: fc.constantFrom('db', 'web', 'mail'),
  action: fc.constantFrom('change', 'change', 'change', 'revert', 'delete', 'nothing'),
  failsIn: fc.constantFrom(undefined, undefined, undefined, 'staging', 'eu'),
  minutes: fc.constantFrom(0, 2, 6, 6, 12),
});

// The test keeps a log of its own of what each cluster ran and when, and asks nothing of the code that it tests.
test('no cluster gets bytes whose counterpart did not pass and soak upstream, and advancing twice changes nothing', {
  timeout: 300_000,
}, async () => {
  let moves = 0;
  await fc.assert(
    fc.asyncProperty(fc.array(step, { minLength: 5, maxLength: 7 }), async (steps) => {
      const charts = { db: { version: 'v0' }, web: { version: 'v0', dependsOn: ['db'] }, mail: { version: 'v0' } };
      const repo = await settled(charts, STAGES);
      const reviewed = new Set<string>();
      const review = () => {
        for (const [path, text] of Object.entries(repo.tree('dist'))) reviewed.add(path + text);
      };
      const firstRun = new Map<string, number>();
      const runs = (environment: string, chart: string, version?: string) => {
        const key = `${environment}/${chart}/${version}`;
        if (!firstRun.has(key)) firstRun.set(key, repo.now);
      };
      for (const name of Object.keys(STAGES)) for (const chart in charts) firstRun.set(`${name}/${chart}/v0`, 0);
      review();

      for (const [number, { chart, action, failsIn, minutes }] of steps.entries()) {
        const version = { change: `v${number + 1}`, revert: 'v0' }[action];
        if (action === 'change' && failsIn) repo.failing.add(`${failsIn}/${chart}/${version}`);
        repo.release(action === 'nothing' ? {} : { [chart]: version ? { version } : undefined });
        review();
        runs('staging', chart, repo.charts[chart]?.version);
        repo.wait(minutes);

        const before = { eu: repo.live('eu'), us: repo.live('us') };
        await repo.advance();

        for (const [name, upstream] of Object.entries(UPSTREAM)) {
          const live = repo.live(name);
          for (const one of ['db', 'web', 'mail'].filter((key) => live[key] !== before[name][key])) {
            moves++;
            for (const key of upstream.map((above) => `${above}/${one}/${live[one]}`)) {
              expect(repo.failing).not.toContain(key);
              expect(repo.now - firstRun.get(key), key).toBeGreaterThanOrEqual((SOAK + 1) * MINUTE);
            }
            runs(name, one, live[one]);
          }
          const objects = Object.entries(repo.tree(`live/${name}`)).filter(([path]) => path.endsWith('.version.yaml'));
          expect(objects.filter(([path, text]) => !reviewed.has(`${name}/${path}${text}`))).toEqual([]);
        }
        const files = repo.tree('live');
        await repo.advance();
        expect(repo.tree('live')).toEqual(files);
      }
    }),
    { seed: 18, numRuns: Number(process.env.ROLLOUTS_RUNS ?? 4), endOnFailure: true },
  );
  expect(moves).toBeGreaterThan(10);
});
