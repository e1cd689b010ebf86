import { expect, onTestFinished, test } from 'vitest';
import { eventually, freshNamespace, kube, ref, restrictedViolations, run, startPrometheus } from './harness';

test('a field that the CRD does not declare is refused', async () => {
  const service = ref('serving.knative.dev/v1/Service', 'web', await freshNamespace());

  await expect(kube.apply({ ...service, spec: { trafic: [] } })).rejects.toThrow(/trafic: field not declared/);
  await kube.apply({ ...service, spec: { traffic: [] } });
  await expect(kube.patch(service, { spec: { trafic: [] } })).rejects.toThrow(/unknown field "spec.trafic"/);
});

test('a dry run stores nothing, and a write is seen by kubectl', async () => {
  const namespace = await freshNamespace();
  const map = { ...ref('v1/ConfigMap', 'settings', namespace), data: { colour: 'red' } };

  await kube.apply(map, { dryRun: true });
  expect(await kube.find(map)).toBeUndefined();
  await kube.create(map);
  await kube.patch(map, [{ op: 'replace', path: '/data/colour', value: 'blue' }]);
  const read = ['get', 'configmap', 'settings', '-n', namespace, '-o', 'jsonpath={.data.colour}'];
  expect(await run('kubectl', read)).toMatchObject({ code: 0, stdout: 'blue' });
  await kube.delete(map);
  expect(await run('kubectl', read)).toMatchObject({ code: 1 });
});

test('a ServiceAccount has no rights that it was not given', async () => {
  const namespace = await freshNamespace();
  const account = await kube.asServiceAccount('default', namespace);

  await expect(account.list('v1/Secret', { namespace })).rejects.toMatchObject({ code: 403 });
});

test('Pod Security names what a template lacks, and passes one that lacks nothing', async () => {
  const container = { name: 'main', image: 'app:1' };
  const securityContext = {
    runAsNonRoot: true,
    allowPrivilegeEscalation: false,
    seccompProfile: { type: 'RuntimeDefault' },
    capabilities: { drop: ['ALL'] },
  };

  expect(await restrictedViolations({ spec: { containers: [container] } })).toEqual([
    expect.stringContaining('runAsNonRoot != true'),
  ]);
  expect(await restrictedViolations({ spec: { containers: [{ ...container, securityContext }] } })).toEqual([]);
});

test('Prometheus sees the rates and values that the test sets', async () => {
  const prometheus = await startPrometheus();
  onTestFinished(prometheus.stop);

  prometheus.expose([
    { name: 'requests_total', labels: { code: '200' }, rate: 90 },
    { name: 'requests_total', labels: { code: '500' }, rate: 10 },
    { name: 'lag', value: Infinity },
  ]);

  await eventually(async () => {
    const [errors] = await prometheus.query(
      'sum(rate(requests_total{code="500"}[3s])) / sum(rate(requests_total[3s]))',
    );
    expect(errors.value).toBeCloseTo(0.1);
  });
  expect(await prometheus.query('lag')).toMatchObject([{ value: Infinity }]);
});
