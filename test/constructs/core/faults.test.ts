import { App, Chart, Duration, JsonPatch, Testing } from 'cdk8s';
import * as kplus from 'cdk8s-plus-34';
import { KnativeService, SynthError, waive } from 'cdk8s-rollouts';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { isQualifiedName } from '../../../lib/base/names';
import { RULES, waiverKey } from '../../../lib/rules/engine';
import { errorsOf, readTree, shop, synth, tempFolder } from '../../support/app';
import { add, running } from '../../support/objects';
import { rulesIn } from '../../support/rules';

const container = { image: 'ghcr.io/acme/web:1' };
const withTtl = running({}, { ttlSecondsAfterFinished: 60 });

describe('faults', () => {
  test('of props, objects and validations are reported together', () => {
    const { app, chart } = shop({ enviroment: 'staging' });
    new KnativeService(chart, 'web', { container, trafic: [] });
    add(chart, 'batch/v1/Job', 'once', withTtl);
    chart.node.addValidation({ validate: () => ['The shop needs an owner.'] });

    expect(
      errorsOf(app)
        .map(({ path, rule }) => `${path} ${rule}`)
        .sort(),
    ).toEqual([' props/unknown', 'shop synth/validation', 'shop/once flux/job-with-ttl', 'shop/web props/unknown']);
  });

  test('each show the path, the prop as it was written, the value, the rule and the fix', () => {
    const { app, chart } = shop();
    new KnativeService(chart, 'web', { container: { image: 'ghcr.io/Acme/web' } });

    expect(() => app.synthYaml()).toThrow(
      /^error: shop\/web, container\.image = 'ghcr\.io\/Acme\/web' \[kubernetes\/invalid-image\]\n {2}\S.*\n {2}Fix: \S.*\n\nSynth failed with 1 error\.$/,
    );
  });

  test('in a cdk8s-plus construct name that construct and the field', () => {
    const { app, chart } = shop();
    new kplus.Deployment(chart, 'api', { containers: [{ image: 'api:' }] });

    expect(errorsOf(app)).toMatchObject([
      { path: 'shop/api', prop: 'spec.template.spec.containers[0].image', value: 'api:' },
    ]);
  });

  test('show a Duration and a construct as a reader knows them, and cut a long value short', () => {
    const { app, chart } = shop();
    app.configure(chart, { shard: Duration.seconds(5), name: chart, path: `/${'x'.repeat(5000)}` });

    expect(() => app.synthYaml()).toThrow(/path = '\/x{1,200}… [\s\S]*shard = 5 seconds [\s\S]*name = <shop> /);
  });

  test('leave the last good tree as it was', () => {
    const { app, chart } = shop({ outdir: tempFolder() });
    app.synth();
    const before = readTree(app.outdir);
    add(chart, 'v1/ConfigMap', 'sound');
    add(chart, 'v1/ConfigMap', 'Faulty');

    expect(() => app.synth()).toThrow(SynthError);
    expect(readTree(app.outdir)).toEqual(before);
  });
});

describe('an object that cannot be written', () => {
  test.each([
    [{ spec: { replicas: Number.NaN } }, 'spec.replicas'],
    [{ spec: { limits: [1, Infinity] } }, 'spec.limits[1]'],
    [{ spec: { size: 2n ** 64n } }, 'spec.size'],
    [{ spec: { run: () => 1 } }, 'spec.run'],
    [{ spec: { text: '🚀'.slice(0, 1) } }, 'spec.text'],
    [{ spec: { ['🚀'.slice(0, 1)]: 1 } }, 'spec["\\ud83d"]'],
    [{ spec: { every: Duration.seconds(1) } }, undefined],
    [{ metadata: { name: '' } }, 'metadata.name'],
    [{ metadata: { namespace: 3 } }, 'metadata.namespace'],
  ])('is refused, naming the field: %o', (content, prop) => {
    const { app, chart } = shop();
    add(chart, 'acme.example/v1/Thing', 'it', content);

    expect(errorsOf(app).map((error) => [error.rule, error.path, error.prop])).toEqual([
      ['synth/cannot-render', 'shop/it', prop],
    ]);
  });

  test.each([
    ['a failed patch', (secret) => secret.addJsonPatch(JsonPatch.add('/no/such/path', 1))],
    ['broken Unicode', (secret) => secret.addJsonPatch(JsonPatch.add('/stringData/other', 'hunter2\ud83d'))],
    ['a rule', (secret) => secret.addJsonPatch(JsonPatch.add('/stringData/other', 'hunter2\x7f'))],
  ])("never shows a Secret's data, after %s", (_, spoil) => {
    const { app, chart } = shop();
    spoil(add(chart, 'v1/Secret', 'db', { stringData: { password: 'hunter2' } }));

    expect(errorsOf(app)).toHaveLength(1);
    expect(JSON.stringify(errorsOf(app))).not.toContain('hunter2');
  });
});

describe('under a plain App', () => {
  test('Testing.synth gives the objects alone', () => {
    const chart = Testing.chart();
    new KnativeService(chart, 'web', { container });

    expect(Testing.synth(chart)).toMatchObject([{ kind: 'Service', metadata: { name: 'web' } }]);
  });

  test('Testing.synth throws every fault', () => {
    const chart = Testing.chart();
    new KnativeService(chart, 'web', {});
    new KnativeService(chart, 'api', { container: { image: 'api:' } });

    expect(() => Testing.synth(chart)).toThrow(/props\/missing[\s\S]*kubernetes\/invalid-image[\s\S]*2 errors/);
  });

  test('a fault writes no file, and the rules about Flux stay quiet', () => {
    const app = new App({ outdir: tempFolder() });
    const chart = new Chart(app, 'shop');
    new KnativeService(chart, 'web', { container });
    add(chart, 'batch/v1/Job', 'once', withTtl);
    expect(app.synthYaml()).toContain('ttlSecondsAfterFinished');

    new KnativeService(chart, 'api', {});

    expect(() => app.synth()).toThrow(SynthError);
    expect(readTree(app.outdir)).toEqual({});
  });

  test('a warning is shown once, though cdk8s validates once for each chart', () => {
    const stderr = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
    onTestFinished(() => stderr.mockRestore());
    const app = new App();
    for (const [id, dependsOn] of [
      ['a', []],
      ['b', [{ name: 'a' }]],
    ]) {
      const chart = new Chart(app, id);
      new KnativeService(chart, `web-${id}`, { container });
      add(chart, 'kustomize.toolkit.fluxcd.io/v1/Kustomization', id, { spec: { sourceRef: { name: id }, dependsOn } });
    }

    app.synthYaml();

    expect(stderr.mock.calls.join().match(/flux\/dependency-on-other-source/g)).toHaveLength(1);
  });
});

describe('waive', () => {
  test('silences one rule for one construct, with the reason in the YAML', () => {
    const { app, chart } = shop();
    waive(add(chart, 'batch/v1/Job', 'sweep', withTtl), 'flux/job-with-ttl', 'It should repeat');

    const job = synth(app).one('Job');
    expect(job.metadata.annotations).toEqual({ 'waive.cdk8s-rollouts/flux.job-with-ttl': 'It should repeat' });
    expect(rulesIn([job])).toEqual([]);

    add(chart, 'batch/v1/Job', 'other', withTtl);
    expect(errorsOf(app)).toMatchObject([{ path: 'shop/other' }]);
  });

  test('on a chart covers all its objects, and leaves the other rules on', () => {
    const { app, chart } = shop();
    for (const name of ['sweep', 'Faulty']) add(chart, 'batch/v1/Job', name, withTtl);
    waive(chart, 'flux/job-with-ttl', 'They should repeat');

    expect(errorsOf(app)).toMatchObject([{ rule: 'kubernetes/invalid-name' }]);
  });

  test.each([
    ['flux/job-with-tll', 'A reason', { prop: 'rule', fix: "Did you mean 'flux/job-with-ttl'?" }],
    ['props/missing', 'A reason', { prop: 'rule', fix: expect.stringContaining('Props cannot be waived') }],
    ['flux/job-with-ttl', ' ', { prop: 'reason' }],
    ['flux/job-with-ttl', undefined, { prop: 'reason' }],
  ])('of %s for the reason %j is refused', (rule, reason, expected) => {
    const { app, chart } = shop();
    waive(chart, rule, reason);

    expect(errorsOf(app)).toMatchObject([expected]);
  });

  test('can name every rule: each has an id of its own that makes a valid annotation', () => {
    const ids = RULES.map(({ id }) => id);

    expect(new Set(ids).size).toBe(ids.length);
    expect(ids.filter((id) => !/^[a-z]+\/[a-z0-9-]+$/.test(id) || !isQualifiedName(waiverKey(id)))).toEqual([]);
  });
});
