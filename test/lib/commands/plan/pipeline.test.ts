import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Chart } from 'cdk8s';
import { CommitStatuses } from 'cdk8s-rollouts';
import { describe, expect, test } from 'vitest';
import { git } from '../../../support/git';
import { PipelineRepository, settled, THREE } from '../../../support/pipeline';
import { callRollouts as call } from '../../cli/call';
import { consequencesOf, declare, kustomization, manifest } from './commits';

const TWO = { staging: undefined, eu: THREE.eu };
const charts = () => ({ db: { version: 'v1', hasJob: true }, web: { version: 'v1' } });
const textOf = async (repo: PipelineRepository, ...args: string[]) =>
  (await call(['plan', '--base', 'HEAD~1', ...args], repo.folder)).stdout;
const reportOf = async (repo: PipelineRepository, ...args: string[]) =>
  JSON.parse(await textOf(repo, '--format', 'json', ...args));
const laterIn = async (repo: PipelineRepository, ...args: string[]) =>
  (await reportOf(repo, ...args)).clusters.find(({ isStaged }) => isStaged);
const environmentsOf = async (repo: PipelineRepository, ...args: string[]) =>
  (await reportOf(repo, ...args)).clusters.map(({ environment }) => environment);
const extra = (chart: Chart) => declare(chart, manifest('v1/ConfigMap', 'extra'));

function point(repo: PipelineRepository, file: string, path: string) {
  mkdirSync(dirname(join(repo.folder, file)), { recursive: true });
  writeFileSync(join(repo.folder, file), JSON.stringify(kustomization('apps', { path })));
}

describe("a follower's plan is against live/", () => {
  test.each(['.', 'dist', 'dist/eu'])(
    'what still waits comes with the chart, and no other chart (%s)',
    async (path) => {
      const repo = await settled(charts(), TWO);
      repo.release({ db: { version: 'v2' }, web: { version: 'v2' } });
      repo.release({ db: { declare: extra } });

      const later = await laterIn(repo, path);

      expect(later.live).toEqual({ folder: 'live/eu', differs: ['db'] });
      expect(consequencesOf({ clusters: [later] })).toContainEqual(
        expect.objectContaining({ kind: 'job', tasks: [{ label: 'migrate', does: 'runs example.com/migrate:v2' }] }),
      );
      const files = later.changes.map(({ file }) => file);
      expect(files).toContain('dist/eu/db/release/configmap.version.yaml');
      expect(files.filter((file) => file.includes('web'))).toEqual([]);
      for (const format of ['text', 'markdown'])
        expect(await textOf(repo, path, '--format', format)).toContain('where db is not as in the base');
    },
  );

  test('the revert of a version that never advanced does nothing there', async () => {
    const repo = await settled(charts(), TWO);
    repo.release({ db: { version: 'v2' } });
    repo.release({ db: { version: 'v1' } });

    expect(await environmentsOf(repo)).toEqual(['dist/staging']);
  });

  test('a deleted chart loses only what has advanced', async () => {
    const repo = await settled(charts(), TWO);
    repo.release({ web: { declare: extra } });
    repo.release({ web: undefined });

    const files = (await laterIn(repo)).changes.map(({ file }) => file);

    expect(files).toContain('live/eu/web/release/configmap.version.yaml');
    expect(files.filter((file) => file.includes('extra'))).toEqual([]);
  });

  test('before the first advance, it is against the output of the base', async () => {
    const repo = new PipelineRepository(charts(), TWO);
    repo.release();
    repo.release({ web: { version: 'v2' } });

    const later = await laterIn(repo);

    expect([later.live, later.skippedLive]).toEqual([undefined, undefined]);
    expect(later.changes).toContainEqual(expect.objectContaining({ action: 'update', type: 'core/ConfigMap' }));
  });

  test('if the output cannot be read in full, the plan says that it is against the base', async () => {
    const repo = await settled(charts(), TWO);
    repo.release({ db: { version: 'v2' } });
    appendFileSync(join(repo.folder, 'dist/eu/web/release/configmap.version.yaml'), 'a: [\n');

    expect(await laterIn(repo)).toMatchObject({ skippedLive: 'live/eu' });
    for (const format of ['text', 'markdown'])
      expect(await textOf(repo, '--format', format)).toContain('compared with the base and not with live/eu');
  });

  test('a damaged live/ is named, and not guessed at', async () => {
    const repo = await settled(charts(), TWO);
    appendFileSync(join(repo.folder, 'live/eu/flux/kustomization.db.yaml'), 'a: [\n');

    expect(await call(['plan', 'dist'], repo.folder)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('live/eu'),
    });
  });
});

test('environments are in the order in which they follow each other', async () => {
  const repo = await settled(charts(), { staging: undefined, us: THREE.eu, eu: { environments: ['us'] } });
  repo.release({ web: { version: 'v2' } });
  expect(await environmentsOf(repo)).toEqual(['dist/staging', 'dist/us', 'dist/eu']);

  await repo.advance({ flags: ['force'] });
  expect(await environmentsOf(repo, 'live')).toEqual(['live/us', 'live/eu']);
});

test('a plan of the output names the command that shows a change in live/', async () => {
  const repo = await settled(charts(), TWO);
  repo.release({ web: { version: 'v2' } });
  await repo.advance({ flags: ['force'] });

  for (const path of ['dist', 'dist/eu']) expect(await textOf(repo, path)).toContain("run 'rollouts plan live'");
});

test.each(['./dist/flux', './dist/eu/flux'])('a flux.yaml with the path %s names no environment "."', async (path) => {
  const repo = new PipelineRepository(charts(), { staging: undefined, eu: undefined });
  point(repo, 'flux.yaml', path);
  repo.release();
  repo.release({ web: { version: 'v2' } });

  expect((await environmentsOf(repo)).sort()).toEqual(['dist/eu', 'dist/staging']);
});

test('a removed Job is said to run no longer, but not where its chart is deleted', async () => {
  const repo = await settled({ db: { version: 'v1', hasJob: true }, api: { version: 'v1', hasJob: true } }, TWO);
  repo.release({ db: { hasJob: false }, api: undefined });

  const said = consequencesOf(await reportOf(repo)).filter(({ text }) => text.startsWith('no longer'));

  expect(said.map(({ text }) => text)).toEqual(Array(2).fill('no longer runs the Job migrate'));
});

describe('a running environment that begins to follow', () => {
  const statuses = (chart: Chart) =>
    new CommitStatuses(chart.node.root, 'statuses', {
      type: 'github',
      address: 'https://example.com/a/b',
      secret: 'git',
      root: { name: 'apps' },
    });

  async function adopted() {
    const repo = new PipelineRepository(charts(), { staging: undefined, eu: undefined });
    point(repo, 'clusters/eu/apps.yaml', './dist/eu/flux');
    point(repo, 'clusters/staging/apps.yaml', './dist/staging/flux');
    repo.release({ web: { declare: statuses } });
    repo.environments = TWO;
    repo.synth();
    await repo.advance({ commit: false });
    point(repo, 'clusters/eu/apps.yaml', './live/eu/flux');
    return repo;
  }
  const checked = async (repo: PipelineRepository) =>
    JSON.parse((await call(['check', '--base', 'HEAD~1', '--format', 'json'], repo.folder)).stdout).findings;

  test('keeps its Alerts, and the first of the two commits is only told of the second', async () => {
    const repo = await adopted();
    git(repo.folder, 'checkout', '--', 'dist');
    git(repo.folder, 'clean', '-fdq', 'dist');
    repo.commit();

    const report = await reportOf(repo);

    expect(Object.keys(repo.tree('live/eu'))).toContain('flux/alert.eu-statuses.yaml');
    expect([...new Set(consequencesOf(report).map(({ kind }) => kind))]).toEqual(['updates']);
    expect(report.findings).toEqual([]);
    expect(await checked(repo)).toMatchObject([
      { rule: 'flux/wrong-entry-point', severity: 'warning', fix: expect.stringContaining("commit 'follows'") },
    ]);
  });

  test('must not stay at live/ when it stops following', async () => {
    const repo = await settled(charts(), TWO);
    point(repo, 'clusters/eu/apps.yaml', './live/eu/flux');
    repo.environments = { staging: undefined, eu: undefined };
    repo.release();

    expect(await checked(repo)).toContainEqual(
      expect.objectContaining({ rule: 'flux/wrong-entry-point', severity: 'error' }),
    );
  });

  test('is warned if it makes one commit of the two', async () => {
    const repo = await adopted();
    repo.commit();

    for (const findings of [(await reportOf(repo)).findings, await checked(repo)])
      expect(findings).toMatchObject([{ rule: 'history/path-changed-with-files' }]);
  });

  test('advance names the Alerts that it adds or deletes, also beside a chart', async () => {
    const repo = await settled(charts(), TWO);
    repo.release({ web: { declare: statuses } });
    expect((await repo.advance()).eu.notes).toEqual([expect.stringContaining('added Alert flux-system/eu-statuses')]);

    repo.release({ web: { declare: undefined, version: 'v2' } });
    const { moved, notes } = (await repo.advance({ flags: ['force'] })).eu;
    expect([moved.length, notes]).toEqual([1, [expect.stringContaining('deleted Alert flux-system/eu-statuses')]]);
  });
});
