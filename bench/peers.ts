import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { stringify } from 'yaml';
import { canaryObjects, configMap, deployment, NAMESPACE, serviceAt } from './apps/service';

function write(file: string, content: string): void {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, content);
}

function manifests(name: string, image: string): string {
  const objects = [configMap(name), deployment(name, image), ...canaryObjects(name)];
  const placed = objects.map((object) => ({ ...object, metadata: { name, namespace: NAMESPACE } }));
  return placed.map((object) => `---\n${stringify(object, { aliasDuplicateObjects: false })}`).join('');
}

function services(count: number): { name: string; image: string }[] {
  return Array.from({ length: count }, (_, position) => serviceAt(position)).map(({ name, image }) => ({
    name,
    image,
  }));
}

/** One chart that loops over its values: Helm's fastest form. */
export function writeHelmChart(folder: string, count: number): void {
  const template = manifests('NAME', 'IMAGE')
    .replaceAll(/\bNAME\b/g, '{{ .name }}')
    .replaceAll('IMAGE', '{{ .image }}');
  write(join(folder, 'Chart.yaml'), stringify({ apiVersion: 'v2', name: 'fleet', version: '1.0.0' }));
  write(join(folder, 'values.yaml'), stringify({ services: services(count) }));
  write(join(folder, 'templates/services.yaml'), `{{- range .Values.services }}\n${template}{{- end }}\n`);
}

/** One root with a file of finished YAML for each service: kustomize's fastest form, with no overlay to work out. */
export function writeKustomization(folder: string, count: number): void {
  for (const { name, image } of services(count)) write(join(folder, `${name}.yaml`), manifests(name, image));
  write(
    join(folder, 'kustomization.yaml'),
    stringify({ resources: services(count).map(({ name }) => `${name}.yaml`) }),
  );
}
