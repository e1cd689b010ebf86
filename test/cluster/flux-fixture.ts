import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { ref, startFlux, startKubelet, uniqueName } from './harness';
import { scratchFolder } from './harness/processes';

export const FLUX = 'kustomize.toolkit.fluxcd.io';

/**
 * `commit` takes the objects of the Kustomizations `gate` and `release`; the second depends on the first.
 * `spec` is merged into each, and `specs` into those that it names. A string among the objects is a kustomize resource.
 */
export async function setUp(hooks = {}) {
  const namespace = uniqueName();
  const flux = startFlux({ interval: 200, timeout: 500 });
  const kubelet = await startKubelet({ namespaces: [namespace], ...hooks });
  onTestFinished(kubelet.stop);
  onTestFinished(flux.stop);

  async function commit(folders, { spec = {}, specs = {}, ...options } = {}) {
    const checkout = scratchFolder('checkout');
    const kustomizations = Object.keys(folders).map((name) => ({
      ...ref(`${FLUX}/v1/Kustomization`, name, namespace),
      spec: {
        path: `./dist/${name}`,
        sourceRef: { kind: 'GitRepository', name: 'repo' },
        interval: '10m',
        prune: true,
        wait: true,
        dependsOn: name === 'release' ? [{ name: 'gate' }] : [],
        ...spec,
        ...specs[name],
      },
    }));
    for (const [name, objects] of Object.entries({ ...folders, flux: kustomizations })) {
      const folder = join(checkout.path, 'dist', name);
      mkdirSync(folder, { recursive: true });
      const resources = objects.map((object, index) => (typeof object === 'string' ? object : `${index}.yaml`));
      for (const [index, file] of resources.entries())
        if (file !== objects[index]) writeFileSync(join(folder, file), JSON.stringify(objects[index]));
      const index = { apiVersion: 'kustomize.config.k8s.io/v1beta1', kind: 'Kustomization', resources };
      writeFileSync(join(folder, 'kustomization.yaml'), JSON.stringify(index));
    }
    return flux.commit(checkout.path, options).finally(checkout.remove);
  }
  const changes = (revision) =>
    flux.log
      .filter((change) => change.revision === revision && change.kustomization !== 'flux-system')
      .map(({ action, object }) => `${action} ${object.replace(`/${namespace}`, '')}`);
  const map = (name, value = '1', annotations = undefined) => ({
    ...ref('v1/ConfigMap', name),
    metadata: { name, namespace, annotations },
    data: { value },
  });
  return { namespace, flux, kubelet, commit, changes, map };
}
