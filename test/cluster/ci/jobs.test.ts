import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { statusName } from '../../../lib/protocol/commit-statuses';
import { callRollouts } from '../../lib/cli/call';
import { writeFiles } from '../../lib/commands/plan/repository';
import { tempFolder } from '../../support/app';
import { commitAll, git } from '../../support/git';
import type { HostKind } from '../../support/git-host';
import { updateMarkers } from '../../support/image-updates';
import { Forge } from './forge';
import { linkPackages, NAME, runJob } from './jobs';

const WEB = 'ghcr.io/acme/web';

/** The release Job keeps Flux from updating the output itself. */
const app = (kind: HostKind, follows: object, more = '') => `
const { ApiObject, Chart } = require('cdk8s');
const { CommitStatuses, GitOpsApp, ImageAutomation, KnativeService, ReleaseJob } = require('cdk8s-rollouts');
if (/TOKEN/.test(Object.keys(process.env))) throw new Error('The app can read a token.');
for (const environment of ['staging', 'prod']) {
  const follows = environment === 'prod' ? { environments: ['staging'], ...${JSON.stringify(follows)} } : undefined;
  const app = new GitOpsApp({ environment, follows, flux: { path: 'deploy/dist' } });
  const chart = new Chart(app, 'shop', { namespace: 'shop' });
  new KnativeService(chart, 'web', { container: { image: '${WEB}' } });
  new ReleaseJob(chart, 'migrate', { container: { image: '${WEB}' } });
  new ImageAutomation(app, 'web', { repository: '${WEB}', initialTag: '1.0.0', policy: { semver: '1.x' } });
  const address = 'https://git.example/acme/deploy';
  new CommitStatuses(app, 'statuses', { type: '${kind}', address, secret: 'git', root: { name: 'root' } });
  ${more}
  app.synth();
}`;

/** A project in the folder `deploy` of a repository whose `main` is protected, and an administrator's clone of it. */
async function setUp(kind: HostKind, follows: object = {}) {
  const forge = await new Forge(kind, NAME).start();
  const top = tempFolder();
  const folder = join(top, 'deploy');
  git(top, 'init');
  linkPackages(folder);
  writeFiles(folder, { 'cdk8s.yaml': 'app: node main.cjs\n', 'package.json': '{}', '.gitignore': 'node_modules\n' });
  const rollouts = async (...args: string[]) => {
    const bare = Object.fromEntries(
      Object.keys(process.env).flatMap((key) => (/TOKEN/.test(key) ? [[key, undefined]] : [])),
    );
    const { status, stderr } = await callRollouts(args, folder, bare);
    expect(status, stderr).toBe(0);
  };
  const write = async (changed: object, more = '') => {
    writeFiles(folder, { 'main.cjs': app(kind, changed, more) });
    await rollouts('synth');
  };
  /** Commits a change on top of `main`, to a branch. */
  const push = async (branch: string, change: () => unknown) => {
    git(top, 'fetch', forge.bare, 'main');
    git(top, 'checkout', '--detach', 'FETCH_HEAD');
    await change();
    commitAll(top);
    git(top, 'push', '--force', forge.bare, `HEAD:refs/heads/${branch}`);
  };
  await write(follows);
  await rollouts('init', '--only-ci', `--ci=${kind}`, '--package-manager=npm');
  commitAll(top);
  git(top, 'push', forge.bare, 'main');
  forge.protect();

  return {
    forge,
    folder,
    write,
    push,
    rollouts,
    read: (path: string, branch = 'main') => git(forge.bare, 'show', `${branch}:deploy/${path}`),
    /** Flux reports on the last commit of `main`. */
    report(state: 'success' | 'failure') {
      const description = state === 'success' ? 'reconciliation succeeded' : 'health check failed';
      const name = statusName('staging', 'shop-verdict');
      forge.statuses.statuses[kind].push({ sha: forge.shaOf('main'), name, state, description, time: Date.now() });
    },
    async update(approve?: string) {
      const { status, log } = await runJob(forge, 'update', { approve });
      expect(status, log).toBe(0);
    },
  };
}

const service = (tree: string) => `${tree}/shop/release/service.web.yaml`;

describe.each(['github', 'gitlab'] as const)('on %s', (kind) => {
  test("a tag of Flux's passes its review, is synthesized after the merge, and is rolled back when it fails", async () => {
    const { forge, folder, push, write, read, report, update } = await setUp(kind);
    report('success');
    // Anyone can open a request from a fork's branch that has the name of ours.
    forge.add(`${NAME}/advance`, { isFromFork: true });
    await update();
    expect(forge.requests.map(({ state }) => state)).toEqual(['open', 'merged']);
    expect(read(service('live/prod'))).toContain(`${WEB}:1.0.0`);

    await push('images', () => updateMarkers(folder, 'flux-system:staging-web', { name: WEB, tag: '1.1.0' }));
    const request = forge.add('images');
    await push('main', () =>
      write({}, "new ApiObject(new Chart(app, 'unrelated'), 'a', { apiVersion: 'v1', kind: 'Namespace' });"),
    );
    const marker = `<!-- ${NAME}: plan -->`;
    for (let i = 0; i < 100; i++)
      forge.addComment(request, i === 0 ? marker : 'From another workflow', i === 0 ? 2 : 1);
    forge.addComment(request, `${marker}\nAn earlier plan`);
    forge.addComment(request, 'From another workflow');
    const others = structuredClone(forge.comments).toSpliced(100, 1);

    const reviewed = await runJob(forge, 'review', { request });
    expect(reviewed.status, reviewed.log).toBe(0);
    expect(forge.comments.toSpliced(100, 1)).toEqual(others);
    expect(forge.comments[100].body).toMatch(/^<!--.*\n## Rollout plan[\s\S]*1\.1\.0/);
    expect(forge.comments[100].body).not.toContain('unrelated');

    forge.merge(request);
    await update();
    expect(read(service('dist/staging'))).toContain(`${WEB}:1.1.0`);

    report('success');
    forge.needsApproval = true;
    await update();
    const advance = forge.requests.at(-1);
    expect([advance.title, advance.state, forge.checkOf(advance)]).toEqual(['Advance shop in prod', 'open', 'pending']);

    advance.isApproved = true;
    report('failure');
    await update();
    const rollback = forge.requests.at(-1);
    expect([advance.state, rollback.state, forge.checkOf(rollback)]).toEqual(['closed', 'open', 'success']);
    expect(read(service('live/prod'))).toContain(`${WEB}:1.0.0`);
    expect(read(service('dist/staging'), rollback.branch)).toContain(`${WEB}:1.0.0`);
    expect(read('rollouts.holds/staging/shop.yaml', rollback.branch)).toContain('kind: Hold');
  });

  test("a fork's stale output fails its review, with no comment and with paths from the top", async () => {
    const { forge, folder, push } = await setUp(kind);
    await push('fork', () => writeFiles(folder, { [service('dist/staging')]: 'kind: [' }));

    const { status, log } = await runJob(forge, 'review', { request: forge.add('fork', { isFromFork: true }) });

    expect([status, forge.comments]).toEqual([1, []]);
    expect(log).toContain('The output is stale.');
    expect(log).toContain('## Rollout plan');
    expect(log).toContain(
      kind === 'github' ? `::error file=deploy/${service('dist/staging')},` : service('dist/staging'),
    );
  });
});

test('a request keeps its commit while it waits for a review, and a freeze closes it', async () => {
  const { forge, folder, push, write, read, report, update, rollouts } = await setUp('github');
  forge.needsApproval = true;
  report('success');
  await update();
  const [first] = forge.requests;
  const approved = forge.shaOf(first.branch);
  first.isApproved = true;
  await push('main', () => writeFiles(folder, { 'notes.txt': '' }));
  await update();
  expect([first.state, forge.shaOf('main^2')]).toEqual(['merged', approved]);

  await push('main', () => rollouts('set-image', 'web:1.1.0', '--environment=staging'));
  report('success');
  await update();
  forge.requests[1].isApproved = true;
  await push('main', () => write({ freezes: [{ from: '2000-01-01', to: '2999-01-01', reason: 'Audit' }] }));
  await update();
  expect(forge.requests.map(({ state }) => state)).toEqual(['merged', 'closed']);
  expect(read(service('live/prod'))).toContain(`${WEB}:1.0.0`);
});

test('an approval is a name and no command, and is pushed where the branch is not protected', async () => {
  const { forge, push, read, report, update, rollouts } = await setUp('gitlab', { approval: true });
  forge.protect(false);
  await push('main', () => rollouts('advance', '--force'));
  await push('main', () => rollouts('set-image', 'web:1.1.0', '--environment=staging'));
  report('success');

  const approve = 'prod" --force; echo "$(id)';
  expect(await runJob(forge, 'update', { approve })).toEqual({
    status: 2,
    log: expect.stringContaining(`'${approve}' is not the name of an environment`),
  });

  await update('prod');
  expect(read(service('live/prod'))).toContain(`${WEB}:1.1.0`);
  expect(read('live/prod/flux/records/shop.yaml')).toContain('approve');
  expect(forge.requests).toEqual([]);
});

test('an app with no statuses and no follower has nothing to commit, and its job passes', async () => {
  const { forge, folder, push, rollouts } = await setUp('github');
  await push('main', async () => {
    const code = app('github', {})
      .replace(/new CommitStatuses.*/, '')
      .replace(", 'prod']", ']');
    writeFiles(folder, { 'main.cjs': code });
    await rollouts('synth');
  });

  expect(await runJob(forge, 'update')).toEqual({
    status: 0,
    log: expect.stringMatching(/rollback: Nothing reports failures[\s\S]*advance: Nothing to commit/),
  });
});

test('output that does not pass check is not pushed, even where the branch would take it', async () => {
  const { forge, folder, push, write } = await setUp('github');
  forge.protect(false);
  const claim = (name: string) => `new ApiObject(chart, 'data', { apiVersion: 'v1', kind: 'PersistentVolumeClaim',
    metadata: { name: 'data' }, spec: { accessModes: ['ReadWriteOnce'], storageClassName: '${name}',
    resources: { requests: { storage: '1Gi' } } } });`;
  await push('main', async () => {
    await write({}, claim('fast'));
    writeFiles(folder, { 'main.cjs': app('github', {}, claim('slow')) });
  });
  const before = forge.shaOf('main');

  const { status, log } = await runJob(forge, 'update');

  expect([status, forge.shaOf('main')], log).toEqual([1, before]);
  expect(forge.requests.map((request) => [request.title, forge.checkOf(request)])).toEqual([['Synthesize', 'failure']]);
});
