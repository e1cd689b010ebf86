import { cpSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { tempFolder } from '../../../support/app';
import { rollouts } from '../../../support/cli';
import { project } from '../../../support/project';
import { checkout } from '../../../support/shared';
import { job } from '../../rules/history-updates';
import { canary, checkoutOf, consequencesOf, planFolders, web } from './commits';
import { repository, writeFiles } from './repository';

test('the plan is against HEAD, and only --exit-code or an error makes it exit with 1', () => {
  const { folder: cwd, commit } = repository(checkoutOf([web(), job()]));
  expect(rollouts(['plan'], { cwd })).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('Against an empty repository: 1 Job.'),
  });
  commit();
  expect(rollouts(['plan', '--exit-code'], { cwd })).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^Against HEAD \(\w{7}\): no changes\.\n$/),
  });

  checkoutOf([web({ image: 'web:2' }), job()], {}, cwd);
  expect(rollouts(['plan', '--exit-code'], { cwd })).toMatchObject({ status: 1, stderr: '' });

  checkoutOf([web(), job({ image: 'app:2' })], {}, cwd);
  const { status, stdout } = rollouts(['plan', '--format', 'json'], { cwd });
  expect(status).toBe(1);
  expect(JSON.parse(stdout).findings).toMatchObject([
    { rule: 'history/job-changed', file: 'app.yaml', object: { kind: 'Job' } },
  ]);
});

test('check --base reports the same history, and takes no object of a broken file for removed', () => {
  const rulesOf = (before: string, cwd: string) =>
    JSON.parse(rollouts(['check', '--base', before, '--format', 'json'], { cwd }).stdout)
      .findings.map(({ rule }: { rule: string }) => rule)
      .filter((rule: string) => rule.startsWith('history/'));
  const before = checkoutOf({ 'web.yaml': [web()], 'canary.yaml': [canary()] });
  const after = checkoutOf({ 'web.yaml': [web()] });
  expect(rulesOf(before, after)).toEqual(['history/canary-removed']);

  writeFiles(after, { 'canary.yaml': 'kind: [' });
  expect(rulesOf(before, after)).toEqual([]);
});

test.each([
  [['plan', 'dsit'], "There is no file or folder 'dsit'."],
  [['plan', '--base', '.'], 'There are no Kubernetes objects'],
  [['plan'], "The base 'HEAD' is not a folder, and git cannot look it up"],
])('%j cannot run in an empty folder, and says why', (args, words) => {
  expect(rollouts(args, { cwd: tempFolder() })).toMatchObject({
    status: 2,
    stdout: '',
    stderr: expect.stringContaining(words),
  });
});

test.each([
  ['shop', ['api:2.1.0', 'api:2.2.0'], ['job', 'canary']],
  ['flagger-providers', ['web:1.4.0', 'web:1.5.0'], ['canary']],
  ['flagger-worker', ['mailer:3.2.0', 'mailer:3.3.0'], ['canary']],
  ['knative-front-end', ['checkout:3.0.0', 'checkout:3.0.1'], ['creates', 'traffic', 'prunes']],
  ['knative-route', ['7.0.0', '7.0.1', '5.2.1', '7.0.0'], ['creates', 'traffic', 'prunes']],
  ['knative-tag-header', ["'v4'", "'v5'", 'beta.2', 'beta.3'], ['creates', 'traffic', 'prunes']],
  ['upgrade-database', ['orders:4.0.0', 'orders:4.0.1'], ['restarts', 'job']],
  ['upgrade-knative', ["to: '1.22'", "to: '1.23'"], ['upgrade', 'helm']],
])('an ordinary release of the example %s has no finding', (name, edits, kinds) => {
  const { folder, node } = project({});
  cpSync(join(checkout, 'examples', name), folder, { recursive: true, filter: (path) => !path.endsWith('dist') });
  const synth = () => {
    expect(node(['--import', 'tsx', 'main.ts'])).toMatchObject({ status: 0 });
    const copy = tempFolder();
    renameSync(join(folder, 'dist'), join(copy, 'dist'));
    return copy;
  };
  const before = synth();
  let source = readFileSync(join(folder, 'main.ts'), 'utf8');
  for (let i = 0; i < edits.length; i += 2) source = source.replaceAll(edits[i], edits[i + 1]);
  writeFiles(folder, { 'main.ts': source });

  const report = planFolders(before, synth());
  expect(report.findings).toEqual([]);
  expect(consequencesOf(report).map(({ kind }) => kind)).toEqual(expect.arrayContaining(kinds));
});
