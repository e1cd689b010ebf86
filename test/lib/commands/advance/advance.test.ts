import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ApiObject, Duration } from 'cdk8s';
import { ImageAutomation } from 'cdk8s-rollouts';
import { describe, expect, test } from 'vitest';
import { asMarkdown, asText } from '../../../../lib/commands/advance/format';
import { git } from '../../../support/git';
import { PipelineRepository, settled, THREE } from '../../../support/pipeline';

const TWO = { staging: undefined, eu: THREE.eu };
const v = (version: string) => ({ version });
const reasons = ({ waiting }) => waiting.map(({ chart, reason }) => `${chart}: ${reason}`);
const applied = (files: Record<string, string>) =>
  Object.fromEntries(Object.entries(files).filter(([path]) => !/^flux\/(records\/|pipeline)/.test(path)));

function deployment(chart, image: string, labels = { app: 'web' }) {
  const template = { metadata: { labels }, spec: { containers: [{ name: 'web', image }] } };
  const spec = { selector: { matchLabels: labels }, template };
  new ApiObject(chart, 'web', { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'web' }, spec });
}

describe('stages', () => {
  test('a change goes through each environment in order, after its soak, with the reviewed bytes', async () => {
    const repo = await settled({ db: { version: 'v1', hasJob: true }, web: { version: 'v1', dependsOn: ['db'] } });
    const commit = repo.release({ web: v('v2') }, 'Ship web');

    expect(reasons((await repo.advance()).eu)).toEqual(['web: It is in progress in staging: It runs.']);
    repo.wait(10);
    expect(reasons((await repo.advance()).eu)).toEqual(['web: It has been healthy in staging for 9m of 10m.']);
    repo.wait(1);
    const results = await repo.advance();

    expect(asText(Object.values(results)).split('\n')).toEqual([
      'Advance web in eu',
      '',
      'eu',
      `  moved    web  from ${commit.slice(0, 7)} (Ship web)`,
      '                Passed in staging, and was healthy for 10m: It is healthy.',
      '',
      'us',
      `  waits    web  ${commit.slice(0, 7)}: It has not reached eu yet.`,
      '',
    ]);
    expect([repo.live('eu').web, repo.live('us').web]).toEqual(['v2', 'v1']);
    expect(repo.tree('live/eu')['flux/records/web.yaml']).toContain(commit);
    repo.wait(11);
    await repo.advance();
    for (const name of ['eu', 'us'])
      expect(applied(repo.tree(`live/${name}`))).toEqual(applied(repo.tree(`dist/${name}`)));
  });

  test('one failed cluster of a wave stops all that follow it, and no other chart', async () => {
    const wave = { ...TWO, asia: THREE.eu, us: { environments: ['eu', 'asia'] } };
    const repo = await settled({ api: v('v1'), web: v('v1') }, wave);
    repo.failing.add('asia/web/v2');
    repo.release({ api: v('v2'), web: v('v2') });

    await repo.settle();

    expect(repo.live('us')).toEqual({ api: 'v2', web: 'v1' });
    expect(reasons((await repo.advance()).us)).toEqual(['web: It failed in asia: It crashed.']);
  });

  test('a change that the environment in between does not have still has to pass in the first', async () => {
    const repo = await settled({ web: v('v1') });
    repo.failing.add('staging/web/v2');
    repo.release({ web: { version: 'v2', versions: { eu: 'v1' } } });

    await repo.settle();

    expect(repo.live('us')).toEqual({ web: 'v1' });
    repo.failing.clear();
    await repo.advance();
    expect(repo.live('us')).toEqual({ web: 'v2' });
  });

  test('no answer is no pass, and is an error', async () => {
    const repo = await settled({ web: v('v1') }, TWO);
    repo.release({ web: v('v2') });
    repo.wait(60);
    repo.silent.add('staging');

    const { eu } = await repo.advance();

    expect(repo.live('eu')).toEqual({ web: 'v1' });
    expect(eu.errors).toEqual(['It is not known to have passed in staging: No answer.']);
  });

  test('the newest version that has soaked moves, while a later one fails', async () => {
    const repo = await settled({ web: v('v1') }, TWO);
    repo.release({ web: v('v2') });
    repo.wait(11);
    repo.failing.add('staging/web/v3');
    repo.release({ web: v('v3') });
    repo.wait(30);

    await repo.advance();

    expect(repo.live('eu')).toEqual({ web: 'v2' });
  });

  test('a version that was fixed during its soak never moves', async () => {
    const repo = await settled({ web: v('v1') }, TWO);
    repo.release({ web: v('bad') });
    repo.wait(9);
    repo.release({ web: v('fixed') });
    const seen = new Set();

    for (let round = 0; round < 7; round++) {
      repo.wait(2);
      await repo.advance();
      seen.add(repo.live('eu').web);
    }

    expect([...seen]).toEqual(['v1', 'fixed']);
  });

  test('a chart that changes more often than its soak still advances, two soaks behind', async () => {
    const repo = await settled({ web: v('v0') }, TWO);
    for (let number = 1; number <= 8; number++) {
      repo.release({ web: v(`v${number}`) });
      repo.wait(4);
    }

    const { eu } = await repo.advance();

    expect(repo.live('eu')).toEqual({ web: 'v3' });
    expect(eu.moved[0].evidence[0]).toContain('with the versions after it was healthy for 23m');
  });
});

describe('holding back', () => {
  test('a freeze holds even a forced move, and takes effect with no advance of its own', async () => {
    const repo = await settled({ web: v('v1') }, TWO);
    const freezes = [{ from: '2026-06-01', to: '2026-06-02', reason: 'Sale' }];
    repo.environments = { ...TWO, eu: { ...TWO.eu, freezes } };
    repo.release({ web: v('v2') });
    repo.wait(60);

    expect((await repo.advance({ flags: ['force'] })).eu.waiting).toMatchObject([
      { cause: 'schedule', reason: expect.stringContaining('Sale') },
    ]);
    expect(repo.live('eu')).toEqual({ web: 'v1' });
    await repo.advance({ flags: ['ignore-windows'] });
    expect(repo.tree('live/eu')['flux/records/web.yaml']).toContain('flags:\n    - ignore-windows');
  });

  test('an approval moves what has soaked, and nothing newer', async () => {
    const repo = await settled({ web: v('v1') }, TWO);
    repo.environments = { ...TWO, eu: { ...TWO.eu, approval: true } };
    repo.release({ web: v('v2') });
    repo.wait(11);
    repo.release({ web: v('v3') });

    expect((await repo.advance()).eu.waiting.map(({ cause }) => cause)).toEqual(['not-passed', 'approval']);
    expect(repo.live('eu')).toEqual({ web: 'v1' });
    await repo.advance({ flags: ['approve'] });
    expect(repo.live('eu')).toEqual({ web: 'v2' });
  });

  test('--force moves the named chart with no evidence, and the record says so', async () => {
    const repo = await settled({ api: v('v1'), web: v('v1') }, TWO);
    repo.release({ api: v('v2'), web: v('v2') });

    await repo.advance({ charts: ['web'], flags: ['force'] });

    expect(repo.live('eu')).toEqual({ api: 'v1', web: 'v2' });
    expect(repo.tree('live/eu')['flux/records/web.yaml']).toContain('flags:\n    - force');
  });

  test('a chart that no earlier environment has needs an approval', async () => {
    const repo = await settled({ web: v('v1'), backup: { version: 'v1', only: ['eu'] } }, TWO);

    expect(repo.live('eu')).toEqual({ web: 'v1' });
    await repo.advance({ flags: ['approve'] });
    expect(repo.live('eu')).toEqual({ backup: 'v1', web: 'v1' });
  });

  test("a move that fails 'check' against what is live waits, and the others move", async () => {
    const withLabels = (app: string) => (chart) => deployment(chart, 'example.com/web:1', { app });
    const repo = await settled({ api: v('v1'), web: { version: 'v1', declare: withLabels('old') } }, TWO);
    repo.release({ api: v('v2'), web: { version: 'v2', declare: withLabels('new') } });
    repo.wait(11);

    const { eu } = await repo.advance();

    expect(repo.live('eu')).toEqual({ api: 'v2', web: 'v1' });
    expect(eu.errors).toEqual([
      expect.stringMatching(/^web: .*live\/eu\/web\/release\/deployment.web.yaml \[history\/immutable/),
    ]);
  });

  test("a commit by Flux's image automation moves nothing until it is synthesized", async () => {
    const declare = (chart) => {
      deployment(chart, 'example.com/web');
      new ImageAutomation(chart, 'image', {
        repository: 'example.com/web',
        initialTag: '1.0.0',
        policy: { semver: '*' },
      });
    };
    const repo = await settled({ web: { version: 'v1', declare } }, TWO);
    const update = (tag: string) => {
      for (const path of ['rollouts.lock.yaml', 'dist/staging/web/release/deployment.web.yaml']) {
        const file = join(repo.folder, path);
        writeFileSync(file, readFileSync(file, 'utf8').replace(/web:\d\.0\.0/, `web:${tag}`));
      }
      repo.commit('Update images');
    };
    update('2.0.0');
    repo.release();
    update('3.0.0');
    repo.wait(30);

    // 2.0.0 was overtaken at once. It is still in the follower's output, beside the 3.0.0 that has passed.
    expect(reasons((await repo.advance()).eu)).toEqual([expect.stringContaining("Run 'rollouts synth'")]);
    repo.release();
    expect((await repo.advance()).eu.moved[0].images).toEqual(['example.com/web 1.0.0 → 3.0.0']);
  });
});

describe('charts that belong together', () => {
  test('a chart waits for the version of its dependency that it was released with', async () => {
    const repo = await settled({ db: v('v1'), web: { version: 'v1', dependsOn: ['db'] } }, TWO);
    repo.failing.add('staging/db/v2');
    repo.release({ db: v('v2'), web: v('v2') });
    repo.wait(11);

    expect(reasons((await repo.advance()).eu)).toContain('web: It depends on db, which has to move first or with it.');
    repo.release({ db: v('v3') });
    repo.wait(11);
    await repo.advance();
    expect(repo.live('eu')).toEqual({ db: 'v3', web: 'v2' });
  });

  test('a later failure of a dependency does not hold a chart that was released before it', async () => {
    const repo = await settled({ db: v('v1'), web: { version: 'v1', dependsOn: ['db'] } }, TWO);
    repo.failing.add('staging/db/v2');
    repo.release({ web: v('v2') });
    repo.release({ db: v('v2') });
    repo.wait(11);

    await repo.advance();

    expect(repo.live('eu')).toEqual({ db: 'v1', web: 'v2' });
  });

  test('a new dependency moves, though no object changes', async () => {
    const repo = await settled({ db: v('v1'), web: v('v1') }, TWO);
    repo.release({ web: { dependsOn: ['db'] } });

    await repo.advance();

    expect(applied(repo.tree('live/eu'))).toEqual(applied(repo.tree('dist/eu')));
  });

  test('a chart is deleted after its soak, and only when nothing depends on it', async () => {
    const repo = await settled({ db: v('v1'), web: { version: 'v1', dependsOn: ['db'] } }, TWO);
    repo.failing.add('staging/web/v2');
    repo.release({ db: undefined, web: v('v2') });
    repo.wait(5);
    expect(reasons((await repo.advance()).eu)).toContain('db: It has been healthy in staging for 4m of 10m.');
    repo.wait(6);

    expect(reasons((await repo.advance()).eu)).toContain('db: web still depends on it.');
    repo.failing.clear();
    await repo.advance();
    expect(applied(repo.tree('live/eu'))).toEqual(applied(repo.tree('dist/eu')));
  });

  test('an object that passes to another chart is neither pruned first nor owned twice', async () => {
    const declare = (chart) =>
      new ApiObject(chart, 'shared', {
        apiVersion: 'v1',
        kind: 'ConfigMap',
        metadata: { name: 'shared', namespace: 'default' },
      });
    const repo = await settled({ a: { version: 'v1', declare }, b: v('v1') }, TWO);
    repo.release({ a: { version: 'v2', declare: undefined }, b: { version: 'v2', declare } });
    repo.wait(11);

    for (const [failing, reason] of [
      ['b', /^a: It gives ConfigMap.*shared.* to b, so both move together/],
      ['a', /^b: It takes ConfigMap.*shared.* from a, so both move together/],
    ]) {
      repo.failing.clear();
      repo.failing.add(`staging/${failing}/v2`);
      expect(reasons((await repo.advance()).eu)).toContainEqual(expect.stringMatching(reason));
      expect(repo.live('eu')).toEqual({ a: 'v1', b: 'v1' });
    }
  });
});

describe('starting to follow', () => {
  const charts = () => ({ db: { version: 'v1', hasJob: true }, web: { version: 'v1', dependsOn: ['db'] } });

  test.each([false, true])(
    'live/ starts with what ran, but for the paths (output committed: %s)',
    async (isCommitted) => {
      const repo = new PipelineRepository(charts(), { staging: undefined, eu: undefined });
      repo.release();
      const before = repo.tree('dist/eu');
      const staging = repo.tree('dist/staging');
      repo.environments = TWO;
      repo.synth();
      expect(repo.tree('dist/staging')).toEqual(staging);
      repo.charts.web.version = 'v2';
      repo.synth();
      if (isCommitted) repo.commit();

      const { eu } = await repo.advance();

      const moved = Object.entries(before).map(([path, text]) => [
        path,
        text.replace('path: ./dist/', 'path: ./live/'),
      ]);
      expect(applied(repo.tree('live/eu'))).toEqual(Object.fromEntries(moved));
      expect(eu.notes[0]).toContain("Change the path of the cluster's Kustomization to ./live/eu/flux.");
      repo.wait(11);
      expect((await repo.advance()).eu.moved).toMatchObject([{ chart: 'web', change: 'changed' }]);
    },
  );

  test('a live/ that was deleted is not started anew from an old commit', async () => {
    const repo = await settled(charts(), TWO);
    rmSync(join(repo.folder, 'live'), { recursive: true });
    repo.commit();

    await expect(repo.advance()).rejects.toMatchObject({
      fix: expect.stringMatching(/^Restore it: git checkout \w{7} -- live\/eu$/),
    });
  });
});

describe('the repository', () => {
  test('a history that was squashed takes nothing back', async () => {
    const repo = await settled({ web: v('v1') }, TWO);
    const first = git(repo.folder, 'rev-parse', 'HEAD');
    repo.release({ web: v('v2') });
    await repo.settle();
    git(repo.folder, 'reset', '--soft', first);
    repo.commit();

    expect((await repo.advance()).eu).toMatchObject({ moved: [], waiting: [] });
  });

  test('a checkout with CRLF is up to date, and a file of the user stays', async () => {
    const repo = await settled({ web: v('v1') }, TWO);
    for (const folder of ['live/eu', 'dist/eu']) {
      for (const [path, text] of Object.entries(repo.tree(folder)))
        writeFileSync(join(repo.folder, folder, path), text.replaceAll('\n', '\r\n'));
    }
    writeFileSync(join(repo.folder, 'live/eu/README.md'), 'Ours');
    expect((await repo.advance()).eu).toMatchObject({ moved: [], waiting: [], notes: [] });

    repo.release({ web: v('v2') });
    await repo.settle();

    expect([repo.live('eu').web, repo.tree('live/eu')['README.md']]).toEqual(['v2', 'Ours']);
  });

  test('a freeze is read from a file to which a linter has added a document marker', async () => {
    const repo = await settled({ web: v('v1') }, TWO);
    repo.environments = { ...TWO, eu: { ...TWO.eu, freezes: [{ from: '2026-06-01', to: '2026-06-01' }] } };
    repo.release({ web: v('v2') });
    const file = join(repo.folder, 'dist/eu/flux/pipeline.yaml');
    writeFileSync(file, `---\n${readFileSync(file, 'utf8')}`);
    repo.wait(11);

    expect((await repo.advance()).eu.waiting).toMatchObject([{ cause: 'schedule' }]);
  });

  test('an environment that does not exist, and a cycle, are named', async () => {
    const repo = new PipelineRepository({ web: v('v1') }, { staging: undefined, eu: { environments: ['stagin'] } });
    repo.release();
    await expect(repo.advance()).rejects.toMatchObject({ fix: "Did you mean 'staging'?" });

    repo.environments = { staging: { environments: ['eu'], soak: Duration.seconds(0) }, eu: TWO.eu };
    repo.release();
    await expect(repo.advance()).rejects.toThrow('in a cycle: eu follows staging follows eu.');
  });

  test("a commit's subject stays text in a pull request", async () => {
    const repo = await settled({ web: v('v1') }, TWO);
    repo.release({ web: v('v2') }, 'Ask @team <b>now</b> \x1b[31m');
    repo.wait(11);

    const markdown = asMarkdown(Object.values(await repo.advance()));

    expect(markdown).toContain('(Ask `@team` \\<b\\>now\\</b\\> ');
    expect(markdown).not.toContain('\x1b');
  });
});
