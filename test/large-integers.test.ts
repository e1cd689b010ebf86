import * as cdk8s from 'cdk8s';
import * as library from 'cdk8s-rollouts';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { contentHash } from '../lib/base/hash';
import { exactInteger, parseJson, stringifyJson } from '../lib/base/json-text';
import { programFor } from '../lib/commands/import/program';
import { asOneFile } from '../lib/commands/import/source-files';
import { renderText } from '../lib/commands/plan/text';
import { send } from '../lib/runner/core/http';
import { readManifests } from '../lib/sources/files/read-manifests';
import { emitYaml } from '../lib/yaml/emit';
import { planFolders } from './lib/commands/plan/commits';
import { commitOf } from './lib/runner/fake/commit';
import { analysis, clusterAt, measure } from './lib/runner/scenarios';
import { mock } from './lib/runner/sources/mocks';
import { deployment } from './lib/runner/workloads';
import { shop } from './support/app';
import { add } from './support/objects';
import { checked, checkoutOf } from './support/repository';

const MAX = 9223372036854775807n;
const topic = (limit: bigint) =>
  `{"apiVersion": "kafka.strimzi.io/v1", "kind": "KafkaTopic", "metadata": {"name": "t", "namespace": "shop"}, "spec": {"limit": ${limit}}}`;
const objectIn = (text: string) => readManifests(text, 'a.yaml').manifests[0].object;

test('any 64-bit integer keeps its digits through JSON and YAML, beside text that looks like one', () => {
  fc.assert(
    fc.property(fc.bigInt(-MAX - 1n, 2n * MAX + 1n), fc.string(), (integer, text) => {
      const value = {
        n: exactInteger(integer),
        [`${text}"${integer}`]: [`${integer}`, `\\":${integer}`, 0.1234567890123456],
      };
      expect(stringifyJson(value)).toContain(`"n":${integer},`);
      expect(emitYaml(value)).toContain(`"n": ${integer}\n`);
      expect(parseJson(stringifyJson(value))).toEqual(value);
      for (const written of [stringifyJson(value), emitYaml(value)])
        expect(readManifests(written, 'a').others[0].value).toEqual(value);
    }),
    { seed: 19, numRuns: 200 },
  );
});

test('the last digit changes a hash, and an integer that was never rounded keeps its hash', () => {
  expect(contentHash(objectIn(topic(MAX)))).not.toBe(contentHash(objectIn(topic(MAX - 1n))));
  for (const limit of [2n ** 53n, 10n ** 18n, 9223372036854776000n])
    expect(contentHash(objectIn(topic(limit)))).toBe(contentHash(JSON.parse(topic(limit))));
});

test('Manifests, its patches and a plain object write every digit', () => {
  const { app, chart } = shop();
  const manifests = new library.Manifests(chart, 'kafka', { yaml: topic(MAX) });
  manifests.patch('KafkaTopic', 't', { spec: { merged: MAX - 1n } });
  manifests.get('KafkaTopic', 't').addJsonPatch(cdk8s.JsonPatch.add('/spec/small', 1));
  add(chart, 'acme.example/v1/Thing', 'it', { spec: { large: -MAX, three: 3n } });

  const output = app.synthYaml();
  expect(output).toContain(`limit: ${MAX}\n  merged: ${MAX - 1n}\n  small: 1\n`);
  expect(output).toContain(`large: -${MAX}\n  three: 3\n`);
});

test('import writes a bigint, also in a kind that has a typed construct', () => {
  const spec = `{containers: [{image: 'acme/web:1'}], tolerations: [{operator: Exists, tolerationSeconds: ${MAX}}]}`;
  const service = `{apiVersion: serving.knative.dev/v1, kind: Service, metadata: {name: web, namespace: shop}, spec: {template: {spec: ${spec}}}}`;
  const inputs = [topic(MAX), service].map((text) => ({ object: objectIn(text), markers: [] }));

  const code = asOneFile(programFor(inputs, { title: 'main' }, { ...cdk8s, ...library }));

  expect(code.match(/\w+: 9\d+n?/g)).toEqual([`limit: ${MAX}n`, `tolerationSeconds: ${MAX}n`]);
});

test('plan shows a change in the last digit, and check has nothing to say of it', () => {
  const [before, after] = [MAX, MAX - 1n].map((limit) => checkoutOf({ 'topic.yaml': topic(limit) }));
  const report = planFolders(before, after);

  expect(renderText(report, { hasColor: false, width: Infinity })).toContain(`spec.limit: ${MAX} → ${MAX - 1n}`);
  expect(stringifyJson(report)).toContain(`"before":${MAX},"after":${MAX - 1n}`);
  const pod = `{containers: [{name: a, image: 'a:1'}], tolerations: [{operator: Exists, effect: NoExecute, tolerationSeconds: ${MAX}}]}`;
  expect(
    checked({ 'pod.yaml': `{apiVersion: v1, kind: Pod, metadata: {name: a, namespace: a}, spec: ${pod}}` }).findings,
  ).toEqual([]);
});

test('the runner reads every digit from the API', async () => {
  const server = await mock(() => ({ body: topic(MAX) }));
  expect((await send({ method: 'GET', url: server.url, headers: {} })).body).toMatchObject({ spec: { limit: MAX } });
});

test('the runner puts every digit back when it rolls a release back', async () => {
  const at = (seconds: bigint) =>
    commitOf((chart) => {
      const { spec, ...rest } = deployment(new cdk8s.Chart(new cdk8s.App(), 'draft'), 'web', 1, 2).toJson();
      spec.template.spec.tolerations = [{ operator: 'Exists', effect: 'NoExecute', tolerationSeconds: seconds }];
      const target = new cdk8s.ApiObject(chart, 'web', { ...rest, spec });
      const watched = { ...analysis, hold: undefined, watch: cdk8s.Duration.seconds(8) };
      new library.ReplicaRollout(chart, 'rollout', { target, port: 8080, steps: [50], analysis: watched });
    });
  const cluster = await clusterAt(at(MAX));
  const serving = () =>
    cluster.api.get('apps/deployments/shop/web').spec.template.spec.tolerations[0].tolerationSeconds;
  measure(cluster, () => (serving() === MAX - 1n && !cluster.ledger.rollouts.rollout.open ? 9 : 0));

  await cluster.deliver(at(MAX - 1n));

  expect(cluster.ledger.rollouts.rollout.rejected).toHaveLength(1);
  expect(serving()).toBe(MAX);
});
