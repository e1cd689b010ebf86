import { ApiObject, Duration } from 'cdk8s';
import { ImageAutomation } from 'cdk8s-rollouts';
import { describe, expect, test } from 'vitest';
import { editLock } from '../../../lib/lock';
import { under } from '../../../lib/synth/images/inherited';
import { errorsOf, shop, synth } from '../../support/app';
import { PipelineRepository } from '../../support/pipeline';

const WEB = 'ghcr.io/acme/web';
const after = (...environments: string[]) => ({ environments });

/** The images of each environment, after these edits of the lock. */
function imagesOf(environments: object, edits: Record<string, object>, values: object = { image: WEB }) {
  const declare = (chart) =>
    new ApiObject(chart, 'web', {
      apiVersion: 'example.com/v1',
      kind: 'App',
      metadata: { name: 'web' },
      spec: { values },
    });
  const repo = new PipelineRepository({ web: { version: 'v1', declare } }, environments);
  for (const [name, edit] of Object.entries(edits))
    editLock(repo.folder, name, [{ type: 'set-image', repository: WEB, ...edit }]);
  repo.synth();
  const spec = (name: string) =>
    repo.tree(`dist/${name}`)['web/release/app.web.yaml'].split('values:')[1].trim().replace(/\s+/g, ' ');
  return Object.fromEntries(Object.keys(environments).map((name) => [name, spec(name)]));
}

test.each([
  [undefined, './live/prod/shop/gate'],
  ['deploy/out/', './deploy/live/prod/shop/gate'],
  ['deploy\\dist', './deploy/live/prod/shop/gate'],
])('with the output in %s, Flux applies %s', (path, applied) => {
  const { app } = shop({ environment: 'prod', follows: after('staging'), flux: { path } });

  expect(synth(app).one('Kustomization', 'shop-gate').spec.path).toBe(applied);
});

test.each([
  [{ follows: after('staging') }, 'follows'],
  [{ environment: 'prod', follows: after('prod') }, 'follows.environments'],
  [{ environment: 'prod', follows: after() }, 'follows.environments'],
  [{ environment: 'prod', follows: after('staging'), flux: { path: '.' } }, 'flux.path'],
  [{ environment: 'prod', follows: after('staging'), flux: { path: 'a/live' } }, 'flux.path'],
  [{ environment: 'prod', follows: { ...after('staging'), soak: '1h' } }, 'follows.soak'],
  [{ environment: 'prod', follows: { ...after('staging'), soak: Duration.millis(1) } }, 'follows.soak'],
  [{ environment: 'prod', follows: { ...after('staging'), registry: 'https://eu.example.com' } }, 'follows.registry'],
  [{ environment: 'prod', follows: { ...after('staging'), timeZone: 'Berlin' } }, 'follows.timeZone'],
])('%j is refused at %s', (props, prop) => {
  expect(errorsOf(shop(props).app)).toMatchObject([{ prop }]);
});

describe('images', () => {
  const chain = { staging: undefined, eu: after('staging'), us: after('eu') };

  test("one synth takes a tag along a chain, and a follower's own entry does not count", () => {
    expect(imagesOf(chain, { staging: { tag: '2' }, eu: { tag: '1' } })).toMatchObject({
      eu: `image: ${WEB}:2`,
      us: `image: ${WEB}:2`,
    });
  });

  test('a hold counts where it is set, and after that', () => {
    const images = imagesOf(chain, { staging: { tag: '2' }, eu: { tag: '1', hold: true } });

    expect(Object.values(images)).toEqual(['2', '1', '1'].map((tag) => `image: ${WEB}:${tag}`));
  });

  test('two environments that are followed and disagree are an error', () => {
    const join = { a: undefined, b: undefined, prod: after('a', 'b') };

    expect(() => imagesOf(join, { a: { tag: '1' }, b: { tag: '2' } })).toThrow(/at 1 in a and at 2 in b/);
  });

  test.each([
    [{ image: WEB }, 'image: eu.example.com/m/acme/web:2'],
    [{ image: 'eu.example.com/m/acme/web' }, 'image: eu.example.com/m/acme/web:2'],
    [{ image: `${WEB}:1` }, `image: ${WEB}:1`],
    [{ repository: WEB }, 'repository: eu.example.com/m/acme/web tag: "2"'],
    [{ registry: 'ghcr.io', repository: 'acme/web' }, 'registry: eu.example.com repository: m/acme/web tag: "2"'],
  ])('under a registry of its own, %j becomes %s', (values, expected) => {
    const regions = { staging: undefined, eu: { ...after('staging'), registry: 'eu.example.com/m' } };

    expect(imagesOf(regions, { staging: { tag: '2' } }, values).eu).toBe(expected);
  });

  test.each([
    ['redis', 'r.example.com/library/redis'],
    ['docker.io/redis', 'r.example.com/library/redis'],
    ['bitnami/redis', 'r.example.com/bitnami/redis'],
    ['localhost:5000/web', 'r.example.com/web'],
  ])('%s is mirrored as %s', (repository, mirrored) => {
    expect(under('r.example.com', repository)).toBe(mirrored);
  });

  test('an ImageAutomation declares nothing in a follower', () => {
    const { app } = shop({ environment: 'prod', follows: after('staging') });
    new ImageAutomation(app, 'web', { repository: WEB, initialTag: '1.0.0', policy: { semver: '*' } });

    expect(synth(app).objects.map(({ kind }) => kind)).toEqual(['Kustomization', 'Kustomization', 'Namespace']);
  });
});
