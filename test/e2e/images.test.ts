import { ImageAutomation, ReleaseJob } from 'cdk8s-rollouts';
import { expect } from 'vitest';
import { readTree } from '../support/app';
import { DEPLOYMENT, declareDeployment, eventually, kube, PATIENT, scenario, startRepository, tagOf } from './harness';

const DIGEST = `sha256:${'ab'.repeat(32)}`;

/** `web` goes straight into the output. A Job is derived from `api`, so only the lock may be marked for that one. */
function define(chart, app) {
  const follow = (name, props = {}) => {
    const repository = `registry.invalid/${name}`;
    new ImageAutomation(app, name, { repository, initialTag: '1.0.0', policy: { semver: '1.x' }, ...props });
    return repository;
  };
  // Text that a YAML library is apt to write back in another way.
  const env = [
    { name: 'SCRIPT', value: 'set -e\n\necho "$1" # done\n' },
    { name: 'SPACED', value: 'a \nb' },
    { name: 'LONG', value: 'word '.repeat(60).trim() },
    ...['on', '1.10', '', 'é 日本語 🚀', "it's: #1", '12:30'].map((value, position) => ({
      name: `V${position}`,
      value,
    })),
  ];
  const runs = (name, image) => {
    const template = {
      metadata: { labels: { app: name } },
      spec: { containers: [{ name, image, env, resources: {} }] },
    };
    declareDeployment(chart, '', { template }, name);
  };
  runs('web', follow('web'));
  runs('pinned', follow('pinned', { digestReflectionPolicy: 'IfNotPresent' }));
  runs('build', follow('build', { initialTag: 'first', policy: { numerical: 'asc' } }));
  const api = follow('api');
  runs('api', api);
  new ReleaseJob(chart, 'migrate', { container: { image: api, command: ['migrate'] } });
}

scenario(
  "image automation's commit changes the marked values and no other byte",
  ['flux', 'images'],
  async (context) => {
    const repository = await startRepository(context);
    const { namespace, checkout, git } = repository;
    const files = () =>
      Object.fromEntries(Object.entries(readTree(checkout)).filter(([path]) => !path.startsWith('.git/')));
    await repository.commit(define);
    await repository.released();
    await repository.released('image-automation');
    const before = files();

    // What image-reflector-controller would report. `1.10` is a tag that YAML takes for a number.
    const found = {
      web: { tag: '1.1.0' },
      pinned: { tag: '1.2.0', digest: DIGEST },
      build: { tag: '1.10' },
      api: { tag: '1.3.0' },
    };
    for (const policy of await kube.list('image.toolkit.fluxcd.io/v1/ImagePolicy', { namespace })) {
      const name = Object.keys(found).find((one) => policy.metadata.name.endsWith(one));
      await kube.patchStatus(policy, { latestRef: { name: `registry.invalid/${name}`, ...found[name] } });
    }
    await eventually(async () => {
      await git('pull', '--ff-only', 'origin', 'main');
      for (const { tag } of Object.values(found)) expect(files()['rollouts.lock.yaml']).toContain(tag);
    }, PATIENT);
    const after = files();

    const withoutMarked = (tree) =>
      Object.entries(tree).map(([path, text]) => [path, text.replace(/: \S+( # \{"\$imagepolicy": )/g, ':$1')]);
    expect(withoutMarked(after)).toEqual(withoutMarked(before));
    expect(Object.keys(after).filter((path) => after[path] !== before[path])).toEqual([
      'dist/shop/release/deployment.build.yaml',
      'dist/shop/release/deployment.pinned.yaml',
      'dist/shop/release/deployment.web.yaml',
      'rollouts.lock.yaml',
    ]);

    await repository.push();
    await repository.released();
    const live = async (name) => (await repository.get(DEPLOYMENT, name)).spec.template.spec.containers[0].image;
    expect(await Promise.all(Object.keys(found).map(live))).toEqual([
      'registry.invalid/web:1.1.0',
      `registry.invalid/pinned:1.2.0@${DIGEST}`,
      'registry.invalid/build:1.10',
      'registry.invalid/api:1.0.0',
    ]);

    // The synth that CI runs next brings what is derived, and finds the rest as it would have written it.
    repository.synth(define);
    const changed = (await git('diff', '--name-only', '--diff-filter=M')).split('\n');
    expect(changed.filter((path) => /lock|release/.test(path))).toEqual(['dist/shop/release/deployment.api.yaml']);
    await repository.push();
    await repository.released();
    expect(tagOf(await repository.get(DEPLOYMENT, 'api'))).toBe('1.3.0');
  },
);
