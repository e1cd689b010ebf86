import { expect, test } from 'vitest';
import { settled } from '../../../support/pipeline';
import { callRollouts } from '../../cli/call';

/** `bad` has passed and soaked in staging, and has gone on to as many more environments as are asked for. */
async function withBad(stages: number) {
  const repo = await settled({ web: { version: 'good', hasJob: true } });
  repo.release({ web: { version: 'bad' } });
  for (let stage = 0; stage <= stages; stage++) {
    repo.wait(11);
    if (stage < stages) await repo.advance();
  }
  const rollback = async (environment: string, ...flags: string[]) => {
    const result = await callRollouts(['rollback', 'web', '--environment', environment, ...flags], repo.folder);
    expect(result).toMatchObject({ status: 0 });
    repo.commit();
  };
  const versions = () => [repo.live('eu').web, repo.live('us').web];
  return { repo, rollback, versions };
}

test('a rollback in staging stops a version that has soaked there, though the held chart passes', async () => {
  const { repo, rollback, versions } = await withBad(0);

  await rollback('staging');
  await repo.settle();

  expect(versions()).toEqual(['good', 'good']);
  expect((await repo.advance()).eu.waiting).toMatchObject([{ cause: 'rolled-back' }]);
});

test('a rollback in a follower holds against --force, and stops those after it', async () => {
  const { repo, rollback, versions } = await withBad(1);
  expect(versions()).toEqual(['bad', 'good']);

  await rollback('eu');
  await repo.settle();
  const forced = await repo.advance({ flags: ['force'] });

  expect([forced.eu, forced.us]).toMatchObject([1, 2].map(() => ({ errors: [], waiting: [{ cause: 'rolled-back' }] })));
  expect(versions()).toEqual(['good', 'good']);
});

test('after the hold, only the fix comes: not the bad version, and not one that was built on it', async () => {
  const { repo, rollback, versions } = await withBad(1);
  await rollback('eu');
  repo.release({ web: { version: 'still-bad' } });
  repo.wait(30);
  repo.release({ web: { version: 'fixed' } });
  await rollback('eu', '--end-hold');
  const seen = new Set();

  for (const minutes of [0, 5, 6, 11]) {
    repo.wait(minutes);
    await repo.advance();
    seen.add(String(versions()));
  }

  expect([...seen]).toEqual(['good,good', 'fixed,good', 'fixed,fixed']);
});
