import { mkdirSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { stringify } from 'yaml';
import { checkRepository } from '../../lib/commands/check/check';
import { readRepository } from '../../lib/sources/read-repository';
import { tempFolder } from './app';
import { manifest } from './objects';

/** A Git checkout in a temporary folder. A file is given as text, as bytes, as an object or as a list of objects. */
export function checkoutOf(files: Record<string, unknown>) {
  const folder = tempFolder();
  mkdirSync(join(folder, '.git'));
  for (const [name, content] of Object.entries(files)) {
    const isRaw = typeof content === 'string' || content instanceof Uint8Array;
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(
      join(folder, name),
      isRaw
        ? content
        : [content]
            .flat()
            .map((one) => stringify(one))
            .join('---\n'),
    );
  }
  return folder;
}

/** Reads and checks such a checkout, by default with no kustomize at hand. */
export function checked(files: Record<string, unknown>, { paths = ['.'], cluster = {}, env = {} } = {}) {
  const repository = readRepository(paths, { cwd: checkoutOf(files), env });
  const report = checkRepository(repository, cluster);
  return { ...report, views: repository.views, rules: report.findings.map(({ rule }) => rule) };
}

/** A Flux Kustomization that applies the folder of its name. */
export function applying(name: string, spec: object = {}) {
  return manifest('kustomize.toolkit.fluxcd.io/v1/Kustomization', name, {
    metadata: { namespace: 'flux-system' },
    spec: {
      interval: '10m',
      prune: true,
      path: `./${name}`,
      sourceRef: { kind: 'GitRepository', name: 'flux-system' },
      ...spec,
    },
  });
}

/** An object in the namespace `shop`. */
export function inShop(type: string, name: string, { metadata = {}, ...content } = {}) {
  return manifest(type, name, { metadata: { namespace: 'shop', ...metadata }, ...content });
}

/** An environment with the kustomize that is at hand, if there is one. */
export const withTools = { PATH: [join(process.env.ROLLOUTS_TOOLS ?? '.', 'bin'), process.env.PATH].join(delimiter) };

/** Each finding on one line: its severity, rule, place and object. */
export function summarized({ findings }) {
  return findings.map(({ severity, rule, file, line, object }) =>
    `${severity} ${rule} ${file}:${line} ${object?.name ?? ''}`.trim(),
  );
}
