import { execFileSync, spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ApiObject, Duration } from 'cdk8s';
import { Manifests, ReleaseJob, ReplicaRollout, Task, Upgrade } from 'cdk8s-rollouts';
import { expect } from 'vitest';
import { deployment } from '../cluster/harness/manifests';
import { DEPLOYMENT, image, kube, ref, scenario, startRepository, useErrorGauge } from './harness';

const errors = useErrorGauge();

const VALUES = {
  TEAM: 'checkout',
  PORT: '8080',
  REPLICAS: '2',
  QUOTED: '"007"',
  AWKWARD: 'say "hi" \\ it\'s $HOME\nand more',
  GAUGE: '0',
};
const ENV = {
  whole: '${AWKWARD}',
  inside: 'a ${AWKWARD}!',
  lines: 'first ${AWKWARD}\nsecond ${QUOTED}\n',
  text: '${QUOTED}',
  fallback: '${UNSET:=none}',
  escaped: '$${TEAM} $(whole) $TEAM',
};
const EXPECTED = {
  whole: 'say "hi" \\ it\'s $HOMEand more',
  inside: 'a say "hi" \\ it\'s $HOMEand more!',
  lines: 'first say "hi" \\ it\'s $HOMEand more\nsecond "007"\n',
  text: '007',
  fallback: 'none',
  escaped: '${TEAM} $(whole) $TEAM',
};

const containerOf = ({ spec }) => spec.template.spec.containers[0];
const envOf = (workload) => Object.fromEntries(containerOf(workload).env.map(({ name, value }) => [name, value]));

const define = (tag: string) => (chart, app) => {
  const postBuild = {
    substitute: { REGISTRY: 'registry.invalid' },
    substituteFrom: [{ kind: 'ConfigMap', name: 'variables' }],
  };
  app.configure(chart, { postBuild, labels: { team: 'checkout' }, timeout: Duration.minutes(3) });
  const metadata = { name: 'settings' };
  new ApiObject(chart, 'settings', { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: ENV });

  const container = { image: `\${REGISTRY}/app:${tag}`, env: ENV };
  const web = deployment('web', '', container.image, { replicas: '${REPLICAS}' });
  Object.assign(containerOf(web), {
    env: Object.entries(ENV).map(([name, value]) => ({ name, value })),
    envFrom: [{ configMapRef: metadata }],
    ports: [{ containerPort: '${PORT}' }],
  });
  const target = new ApiObject(chart, 'web', { ...web, metadata: { name: 'web' } });
  new ReleaseJob(chart, 'migrate', { container });
  new ReleaseJob(chart, 'script', { container: { image: image(tag), args: ['${x[@]} $$'] }, substitute: false });
  const patch = Task.patch({ apiVersion: 'v1', kind: 'ConfigMap', name: '${TEAM}' }, { data: ENV });
  new Upgrade(chart, 'data', { to: '1', onInstall: 'run', versions: [{ version: '1', pre: patch }] });
  const metrics = [errors('target', { query: 'vector(${GAUGE})' })];
  const analysis = { interval: Duration.seconds(2), threshold: 2, metrics };
  new ReplicaRollout(chart, 'rollout', { target, port: 80, steps: [33], analysis });
};

scenario(
  'variables reach canary pods, Jobs, patches and config copies as they reach the release',
  ['flux'],
  async (context) => {
    const repository = await startRepository(context);
    const { namespace } = repository;
    const setValues = (data) => kube.apply({ ...ref('v1/ConfigMap', 'variables', namespace), data });
    await setValues(VALUES);
    await kube.apply(ref('v1/ConfigMap', 'checkout', namespace));
    const ofRole = (role) => (object) =>
      object.metadata.labels?.['cdk8s-rollouts/role'] === role ? containerOf(object) : undefined;
    const canaries = repository.record(DEPLOYMENT, ofRole('canary'));
    const tasks = repository.record('batch/v1/Job', ofRole('task'));

    await repository.commit(define('1'));
    await repository.released();
    await repository.commit(define('2'));
    await repository.released();

    const web = await repository.get(DEPLOYMENT, 'web');
    expect([envOf(web), web.spec.replicas]).toEqual([EXPECTED, 2]);
    expect(containerOf(web)).toMatchObject({ image: image('2'), ports: [{ containerPort: 8080 }] });
    expect(canaries).toEqual([{ ...containerOf(web), envFrom: expect.anything(), lifecycle: expect.anything() }]);
    for (const name of ['settings', canaries[0].envFrom[0].configMapRef.name, 'checkout'])
      expect((await repository.get('v1/ConfigMap', name)).data).toEqual(EXPECTED);
    expect(tasks.map(({ image, env, args }) => [image, env ?? args])).toEqual(
      ['1', '2'].flatMap((tag) => [
        [image(tag), containerOf(web).env],
        [image(tag), ['${x[@]} $$']],
      ]),
    );

    // A new value alone reaches the release with no canary and no Job, and does not break the immutable templates.
    await setValues({ ...VALUES, QUOTED: '"008"' });
    await repository.push();
    await repository.released();
    expect(envOf(await repository.get(DEPLOYMENT, 'web')).text).toBe('008');
    expect([canaries.length, tasks.length]).toEqual([1, 4]);
  },
);

scenario(
  'a SOPS Secret is decrypted, and then substituted, before a release Job needs it',
  ['flux'],
  async (context) => {
    context.skip(
      ['sops', 'age-keygen'].some((tool) => spawnSync(tool, ['--version']).error),
      'NOT RUN. Missing: sops or age',
    );
    const postBuild = { substitute: { HOST: 'db' } };
    const repository = await startRepository(context, { app: { flux: { decryption: { secret: 'age' }, postBuild } } });
    const { namespace } = repository;
    const key = execFileSync('age-keygen', { encoding: 'utf8', stdio: 'pipe' });
    await kube.apply({ ...ref('v1/Secret', 'age', namespace), stringData: { 'test.agekey': key } });
    const file = join(repository.checkout, 'secret.yaml');
    writeFileSync(
      file,
      `apiVersion: v1\nkind: Secret\nmetadata:\n  name: database\n  namespace: ${namespace}\nstringData:\n  url: postgres://\${HOST}/shop\n`,
    );
    const [recipient] = /age1\w+/.exec(key);
    execFileSync('sops', ['--encrypt', '--in-place', '--age', recipient, '--encrypted-regex', '^stringData$', file]);

    await repository.commit((chart) => {
      new Manifests(chart, 'secret', { path: file });
      new ReleaseJob(chart, 'migrate', {
        container: { image: image('1'), env: { URL: { secret: 'database', key: 'url' } } },
      });
    });
    await repository.released();
    expect(atob((await repository.get('v1/Secret', 'database')).data.url)).toBe('postgres://db/shop');
  },
);
