import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { linkPackages } from '../../cluster/ci/jobs';
import { tempFolder } from '../../support/app';
import { commitAll, git } from '../../support/git';
import { manifest } from '../../support/objects';
import { applying, inShop } from '../../support/repository';
import { writeFiles } from '../commands/plan/repository';
import { callRollouts } from './call';

const account = (name: string, more = {}) => inShop('v1/ServiceAccount', name, more);
const yaml = (...objects: object[]) => objects.map((one) => stringify(one)).join('---\n');

/** A cluster with the Kustomization `old`, and a project in `prefix` that has not been written yet. */
function setUp(prefix: string, old: object[]) {
  const top = tempFolder();
  const cwd = join(top, prefix);
  git(top, 'init');
  writeFiles(top, {
    '.gitignore': 'node_modules\n',
    'clusters/prod/old.yaml': yaml(applying('old')),
    'old/all.yaml': yaml(account('other'), ...old),
  });
  const run = (...args: string[]) => callRollouts(args, cwd);
  let isLinked = false;
  return {
    top,
    run,
    async synth(objects: object[], flux = {}) {
      if (!isLinked) linkPackages(cwd);
      isLinked = true;
      writeFiles(top, { 'clusters/prod/rollouts.yaml': yaml(applying('rollouts', { path: `./${prefix}dist/flux` })) });
      writeFiles(cwd, {
        'cdk8s.yaml': 'app: node main.cjs\n',
        'main.cjs': `const { ApiObject, Chart } = require('cdk8s');
          const app = new (require('cdk8s-rollouts').GitOpsApp)(${JSON.stringify({ flux: { path: `${prefix}dist`, ...flux } })});
          const chart = new Chart(app, 'shop', { namespace: 'shop' });
          for (const one of ${JSON.stringify(objects)}) new ApiObject(chart, one.metadata.name, one);
          app.synth();`,
      });
      const { status, stderr } = await run('synth');
      expect(status, stderr).toBe(0);
    },
    /** As for a fork, so that the plan is printed and no host is called. */
    review(env = {}) {
      commitAll(top);
      const head = { repo: { full_name: 'acme/fork' } };
      writeFiles(top, { '.git/event.json': JSON.stringify({ pull_request: { number: 1, head } }) });
      return callRollouts(['ci', 'review'], cwd, {
        GITHUB_ACTIONS: 'true',
        GITHUB_API_URL: 'http://127.0.0.1:1',
        GITHUB_REPOSITORY: 'acme/deploy',
        GITHUB_EVENT_NAME: 'pull_request',
        GITHUB_EVENT_PATH: join(top, '.git/event.json'),
        GITHUB_STEP_SUMMARY: undefined,
        ...env,
      });
    },
  };
}

describe.each(['', 'deploy/'])("for a project in './%s'", (prefix) => {
  test('a review fails when an unprotected object moves into the output, and its plan shows the move', async () => {
    const { top, synth, review } = setUp(prefix, [account('web')]);
    commitAll(top);
    await synth([account('web')]);
    writeFiles(top, { 'old/all.yaml': yaml(account('other')) });

    const { status, stdout } = await review();

    expect(status).toBe(1);
    expect(stdout).toMatch(new RegExp(`^::error file=${prefix}dist/shop/.*title=history/moved-unprotected`, 'm'));
    expect(stdout).toMatch(/## Rollout plan: 1 error, 1 adoption/);
  });

  test('a review fails when an unprotected object moves out of the output', async () => {
    const { top, synth, review } = setUp(prefix, []);
    await synth([account('web'), account('api')]);
    commitAll(top);
    await synth([account('api')]);
    writeFiles(top, { 'old/all.yaml': yaml(account('other'), account('web')) });

    const { status, stdout } = await review();

    expect(status).toBe(1);
    expect(stdout).toMatch(/^::error file=old\/all.yaml,.*title=history\/moved-unprotected/m);
  });

  test('errors in other YAML fail no review, and what cannot be read is listed', async () => {
    const { top, synth, run, review } = setUp(prefix, []);
    await synth([account('web')]);
    commitAll(top);
    writeFiles(top, {
      'old/all.yaml': yaml(account('other', { secret: [] })),
      'old/broken.yaml': 'apiVersion: v1\nkind: [',
    });

    const { status, stdout, stderr } = await review();

    expect([status, stdout.match(/^::.*/gm)]).toEqual([0, null]);
    expect(stderr).toContain('unchecked: old/broken.yaml: ');
    expect((await run('check', top)).stdout).toContain('kubernetes/unknown-field');
  });
});

test('an entry point that can no longer be read fails a review', async () => {
  const { top, synth, review } = setUp('', []);
  await synth([account('web')]);
  commitAll(top);
  writeFiles(top, { 'clusters/prod/rollouts.yaml': 'apiVersion: v1\nkind: [' });

  expect(await review()).toMatchObject({ status: 1, stdout: expect.stringContaining('::error file=clusters/prod/') });
});

test.each(['', 'deploy/'])("--project reports a './%sflux.yaml' that cannot be read, with no base", async (prefix) => {
  const { top, synth, run } = setUp(prefix, []);
  await synth([account('web')]);
  writeFiles(top, { [`${prefix}flux.yaml`]: 'apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: [' });
  const finding = (severity: string) =>
    expect.stringContaining(`${severity}: flux.yaml:2 [kubernetes/unreadable-file]`);

  // While the cluster has its own copy, Flux does not read this one.
  expect(await run('check', '--project')).toMatchObject({ status: 0, stdout: finding('note') });
  rmSync(join(top, 'clusters'), { recursive: true });
  expect(await run('check', '--project')).toMatchObject({ status: 1, stdout: finding('error') });
});

test('--project checks the output with the variables that are in Git outside it', async () => {
  const { top, synth, run } = setUp('deploy/', []);
  const postBuild = { substituteFrom: [{ kind: 'ConfigMap', name: 'settings' }] };
  await synth([account('web', { metadata: { labels: { tier: `\${TIER}` } } })], { postBuild });
  const settings = manifest('v1/ConfigMap', 'settings', {
    metadata: { namespace: 'flux-system' },
    data: { TIER: '1' },
  });
  writeFiles(top, { 'clusters/prod/settings.yaml': yaml(settings) });

  expect(await run('check', '--project')).toMatchObject({ status: 1, stdout: expect.stringContaining(`TIER: '"1"'`) });
});

test('without kustomize, --project names the overlay, and still finds errors in the output', async () => {
  const { top, synth } = setUp('', []);
  await synth([account('web')]);
  writeFiles(top, { 'clusters/prod/kustomization.yaml': 'resources: [old.yaml, rollouts.yaml]\nnameSuffix: -a\n' });
  const check = () => callRollouts(['check', '--project'], top, { PATH: '' });

  expect(await check()).toMatchObject({ status: 0, stdout: expect.stringMatching(/clusters\/prod.*kustomize/) });
  writeFiles(top, { 'dist/shop/gate/serviceaccount.web.yaml': yaml(account('web', { secret: [] })) });
  expect(await check()).toMatchObject({ status: 1, stdout: expect.stringContaining('kubernetes/unknown-field') });
});

test('a check of only the output says which Kustomizations it has not followed, and passes', async () => {
  const { top, synth, run } = setUp('', []);
  await synth([account('web')]);

  expect(await run('check', 'dist')).toMatchObject({
    status: 0,
    stderr: expect.stringMatching(/^note: .*clusters\/prod\/old.yaml and 1 more file.*check --project.*\n$/),
  });
  for (const args of [[], ['--project']]) expect((await run('check', ...args)).stderr).toBe('');
  rmSync(join(top, 'clusters'), { recursive: true });
  expect((await run('check', 'dist')).stderr).toBe('');
});

test('--project takes no path', async () => {
  expect(await callRollouts(['check', '--project', '.'], tempFolder())).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('takes no path'),
  });
});
