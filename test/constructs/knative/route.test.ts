import { JsonPatch, Testing } from 'cdk8s';
import { KnativeRoute, type KnativeRouteProps } from 'cdk8s-rollouts';
import { expect, test } from 'vitest';
import { errorsOf, shop, synth } from '../../support/app';

const [six, seven] = ['6', '7'].map((tag) => ({ container: { image: `ghcr.io/acme/docs:${tag}` } }));
const split = [
  { tag: 'stable', percent: 90, ...six },
  { tag: 'candidate', percent: 10, ...seven },
];

function docs(props: KnativeRouteProps) {
  const { app, chart } = shop();
  const route = new KnativeRoute(chart, 'docs', props);
  const output = () => {
    const { one, all, warnings } = synth(app);
    const images = Object.fromEntries(
      all('Configuration').map(({ metadata, spec }) => [metadata.name, spec.template.spec.containers[0].image]),
    );
    return { traffic: one('Route').spec.traffic, images, warnings };
  };
  return { app, route, output };
}

test('each share goes to a Configuration of the same commit that runs its image', () => {
  const { route, output } = docs({ traffic: split });

  const { traffic, images, warnings } = output();

  expect(traffic.map(({ tag, percent, configurationName }) => [tag, percent, images[configurationName]])).toEqual([
    ['stable', 90, six.container.image],
    ['candidate', 10, seven.container.image],
  ]);
  expect(warnings).toBe('');
  expect(route.tagUrl('candidate')).toBe('http://candidate-docs.shop.svc.cluster.local');
});

test('a promotion changes the Route alone: a drained version keeps its Configuration and has no entry', () => {
  const before = docs({ traffic: split }).output();

  const after = docs({ traffic: [{ tag: 'stable', percent: 100, ...seven }], drained: [six] }).output();

  expect(after.images).toEqual(before.images);
  expect(after.traffic).toEqual([
    { tag: 'stable', percent: 100, configurationName: before.traffic[1].configurationName },
  ]);
});

test('equal versions share one Configuration', () => {
  const { traffic, images } = docs({
    traffic: split.map((target) => ({ ...target, ...six })),
    drained: [six],
  }).output();

  expect(Object.keys(images)).toEqual([traffic[0].configurationName]);
  expect(traffic[1].configurationName).toBe(traffic[0].configurationName);
});

test('a given version names the Configuration, and two templates cannot share it', () => {
  expect(docs({ traffic: [{ percent: 100, version: 'v6', ...six }] }).output().images).toEqual({
    'docs-v6': six.container.image,
  });
  expect(errorsOf(docs({ traffic: split.map((target) => ({ ...target, version: 'v6' })) }).app)).toMatchObject([
    { rule: 'kubernetes/duplicate-object', prop: 'traffic[1].version' },
  ]);
});

test('a JSON patch on a Configuration makes another version, and the Route follows', () => {
  const { route, output } = docs({ traffic: [{ percent: 100, ...six }] });
  route.configurations[0].addJsonPatch(
    JsonPatch.replace('/spec/template/spec/containers/0/image', seven.container.image),
  );

  expect(output()).toEqual(docs({ traffic: [{ percent: 100, ...seven }] }).output());
});

test("the longest name leaves room for the number of each Configuration's revision", () => {
  const { images } = docs({ name: 'd'.repeat(63), traffic: [{ percent: 100, ...six }] }).output();

  expect(Object.keys(images).map((name) => `${name}-00001`.length)).toEqual([63]);
});

test.each([
  [{ traffic: [split[0]] }, 'traffic'],
  [{ traffic: [split[0], { ...split[1], tag: 'V7' }] }, 'traffic[1].tag'],
  [{ traffic: [split[0], { ...split[1], container: { image: 'a:1', port: 9090 } }] }, 'traffic[1].container.port'],
  [{ traffic: split, drained: [{ ...six, autoscaling: { target: 0 } }] }, 'drained[0].autoscaling.target'],
  [{ traffic: split, drained: [{ ...six, percent: 0 }] }, 'drained[0].percent'],
  [{ traffic: [{ percent: 100, version: 'v1.2', ...six }] }, 'traffic[0].version'],
  [{ traffic: [] }, 'traffic'],
])('fault %# names the prop %s', (props, prop) => {
  expect(errorsOf(docs(props).app)).toMatchObject([{ path: 'shop/docs', prop }]);
});

test('it works under a plain App', () => {
  const chart = Testing.chart();
  new KnativeRoute(chart, 'docs', { traffic: split });

  expect(Testing.synth(chart).map(({ kind }) => kind)).toEqual(['Configuration', 'Configuration', 'Route']);
});
