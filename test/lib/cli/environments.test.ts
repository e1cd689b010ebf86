import { join } from 'node:path';
import { Chart } from 'cdk8s';
import { GitOpsApp, KnativeService, ReleaseJob } from 'cdk8s-rollouts';
import { describe, expect, test, vi } from 'vitest';
import { listChanges } from '../../../lib/cli/changes';
import { removeLeftovers } from '../../../lib/commands/synth/leftovers';
import { editLock, readLocks } from '../../../lib/lock';
import { HEADER } from '../../../lib/protocol/output-layout';
import { errorsOf, tempFolder } from '../../support/app';
import { synthIn } from '../../support/checkout';
import { writeFiles } from '../commands/plan/repository';
import { appProject } from './app';

vi.setConfig({ testTimeout: 300_000 });

const [WEB, API] = ['ghcr.io/acme/web', 'ghcr.io/acme/api'];

const program = (images: Record<string, string>, more = '') => `
  for (const [environment, image] of Object.entries(${JSON.stringify(images)})) {
    const app = new GitOpsApp({ environment });
    const chart = new Chart(app, 'shop', { namespace: 'shop' });
    const web = new KnativeService(chart, 'web', { container: { image } });
    ${more};
    app.synth();
  }`;

test('a tag in one environment and none in another fails --verify, unless it is waived', async () => {
  const images = { staging: `${WEB}:1`, eu: WEB, us: WEB };
  const { call, rewrite } = appProject(program(images));

  const { status, stderr } = await call('synth');
  expect(status).toBe(0);
  expect(stderr.match(/^warning: .*/gm)).toEqual([
    expect.stringMatching(/^warning: eu: shop\/web, .*\[images\/untagged\]$/),
    'warning: us: also has 1 finding of eu, above [images/untagged]',
    expect.stringContaining(`warning: ${WEB} has a tag in staging and none in eu, us`),
  ]);
  const verified = await call('synth', '--verify', '--format=json');
  expect([verified.status, JSON.parse(verified.stdout)]).toEqual([
    1,
    { ok: false, files: [], missingTags: [{ repository: WEB, untaggedIn: ['eu', 'us'], taggedIn: ['staging'] }] },
  ]);

  rewrite(program(images, "require('cdk8s-rollouts').waive(web, 'images/untagged', 'It follows latest.')"));
  expect(await call('synth')).toMatchObject({ status: 0, stderr: '' });
});

test('an error names its environment', () => {
  const app = new GitOpsApp({ environment: 'eu' });
  new KnativeService(new Chart(app, 'shop', { namespace: 'shop' }), 'web', { container: { image: 'not an image' } });

  expect(errorsOf(app)).toMatchObject([{ environment: 'eu', path: 'shop/web' }]);
});

test('synth warns of a whole tree that it deletes, and a command that edits the lock refuses to', async () => {
  const { call, rewrite, written, folder } = appProject(program({ staging: WEB, eu: WEB }));
  for (const name of ['staging', 'eu']) editLock(folder, name, [{ type: 'set-image', repository: WEB, tag: '1' }]);
  await call('synth');
  const before = written();

  rewrite(program({ staging: WEB }));
  const warning = expect.stringContaining("the whole output of the environment 'eu' (dist/eu)");
  expect(await call('set-image', 'web:2', '--environment=staging')).toMatchObject({ status: 2, stderr: warning });
  expect(written()).toEqual(before);

  // The lock has an entry that `cdk8s synth` would leave, so --verify does not ask for its removal.
  editLock(folder, 'staging', [{ type: 'set-image', repository: API, tag: '1' }]);
  expect((await call('synth', '--verify')).stdout).not.toContain('rollouts.lock.yaml');
  expect(await call('synth')).toMatchObject({ stderr: warning, stdout: expect.stringContaining(`images: ${API}\n`) });
  expect(written().lock).toBe(before.lock);
});

test('a long list of files shows every deletion', () => {
  const many = (change, folder, length) => Array.from({ length }, (_, i) => ({ change, path: `${folder}/${i}.yaml` }));

  expect(listChanges([...many('changed', 'a', 30), ...many('removed', 'b', 1)])).toMatch(
    /and 10 more added or changed\n {2}removed {2}b\/0\.yaml\n$/,
  );
  expect(listChanges([...many('removed', 'b', 25), ...many('removed', 'c', 1)])).toBe(
    '  removed  25 files in b/\n  removed  c/0.yaml\n',
  );
});

describe('entries of deleted services', () => {
  const job = (name, image) => (chart) => new ReleaseJob(chart, name, { container: { image: `${image}:1` } });
  const filesWith = (define) => [...synthIn(tempFolder(), define)];
  const tree = (environment, files = [], lockedImages = []) => ({ environment, files, lockedImages });

  /** What stays in staging's lock, which has two images and two Jobs, and is followed by eu. */
  function kept(trees, live = []) {
    const folder = tempFolder();
    editLock(folder, 'staging', [
      ...[WEB, API].map((repository) => ({ type: 'set-image', repository, tag: '1' })),
      ...['shop/migrate', 'shop/seed'].map((name) => ({ type: 'retry', name })),
      { type: 'promote', name: 'docs/rollout', candidate: 'ab' },
    ]);
    editLock(folder, 'eu', [{ type: 'follow', environments: ['staging'] }]);
    editLock(folder, 'eu', [{ type: 'retry', name: 'shop/seed' }]);
    writeFiles(join(folder, 'live/eu'), Object.fromEntries(live));
    removeLeftovers(folder, trees, join(folder, 'live'));
    return [...readLocks(folder)].flatMap(([name, { images, retries, promotions }]) =>
      [images, retries, promotions].flatMap((section) => [...section.keys()].map((key) => `${name} ${key}`)),
    );
  }

  test('leave the lock, and those in use stay', () => {
    expect(kept([tree('staging', filesWith(job('migrate', 'other')), [WEB]), tree('eu')])).toEqual([
      `staging ${WEB}`,
      'staging shop/migrate',
    ]);
  });

  test('stay for a follower that uses the image, or that was not synthesized', () => {
    expect(kept([tree('staging'), tree('eu', [], [API])])).toEqual([`staging ${API}`]);
    expect(kept([tree('staging')])).toEqual([`staging ${WEB}`, `staging ${API}`, 'eu shop/seed']);
  });

  test('stay while a chart in live/ has them, under any registry', () => {
    const live = filesWith(job('seed', 'eu.example.com/acme/api'));

    expect(kept([tree('staging'), tree('eu')], live)).toEqual([`staging ${API}`, 'eu shop/seed']);
  });

  test('stay for a held chart', () => {
    const gate = `${HEADER}metadata: { annotations: { cdk8s-rollouts/rollback: x } }\nspec: { path: ./dist/shop/gate }`;
    const files = [...filesWith(job('other', API)), ['flux/kustomization.shop-gate.yaml', gate]];

    expect(kept([tree('staging', files), tree('eu')])).toEqual([
      `staging ${API}`,
      'staging shop/migrate',
      'staging shop/seed',
    ]);
  });
});
