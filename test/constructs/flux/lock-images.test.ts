import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ApiObject, Chart, Testing } from 'cdk8s';
import * as kplus from 'cdk8s-plus-34';
import {
  addPreStopSleep,
  dryRun,
  ImageAutomation,
  lockImages,
  Manifests,
  ReleaseJob,
  ReplicaRollout,
} from 'cdk8s-rollouts';
import { expect, test } from 'vitest';
import { BUILD_TREE } from '../../../constructs/flux/build-tree';
import { editLock, LOCK_FILE } from '../../../lib/lock';
import { NEW_LOCK } from '../../../lib/lock/format';
import { errorsOf, shop, tempFolder } from '../../support/app';

const DIGEST = `sha256:${'a'.repeat(64)}`;
const deployment = (name: string, ...images: string[]) => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name },
  spec: {
    replicas: 4,
    selector: { matchLabels: { app: name } },
    template: {
      metadata: { labels: { app: name } },
      spec: { containers: images.map((image, position) => ({ name: `c${position}`, image })) },
    },
  },
});
const yaml = JSON.stringify(deployment('web', 'acme/web:1.0.0', `acme/proxy:2@${DIGEST}`, `acme/log@${DIGEST}`));

function lockWith(tags: Record<string, string> = {}, environment?: string) {
  const folder = tempFolder();
  writeFileSync(join(folder, LOCK_FILE), NEW_LOCK);
  editLock(
    folder,
    environment,
    Object.entries(tags).map(([repository, tag]) => ({ type: 'set-image', repository, tag })),
  );
  return folder;
}
const imagesIn = (app, lockFolder?: string) =>
  dryRun(app, { lockFolder })
    .get('Deployment', 'web')
    .spec.template.spec.containers.map(({ image }) => image);
const editsOf = (app, folder: string) =>
  BUILD_TREE.get(app)(folder).lockEdits.filter(({ type }) => type === 'set-image');

test('the tags of the YAML ship unchanged and go to the lock, but a digest with no tag does not', () => {
  const { app, chart } = shop();
  new Manifests(chart, 'web', { yaml, lockImages: true });

  expect(imagesIn(app)).toEqual(['acme/web:1.0.0', `acme/proxy:2@${DIGEST}`, `acme/log@${DIGEST}`]);
  expect(editsOf(app, lockWith())).toEqual([
    { type: 'set-image', repository: 'acme/web', tag: '1.0.0' },
    { type: 'set-image', repository: 'acme/proxy', tag: '2', digest: DIGEST },
  ]);
});

test("the lock's tag wins for the listed repositories only, and is not overwritten", () => {
  const { app, chart } = shop();
  new Manifests(chart, 'web', { yaml, lockImages: ['acme/web'] });
  const lock = lockWith({ 'acme/web': '1.5.0', 'acme/proxy': '3' });

  expect(imagesIn(app, lock).slice(0, 2)).toEqual(['acme/web:1.5.0', `acme/proxy:2@${DIGEST}`]);
  expect(editsOf(app, lock)).toEqual([]);
});

test('a repository that is mapped to itself still takes its tag from the lock', () => {
  const { app, chart } = shop();
  new Manifests(chart, 'web', { yaml, images: { 'acme/web': 'acme/web' } });

  expect(imagesIn(app, lockWith({ 'acme/web': '1.5.0' }))[0]).toBe('acme/web:1.5.0');
});

test("an automation's initial tag wins over that of the YAML", () => {
  const { app, chart } = shop();
  new Manifests(chart, 'web', { yaml, lockImages: ['acme/web'] });
  new ImageAutomation(app, 'web', { repository: 'acme/web', initialTag: '1.2.0', policy: { semver: '1.x' } });

  expect(imagesIn(app)[0]).toBe('acme/web:1.2.0');
  expect(editsOf(app, lockWith())).toMatchObject([{ tag: '1.2.0' }]);
});

test('a follower takes the tag of what it follows, or else the first one, under its own registry', () => {
  const { app, chart } = shop({ environment: 'prod', follows: { environments: ['staging'], registry: 'eu.acme.io' } });
  new Manifests(chart, 'web', { yaml, lockImages: true });
  const lock = lockWith({ 'acme/web': '1.5.0' }, 'staging');

  expect(imagesIn(app, lock).slice(0, 2)).toEqual(['eu.acme.io/acme/web:1.5.0', `eu.acme.io/acme/proxy:2@${DIGEST}`]);
  expect(editsOf(app, lock)).toMatchObject([{ repository: 'acme/proxy' }]);
});

test("a tag in a field of its own, as in a chart's values, is locked too", () => {
  const { app, chart } = shop();
  const image = { registry: 'ghcr.io', repository: 'acme/web', tag: '1.0.0' };
  new ApiObject(chart, 'web', { apiVersion: 'acme.io/v1', kind: 'Web', metadata: { name: 'web' }, spec: { image } });
  lockImages(chart);
  const shipped = (lockFolder?: string) => dryRun(app, { lockFolder }).get('Web', 'web').spec.image;

  expect(shipped()).toEqual(image);
  expect(shipped(lockWith({ 'ghcr.io/acme/web': '1.5.0' }))).toEqual({ ...image, tag: '1.5.0' });
});

test.each(['before', 'after'])('locking %s a rollout is added ships what the tag in the code would', (order) => {
  const shipped = (image: string, lockFolder?: string) => {
    const { app, chart } = shop();
    const target = new kplus.Deployment(chart, 'web', { replicas: 4, containers: [{ image, portNumber: 80 }] });
    if (lockFolder && order === 'before') lockImages(target);
    new ReplicaRollout(chart, 'rollout', { target, port: 80, steps: [20], analysis: { threshold: 1 } });
    if (lockFolder && order === 'after') lockImages(chart);
    addPreStopSleep(target);
    return dryRun(app, { lockFolder });
  };
  const locked = shipped('acme/web:1.0.0', lockWith({ 'acme/web': '1.5.0' }));

  expect(locked.objects).toEqual(shipped('acme/web:1.5.0').objects);
  expect(locked.findings).toEqual([]);
});

test.each(['acme/web:1.0.0', 'acme/web'])('a migration with %s that is declared later follows the lock', (image) => {
  const { app, chart } = shop();
  new ApiObject(chart, 'web', deployment('web', 'acme/web:1.0.0'));
  lockImages(chart, ['acme/web']);
  new ReleaseJob(chart, 'migrate', { container: { image } });
  const jobImageWith = (lock: string) =>
    BUILD_TREE.get(app)(lock)
      .units.flatMap(({ entries }) => entries)
      .find(({ object }) => object.metadata.name.startsWith('migrate')).object.spec.template.spec.containers[0].image;

  expect(jobImageWith(lockWith())).toBe('acme/web:1.0.0');
  expect(jobImageWith(lockWith({ 'acme/web': '1.5.0' }))).toBe('acme/web:1.5.0');
});

test('under a plain App, which has no lock, the tags stay', () => {
  const chart = new Chart(Testing.app(), 'shop', { namespace: 'shop' });
  new Manifests(chart, 'web', { yaml, lockImages: true });

  expect(Testing.synth(chart)[0].spec.template.spec.containers[0].image).toBe('acme/web:1.0.0');
});

test('two tags of one repository are an error, since the lock would give both the same', () => {
  const { app, chart } = shop();
  new ApiObject(chart, 'old', deployment('old', 'postgres:14'));
  new ApiObject(chart, 'new', deployment('new', 'postgres:16'));
  lockImages(chart);

  expect(errorsOf(app)).toMatchObject([{ rule: 'images/two-tags', path: 'shop/new' }]);
});

test.each([
  ['acme/wbe', /Did you mean 'acme\/web'/],
  ['acme/web:1.0.0', /acme\/web'|without its tag/],
  ['acme/log', /only a digest/],
])('%s cannot be locked, and the error says what can', (repository, fix) => {
  const { app, chart } = shop();
  new Manifests(chart, 'web', { yaml, lockImages: [repository] });

  expect(errorsOf(app)).toMatchObject([
    { rule: 'images/not-found', prop: 'lockImages', fix: expect.stringMatching(fix) },
  ]);
});
