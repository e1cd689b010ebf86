import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { stringify } from 'yaml';
import { checkRepository } from '../../lib/commands/check/check';
import { readRepository } from '../../lib/sources/read-repository';
import { condition, eventually, freshNamespace, KUSTOMIZATION, kube, ref, scenario, startRepository } from './harness';

// Each scenario commits what a rule reports about a Kustomization, and sees the harm that the rule foretells.

const SOON = { timeout: 180_000, interval: 1000 };

async function start(context) {
  const repository = await startRepository(context);
  const { checkout, namespace } = repository;
  return {
    ...repository,
    /** Commits the Kustomization `app` with its objects, and gives the rules that report them. */
    async commitApp(spec: object, objects: object[]) {
      const sourceRef = { kind: 'GitRepository', name: 'repository' };
      const app = {
        ...ref(KUSTOMIZATION, 'app', namespace),
        spec: { interval: '10m', path: './app', prune: true, sourceRef, ...spec },
      };
      for (const [folder, list] of Object.entries({ 'dist/flux': [app], app: objects })) {
        mkdirSync(join(checkout, folder), { recursive: true });
        writeFileSync(join(checkout, folder, 'all.yaml'), list.map((one) => stringify(one)).join('---\n'));
      }
      await repository.push();
      return checkRepository(readRepository(['.'], { cwd: checkout, env: {} }), {}).findings.map(({ rule }) => rule);
    },
    failsWith: (pattern: RegExp) =>
      eventually(
        async () => expect(condition(await repository.get(KUSTOMIZATION, 'app'), 'Ready')?.message).toMatch(pattern),
        SOON,
      ),
  };
}

scenario(
  "with no decryption, Flux applies encrypted 'stringData' as it is, and fails on 'data'",
  ['flux'],
  async (context) => {
    const { commitApp, applied, failsWith, get, namespace } = await start(context);
    const secret = (field: string) => ({
      ...ref('v1/Secret', 'a', namespace),
      [field]: { token: 'ENC[a]' },
      sops: { mac: 'ENC[b]' },
    });
    expect(await commitApp({}, [secret('stringData')])).toContain('flux/missing-decryption');
    await applied('app');
    expect((await get('v1/Secret', 'a')).data).toEqual({ token: btoa('ENC[a]') });

    await commitApp({}, [secret('data')]);
    await failsWith(/configuring decryption is required/);
  },
);

scenario('a variable with a dash fails the build, although nothing uses it', ['flux'], async (context) => {
  const { commitApp, failsWith, namespace } = await start(context);
  const rules = await commitApp({ postBuild: { substitute: { 'client-id': 'a' } } }, [
    ref('v1/ConfigMap', 'a', namespace),
  ]);

  await failsWith(/'client-id' var name is invalid/);
  expect(rules).toContain('flux/invalid-variable');
});

scenario('a Kustomization never applies the ConfigMap that it takes its variables from', ['flux'], async (context) => {
  const { commitApp, failsWith, namespace } = await start(context);
  const postBuild = { substituteFrom: [{ kind: 'ConfigMap', name: 'a' }] };
  const rules = await commitApp({ postBuild }, [{ ...ref('v1/ConfigMap', 'a', namespace), data: { a: 'a' } }]);

  await failsWith(/substitute from 'ConfigMap\/a' error/);
  expect(rules).toContain('flux/variables-applied-too-late');
});

scenario(
  'removing a Namespace that targetNamespace has renamed deletes that other namespace',
  ['flux'],
  async (context) => {
    const { commitApp, applied } = await start(context);
    const targetNamespace = await freshNamespace('other');
    const settings = ref('v1/ConfigMap', 'a');
    const rules = await commitApp({ targetNamespace }, [ref('v1/Namespace', 'preview'), settings]);
    await applied('app');
    expect(await kube.find(ref('v1/Namespace', 'preview'))).toBeUndefined();

    await commitApp({ targetNamespace }, [settings]);

    await eventually(async () => {
      const other = await kube.find(ref('v1/Namespace', targetNamespace));
      return !other || other.metadata.deletionTimestamp !== undefined;
    }, SOON);
    expect(rules).toContain('flux/target-namespace-renames-namespace');
  },
);
