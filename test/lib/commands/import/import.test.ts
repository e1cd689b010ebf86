import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { runInNewContext } from 'node:vm';
import { JsonPatch } from 'cdk8s';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { jsonPatch } from '../../../../lib/commands/import/diff';
import { printProgram } from '../../../../lib/commands/import/print';
import { Code } from '../../../../lib/commands/import/syntax';
import { synthEveryProp } from '../../../constructs/knative/every-prop';
import { readTree } from '../../../support/app';
import { rollouts } from '../../../support/cli';
import { projectFolder, typeErrors } from '../../../support/project';

/** Imports objects from standard input, and runs the program that comes out. */
function roundTrip(input: string | object[], ...flags: string[]) {
  const cwd = projectFolder();
  const text = typeof input === 'string' ? input : input.map((object) => stringify(object)).join('---\n');
  const imported = rollouts(['import', '-', '--out', 'main.ts', '--format', 'json', ...flags], { cwd, input: text });
  expect(imported).toMatchObject({ status: 0, stderr: '' });
  expect(spawnSync(process.execPath, ['--import', 'tsx', 'main.ts'], { cwd, encoding: 'utf8' })).toMatchObject({
    status: 0,
    stderr: '',
  });

  const files = Object.entries(readTree(join(cwd, 'dist'))).filter(
    ([path]) => !/^flux\/[^/]+$|\/kustomization\.yaml$/.test(path),
  );
  const texts = files.map(([, content]) => content);
  return {
    cwd,
    texts,
    objects: texts.map((one) => parse(one)),
    code: readFileSync(join(cwd, 'main.ts'), 'utf8'),
    result: JSON.parse(imported.stdout),
  };
}

const metadata = { name: 'web', namespace: 'shop' };
const pods = { metadata: { labels: { app: 'web' } }, spec: { containers: [{ name: 'web', image: 'acme/web:1' }] } };
const deployment = {
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata,
  spec: { selector: { matchLabels: { app: 'web' } }, template: pods },
};
const canary = {
  apiVersion: 'flagger.app/v1beta1',
  kind: 'Canary',
  metadata,
  spec: {
    targetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' },
    revertOnDeletion: true,
    service: { port: 80, timeout: '1m30s' },
    analysis: {
      interval: '1m',
      threshold: 2,
      stepWeights: [10],
      metrics: [{ name: 'request-success-rate', interval: '1m', threshold: 99 }],
    },
  },
};

test('any JSON value is printed as code that gives that value and does nothing else', () => {
  const tricky = fc.constantFrom(
    '`${process.exit(1)}`\n'.repeat(4),
    "');evil('",
    '\\',
    '\u2028',
    '\u202e',
    '\r\n',
    '__proto__',
    'a \n'.repeat(20),
  );
  const text = fc.oneof(
    tricky,
    fc.string({ unit: 'binary', maxLength: 80 }),
    fc.array(tricky).map((parts) => parts.join('')),
  );
  const value = fc.oneof(fc.jsonValue(), text, fc.array(fc.tuple(text, text)).map(Object.fromEntries));

  fc.assert(
    fc.property(value, (given) => {
      const source = printProgram([{ code: Code.call(['take'], given) }]).replace(/^import .*/, '');
      const taken = [];
      runInNewContext(source, { take: (one) => taken.push(JSON.stringify(one)) });
      expect(taken.map((one) => JSON.parse(one))).toEqual([JSON.parse(JSON.stringify(given))]);
    }),
    { seed: 8, numRuns: 1000 },
  );
});

test('the patch between two objects turns the one into the other', () => {
  const key = fc.constantFrom('a', 'b', 'a/b', '~1', '');
  const { map } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(null, 0, 'x'),
      fc.array(tie('value'), { maxLength: 2 }),
      tie('map'),
    ),
    map: fc.dictionary(key, tie('value'), { noNullPrototype: true }),
  }));

  fc.assert(
    fc.property(map, map, (from, to) => {
      const patches = jsonPatch(from, to).map(({ op, path, value }) => JsonPatch[op](path, value));
      expect(JsonPatch.apply(structuredClone(from), ...patches)).toEqual(to);
    }),
    { seed: 8, numRuns: 500 },
  );
});

test('a Canary is typed and gains none of our defaults, and what no prop can say is a patch', () => {
  const { objects, code, result, cwd } = roundTrip([deployment, canary]);

  expect(objects).toEqual([canary, deployment]);
  expect(code).toContain('target: webDeployment,');
  expect(code).toContain("addJsonPatch(JsonPatch.replace('/spec/service/timeout', '1m30s'));");
  expect(result).toMatchObject({ objects: 2, typed: 0, patched: 1, waived: [] });
  expect(typeErrors(cwd)).toBe('');
});

test('a mistake is reported and carried over under a waiver, not fixed', () => {
  const { objects, result } = roundTrip([{ ...deployment, spec: { ...deployment.spec, replicas: 3 } }, canary]);

  expect(result.waived).toMatchObject([
    {
      rule: 'flagger/replicas-in-git',
      severity: 'error',
      where: 'standard input:1',
      object: expect.stringMatching(/^Deployment /),
    },
  ]);
  expect(objects.map(({ kind }) => kind)).toEqual(['Canary', 'Deployment']);
  expect(objects[1].spec.replicas).toBe(3);
  expect(Object.keys(objects[1].metadata.annotations)).toEqual(['waive.cdk8s-rollouts/flagger.replicas-in-git']);
});

test('a Knative Service with every prop comes back typed, with the same spec', () => {
  const service = synthEveryProp().one('Service');
  const { objects, code } = roundTrip([service]);

  expect(objects[0].spec).toEqual(service.spec);
  expect(code).toContain('new KnativeService(');
});

test('a dump loses what the server wrote, and the objects that controllers made', () => {
  const dumped = {
    uid: 'u',
    resourceVersion: '7',
    generation: 2,
    creationTimestamp: '2026-01-01T00:00:00Z',
    managedFields: [{}],
  };
  const service = { apiVersion: 'v1', kind: 'Service', metadata, spec: { ports: [{ port: 80 }] } };
  const annotations = {
    'deployment.kubernetes.io/revision': '3',
    'kubectl.kubernetes.io/last-applied-configuration': '{}',
  };
  const items = [
    {
      ...deployment,
      metadata: { ...metadata, ...dumped, annotations, labels: { 'kustomize.toolkit.fluxcd.io/name': 'apps' } },
      status: { replicas: 1 },
    },
    {
      ...service,
      metadata: { ...metadata, ...dumped },
      spec: { ...service.spec, clusterIP: '10.0.0.1', clusterIPs: ['10.0.0.1'] },
    },
    {
      ...deployment,
      metadata: {
        ...metadata,
        ...dumped,
        name: 'web-primary',
        ownerReferences: [{ kind: 'Canary', controller: true }],
      },
    },
  ];
  const { objects, result } = roundTrip([{ apiVersion: 'v1', kind: 'List', items }]);

  expect(objects).toEqual([deployment, service]);
  expect(result.skipped).toMatchObject([{ reason: 'Deployment shop/web-primary is created by its Canary' }]);
});

test('an encrypted Secret, a null and a key that cdk8s cannot hold all come through', () => {
  const secret =
    'apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\n  namespace: shop\ndata:\n  z: ENC[z]\n  a: ENC[a]\nsops:\n  mac: ENC[m]\n';
  const widget = (name, spec) => ({ apiVersion: 'acme.io/v1', kind: 'Widget', metadata: { ...metadata, name }, spec });
  const widgets = [widget('a', { unset: null }), widget('b', { constructor: '`${a}`' })];
  const { texts, objects, code } = roundTrip([secret, ...widgets.map((one) => stringify(one))].join('---\n'));

  expect(texts[0]).toContain(secret);
  expect(code).toContain('decryption: {}');
  expect(objects.slice(1)).toEqual(widgets);
});

test('image automation becomes a construct, and the marked tag moves to the lock and comes back from it', () => {
  const flux = (kind, spec) => ({
    apiVersion: 'image.toolkit.fluxcd.io/v1',
    kind,
    metadata: { name: 'shop', namespace: 'flux-system' },
    spec,
  });
  const repository = flux('ImageRepository', { image: 'acme/web', interval: '1m0s' });
  const policy = flux('ImagePolicy', { imageRepositoryRef: { name: 'shop' }, policy: { semver: { range: '1.x' } } });
  const marker = '# {"$imagepolicy": "flux-system:shop"}';
  const text = [repository, policy, deployment].map((one) => stringify(one)).join('---\n');
  const { objects, texts, code, cwd } = roundTrip(text.replace('acme/web:1', `$& ${marker}`));

  expect(objects).toEqual([policy, repository, deployment]);
  expect(texts[2]).toContain(`image: acme/web:1 ${marker}`);
  expect(readFileSync(join(cwd, 'rollouts.lock.yaml'), 'utf8')).toContain(`acme/web:1 ${marker}`);
  expect(code).toContain("new ImageAutomation(app, 'shop-image'");
  expect(code).not.toContain('acme/web:1');
  expect(typeErrors(cwd)).toBe('');
});

test("no chart takes the name of Flux's own Kustomization, and --namespace places objects that have none", () => {
  const { cwd, objects } = roundTrip(
    [{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a' } }],
    '--namespace',
    'flux-system',
  );

  expect(objects[0].metadata.namespace).toBe('flux-system');
  expect(readdirSync(join(cwd, 'dist'))).toEqual(['flux', 'flux-system-objects']);
});

test('a file is replaced only with --force', () => {
  const cwd = projectFolder();
  writeFileSync(join(cwd, 'main.ts'), 'mine');
  const run = (...flags) =>
    rollouts(['import', '-', '--out', 'main.ts', ...flags], { cwd, input: stringify(deployment) });

  expect(run()).toMatchObject({ status: 2, stderr: expect.stringContaining('--force') });
  expect(readFileSync(join(cwd, 'main.ts'), 'utf8')).toBe('mine');
  expect(run('--force').status).toBe(0);
  expect(readFileSync(join(cwd, 'main.ts'), 'utf8')).toContain('new ApiObject(');
});

test.each([
  ['broken YAML', 'a: [1\n', /standard input:1: This is not valid YAML/],
  ['no object', 'replicas: 2\n', /contains no Kubernetes objects/],
  [
    'one object twice',
    [deployment, deployment].map((one) => stringify(one)).join('---\n'),
    /is in both standard input:1 and/,
  ],
])('%s is refused, and nothing is written', (_what, input, said) => {
  const cwd = projectFolder();

  expect(rollouts(['import', '-', '--out', 'main.ts'], { cwd, input })).toMatchObject({
    status: 2,
    stdout: '',
    stderr: expect.stringMatching(said),
  });
  expect(existsSync(join(cwd, 'main.ts'))).toBe(false);
});
