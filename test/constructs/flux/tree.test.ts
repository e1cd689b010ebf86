import { existsSync, mkdirSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Chart } from 'cdk8s';
import { GitOpsApp, waive } from 'cdk8s-rollouts';
import { Construct } from 'constructs';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { errorsOf, readTree, shop, synth, tempFolder } from '../../support/app';
import { add } from '../../support/objects';

const PRUNE = 'kustomize.toolkit.fluxcd.io/prune';

/** Writes an app with the chart `shop`, and gives the files of the output folder. */
function written(fill: (chart: Chart, app: GitOpsApp) => unknown, props = {}) {
  const { app, chart } = shop({ outdir: tempFolder(), ...props });
  fill(chart, app);
  app.synth();
  return readTree(app.outdir);
}

const inRelease = (tree) => Object.keys(tree).filter((path) => /^shop\/release\/(?!kustomization\.yaml)/.test(path));

describe('folders', () => {
  test('a chart is a gate, a release and two Kustomizations, and each folder lists its files', () => {
    const tree = written((chart) => add(chart, 'v1/ConfigMap', 'settings'));

    expect(Object.keys(tree)).toEqual([
      'flux/kustomization.shop-gate.yaml',
      'flux/kustomization.shop.yaml',
      'flux/kustomization.yaml',
      'shop/gate/kustomization.yaml',
      'shop/gate/namespace.shop.yaml',
      'shop/release/configmap.settings.yaml',
      'shop/release/kustomization.yaml',
    ]);
    expect(parse(tree['flux/kustomization.yaml']).resources).toEqual([
      'kustomization.shop-gate.yaml',
      'kustomization.shop.yaml',
    ]);
    expect(parse(tree['shop/release/kustomization.yaml']).resources).toEqual(['configmap.settings.yaml']);
  });

  test('a folder with no object still has a file, since Git keeps no empty folder', () => {
    expect(parse(written(() => {})['shop/release/kustomization.yaml']).resources).toEqual([]);
  });

  test.each([
    ['v1/Namespace', 'gate'],
    ['apiextensions.k8s.io/v1/CustomResourceDefinition', 'gate'],
    ['v1/ServiceAccount', 'gate'],
    ['rbac.authorization.k8s.io/v1/Role', 'gate'],
    ['rbac.authorization.k8s.io/v1/ClusterRoleBinding', 'gate'],
    ['v1/Secret', 'gate'],
    ['bitnami.com/v1alpha1/SealedSecret', 'gate'],
    ['external-secrets.io/v1/ExternalSecret', 'gate'],
    ['v1/ConfigMap', 'release'],
    ['v1/PersistentVolumeClaim', 'release'],
    ['apps/v1/Deployment', 'release'],
    ['batch/v1/Job', 'release'],
    ['acme.example/v1/Secret', 'release'],
  ])('a %s goes to the %s', (type, folder) => {
    const paths = Object.keys(written((chart) => add(chart, type, 'it')));

    expect(paths.filter((path) => path.endsWith('.it.yaml')).map(dirname)).toEqual([`shop/${folder}`]);
  });

  test('a nested chart has a folder of its own, named by its ids with no hash', () => {
    const tree = written((chart) => {
      add(new Chart(new Construct(chart, 'BackEnd'), 'db_v2', { namespace: 'shop' }), 'v1/ConfigMap', 'a');
    });

    expect(tree).toHaveProperty(['shop-back-end-db-v2/release/configmap.a.yaml']);
    expect(inRelease(tree)).toEqual([]);
  });

  test.each(['flux', 'flux-system', 'Shop', '日本', 'x'.repeat(64)])(
    'a chart called %s beside shop is refused',
    (id) => {
      const { app } = shop();
      new Chart(app, id);

      expect(errorsOf(app)).toContainEqual(expect.objectContaining({ rule: 'synth/chart-name', path: id, prop: 'id' }));
    },
  );

  test("a chart whose Kustomization would be another chart's gate is refused", () => {
    const { app } = shop();
    new Chart(app, 'shop-gate');

    expect(errorsOf(app)).toContainEqual(expect.objectContaining({ rule: 'kubernetes/duplicate-object' }));
  });
});

describe('objects', () => {
  test("the chart's namespace is taken off cluster-scoped objects, those of the app's own CRDs too", () => {
    const { app, chart } = shop();
    add(chart, 'rbac.authorization.k8s.io/v1/ClusterRole', 'viewer');
    const spec = { group: 'acme.example', scope: 'Cluster', names: { kind: 'Zone' } };
    add(chart, 'apiextensions.k8s.io/v1/CustomResourceDefinition', 'zones.acme.example', { spec });
    add(chart, 'acme.example/v1/Zone', 'north');
    add(chart, 'acme.example/v1/Room', 'hall');

    const { one } = synth(app);

    expect(['ClusterRole', 'Zone', 'Room'].map((kind) => one(kind).metadata.namespace)).toEqual([
      undefined,
      undefined,
      'shop',
    ]);
  });

  test('what holds data is never pruned, unless its author says so', () => {
    const { app, chart } = shop();
    add(chart, 'v1/Namespace', 'shop');
    add(chart, 'apiextensions.k8s.io/v1/CustomResourceDefinition', 'zones.acme.example');
    add(chart, 'v1/PersistentVolumeClaim', 'data');
    add(chart, 'v1/PersistentVolumeClaim', 'cache', { metadata: { annotations: { [PRUNE]: 'enabled' } } });
    add(chart, 'v1/ConfigMap', 'settings');

    const kept = synth(app).objects.filter(({ metadata }) => metadata.annotations?.[PRUNE] === 'disabled');

    expect(kept.map(({ metadata }) => metadata.name).sort()).toEqual(['data', 'shop', 'zones.acme.example']);
  });

  test('resolvers run, and a second synth gives what the first gave', () => {
    const resolvers = [{ resolve: (context) => context.value === 'TOKEN' && context.replaceValue('resolved') }];
    const { app, chart } = shop({ resolvers });
    add(chart, 'v1/ConfigMap', 'a', { data: { key: 'TOKEN' } });

    expect(synth(app).one('ConfigMap').data).toEqual({ key: 'resolved' });
    expect(app.synthYaml()).toBe(app.synthYaml());
  });
});

describe("a chart's namespace", () => {
  const namespacesIn = (tree) => Object.keys(tree).filter((path) => path.includes('/namespace.'));

  test('is created where it is missing, and never changed or pruned', () => {
    expect(synth(shop().app).one('Namespace').metadata).toEqual({
      name: 'shop',
      annotations: { [PRUNE]: 'disabled', 'kustomize.toolkit.fluxcd.io/ssa': 'IfNotPresent' },
    });
  });

  test('is left to the chart that declares it', () => {
    const tree = written((_, app) => add(new Chart(app, 'tenants'), 'v1/Namespace', 'shop'));

    expect(namespacesIn(tree)).toEqual(['tenants/gate/namespace.shop.yaml']);
  });

  test('is created once, by a chart that waits for no other that needs it', () => {
    const tree = written((chart, app) => new Chart(app, 'admin', { namespace: 'shop' }).addDependency(chart));

    expect(namespacesIn(tree)).toEqual(['shop/gate/namespace.shop.yaml']);
  });

  test('is not created when that is switched off, or when every cluster has it', () => {
    const tree = written((chart, app) => {
      app.configure(chart, { createNamespace: false });
      for (const namespace of ['default', 'kube-system', 'flux-system'])
        new Chart(app, `in-${namespace}`, { namespace });
    });

    expect(namespacesIn(tree)).toEqual([]);
  });
});

describe('two objects never share a file', () => {
  const role = 'rbac.authorization.k8s.io/v1/ClusterRole';
  const other = 'acme.example/v1/Thing';

  test.each([
    ['namespace', ['v1/ConfigMap', 'a'], ['v1/ConfigMap', 'a', 'other']],
    ['group', ['v1/Service', 'a'], ['acme.example/v1/Service', 'a']],
    ['case', [other, 'viewer'], [other, 'Viewer']],
    ['a character that no file name holds', [role, 'a:b'], [role, 'a*b']],
    ['the end of a long name', [other, `${'a'.repeat(200)}1`], [other, `${'a'.repeat(200)}2`]],
  ])('when they differ only by %s', (_, ...pair) => {
    const tree = written(
      (chart) =>
        pair.map(([type, name, namespace], i) => add(chart, type, name, { id: `${i}`, metadata: { namespace } })),
      { flux: { createNamespace: false } },
    );

    const files = Object.keys(tree).filter((path) => /^shop\/\w+\/(?!kustomization\.yaml)/.test(path));
    expect(files).toHaveLength(2);
    for (const file of files) expect(file).toMatch(/^shop\/\w+\/[a-z0-9._+-]{1,120}$/);
  });

  test('when they are one object, and the rule against that is waived', () => {
    const tree = written((chart) => {
      for (const id of ['1', '2']) add(chart, 'v1/ConfigMap', 'a', { id, data: { id } });
      waive(chart, 'kubernetes/duplicate-object', 'On purpose');
    });

    expect(
      inRelease(tree)
        .map((path) => parse(tree[path]).data.id)
        .sort(),
    ).toEqual(['1', '2']);
  });

  test('when a name tries to leave its folder', () => {
    expect(inRelease(written((chart) => add(chart, other, '../../x', { id: 'x' })))).toEqual([
      'shop/release/thing..._.._x.yaml',
    ]);
  });
});

describe('a later synth', () => {
  test('removes the files and folders of what is gone', () => {
    const outdir = tempFolder();
    written((chart, app) => [add(chart, 'v1/ConfigMap', 'old'), new Chart(app, 'retired')], { outdir });

    expect(written(() => {}, { outdir })).toEqual(written(() => {}));
    expect(existsSync(join(outdir, 'retired'))).toBe(false);
  });

  test('leaves files that it did not write', () => {
    const outdir = tempFolder();
    const own = { 'README.md': 'a', 'notes/gate': 'b', 'retired/release/own.yaml': 'c: 1', 'flux/own.yaml': 'd: 1' };
    for (const [path, content] of Object.entries(own)) {
      mkdirSync(dirname(join(outdir, path)), { recursive: true });
      writeFileSync(join(outdir, path), content);
    }

    expect(written(() => {}, { outdir })).toMatchObject(own);
  });

  test('does not touch a file that has not changed', () => {
    const outdir = tempFolder();
    const file = join(outdir, 'flux/kustomization.shop.yaml');
    written(() => {}, { outdir });
    utimesSync(file, 1, 1);

    written((chart) => add(chart, 'v1/ConfigMap', 'new'), { outdir });

    expect(statSync(file).mtimeMs).toBe(1000);
  });

  test("of one environment leaves the others' trees, whatever they are called", () => {
    const outdir = tempFolder();
    const before = written((chart) => add(chart, 'v1/ConfigMap', 'a'), { outdir, environment: 'release' });

    written(() => {}, { outdir, environment: 'staging' });
    const after = written(() => {}, { outdir });

    expect(after).toMatchObject(before);
    expect(parse(after['staging/flux/kustomization.shop.yaml']).spec.path).toBe('./dist/staging/shop/release');
  });
});

test('an output folder that is a file is reported as a fault', () => {
  const outdir = join(tempFolder(), 'dist');
  writeFileSync(outdir, '');

  expect(() => new GitOpsApp({ outdir }).synth()).toThrow(/outdir = .*\[synth\/cannot-write\]/);
});
