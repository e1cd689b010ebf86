import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempFolder } from '../support/app';
import { ref, run } from './harness';

const ROOT = {
  ...ref('kustomize.toolkit.fluxcd.io/v1/Kustomization', 'root', 'flux-system'),
  spec: { interval: '10m', prune: true, sourceRef: { kind: 'GitRepository', name: 'flux-system' } },
};

/** Builds a folder with the real Flux CLI, as the given Kustomization would. */
export function fluxBuild(folder: string, kustomization = ROOT) {
  const file = join(tempFolder(), 'flux-kustomization.yaml');
  writeFileSync(file, JSON.stringify(kustomization));
  const { name, namespace } = kustomization.metadata;
  const flags = [`--namespace=${namespace}`, `--path=${folder}`, `--kustomization-file=${file}`, '--dry-run'];
  return run('flux', ['build', 'kustomization', name, ...flags]);
}
