import { cpSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readTree } from '../../support/app';
import { checkout } from '../../support/shared';
import { repository, writeFiles } from '../commands/plan/repository';
import { callRollouts } from './call';

const FROM_GIT = JSON.stringify({
  dependencies: { 'cdk8s-rollouts': 'git+https://git.example.com/acme/rollouts.git' },
});

/** A project in a subfolder, with the trees of a pipeline and one with no environment. */
async function project(existing: Record<string, string> = {}) {
  const repo = repository();
  const folder = join(repo.folder, 'deploy');
  writeFiles(repo.folder, { 'deploy/package.json': FROM_GIT, ...existing });
  expect((await callRollouts(['init', 'deploy', '--no-install'], repo.folder)).status).toBe(0);
  cpSync(join(checkout, 'examples/pipeline/dist'), join(folder, 'dist'), { recursive: true });
  cpSync(join(checkout, 'examples/upgrade-knative/dist'), join(folder, 'dist'), { recursive: true });
  cpSync(join(folder, 'dist/prod-eu'), join(folder, 'live/prod-eu'), { recursive: true });
  writeFiles(folder, {
    'live/prod-eu/flux/records/orders.yaml': 'a\n',
    'rollouts.holds/staging/orders.yaml': 'a\n',
    'dist/staging/orders/release/configmap.site-content.yaml': 'a\n',
  });
  repo.commit();
  return { ...repo, project: folder };
}

test.each(['linguist-generated', 'gitlab-generated'])(
  "%s folds the machinery, and none of the user's objects",
  async (name) => {
    const { git } = await project({ '.gitattributes': `**/dist/** ${name}\n` });
    const isFolded = (path: string) => git('check-attr', name, `deploy/${path}`).endsWith(': set\n');
    const trees = ['dist', 'dist/staging', 'live/prod-eu'];
    const machinery = [
      'flux/kustomization.yaml',
      'flux/runner/configmap.cdk8s-rollouts-runner.yaml',
      'orders/gate/runner.yaml',
      'orders/gate/configmap.shop-order.yaml',
      'orders/release/kustomization.yaml',
    ];
    const own = [
      'flux/kustomization.orders.yaml',
      'flux/pipeline.yaml',
      'orders/gate/job.migrate.yaml',
      'orders/gate/secret.db.yaml',
      'orders/release/deployment.api.yaml',
      'orders/release/configmap.site-content.yaml',
    ];

    for (const tree of trees)
      expect([...machinery, ...own].filter((path) => isFolded(`${tree}/${path}`))).toEqual(machinery);
    expect(['live/prod-eu/flux/records/orders.yaml', 'rollouts.lock.yaml'].map(isFolded)).toEqual([true, false]);
  },
);

test('a checkout under core.autocrlf changes the line ends of the source, and of nothing that the commands write', async () => {
  const { git, project: folder } = await project();
  rmSync(folder, { recursive: true });

  git('-c', 'core.autocrlf=true', 'checkout', 'HEAD', '.');

  const changed = Object.entries(readTree(folder)).flatMap(([path, text]) => (text.includes('\r') ? path : []));
  expect(changed).toContain('main.ts');
  expect(changed.filter((path) => /^(dist|live|rollouts\.)/.test(path))).toEqual([]);
});

test('a .gitattributes keeps its lines, its line ends and its effect', async () => {
  const before = '*.png binary\r\n*.sh eol=lf';
  const { git, project: folder } = await project({ 'deploy/.gitattributes': before });

  const after = readFileSync(join(folder, '.gitattributes'), 'utf8');
  expect(after.startsWith(`${before}\r\n#`)).toBe(true);
  expect(after).not.toMatch(/[^\r]\n/);
  expect(git('check-attr', 'eol', 'deploy/a.sh', 'deploy/live/a.yaml').match(/: lf$/gm)).toHaveLength(2);
});
