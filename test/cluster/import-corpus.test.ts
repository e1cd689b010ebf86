import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { delimiter, dirname, join } from 'node:path';
import { transformSync } from 'esbuild';
import { expect, test, vi } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { readTree } from '../support/app';
import { projectFolder, typeErrors } from '../support/project';
import { checkout, hasShared, sharedPath } from '../support/shared';
import { findTools } from './harness/tools';

const require = createRequire(join(checkout, 'package.json'));
const tools = findTools();

/** By the `yaml` package and the real kustomize, not by our reader. Nothing where either fails, or for a patch. */
function objectsIn(path: string) {
  const built = path.endsWith('ml')
    ? undefined
    : spawnSync(join(tools, 'kustomize'), ['build', '--load-restrictor', 'LoadRestrictionsNone', path], {
        encoding: 'utf8',
      });
  if (built && built.status !== 0) return [];
  const documents = parseAllDocuments(built?.stdout ?? asGoReads(readFileSync(path, 'utf8')), { merge: true });
  if (documents.some(({ errors }) => errors.length > 0)) return [];
  const values = documents
    .map((document) => document.toJS())
    .flatMap((value) => (value?.kind === 'List' ? value.items : (value ?? [])));
  return values.filter(
    (value) => value.apiVersion && value.kind && value.metadata?.name && !/^kustomize\.config/.test(value.apiVersion),
  );
}

/** The `yaml` package adds a line break to a block that ends a file without one. Go's readers do not. */
function asGoReads(text: string) {
  return text.replace(/^( *)(\S.*: \|)((?:\n(?:\1 .*)?)*[^\n])$(?![\s\S])/m, '$1$2-$3');
}

/** A build must not go to the network. */
function isLocal(folder: string): boolean {
  const file = join(folder, 'kustomization.yaml');
  if (!existsSync(file)) return existsSync(folder);
  const {
    resources = [],
    bases = [],
    components = [],
  } = parseAllDocuments(readFileSync(file, 'utf8'))
    .map((one) => one.toJS())
    .find(Boolean) ?? {};
  return [...resources, ...bases, ...components].every((resource) => isLocal(join(folder, resource)));
}

/** Without what may differ: our waivers and prune guard, and what Go writes into every manifest. */
function comparable(objects) {
  const plain = JSON.parse(
    JSON.stringify(objects, (key, value) => (key === 'creationTimestamp' && value === null ? undefined : value)),
  );
  for (const { kind, metadata } of plain) {
    for (const key of Object.keys(metadata.annotations ?? {})) {
      const isGuard =
        key === 'kustomize.toolkit.fluxcd.io/prune' &&
        /^(Namespace|CustomResourceDefinition|PersistentVolume.*)$/.test(kind);
      if (isGuard || key.startsWith('waive.')) delete metadata.annotations[key];
    }
    for (const key of ['labels', 'annotations'])
      if (Object.keys(metadata[key] ?? {}).length === 0) delete metadata[key];
    if (/^(Namespace|Cluster.*|CustomResourceDefinition)$/.test(kind)) delete metadata.namespace;
  }
  return Object.fromEntries(
    plain.map((object) => [
      `${object.apiVersion} ${object.kind} ${object.metadata.namespace}/${object.metadata.name}`,
      object,
    ]),
  );
}

test.skipIf(!hasShared)(
  'each buildable folder and each file of the corpus imports, type-checks and synthesizes to equal objects',
  { timeout: 900_000 },
  async () => {
    vi.stubEnv('PATH', `${tools}${delimiter}${process.env.PATH}`);
    const { dispatch } = require('./build/lib/cli/dispatch.js');
    const project = projectFolder();
    const paths = readdirSync(sharedPath('corpus'), { recursive: true, encoding: 'utf8' })
      .filter((file) => /\.ya?ml$/.test(file))
      .sort()
      .map((file) => (file.endsWith('kustomization.yaml') ? dirname(file) : file));
    const counts = { folders: 0, files: 0, objects: 0, twice: 0, typed: 0, candidates: 0 };

    for (const [position, path] of paths.entries()) {
      const source = sharedPath('corpus', path);
      const wanted = path.endsWith('ml') || isLocal(source) ? objectsIn(source) : [];
      if (wanted.length === 0) continue;
      const out = join(project, `app${position}.ts`);
      let said = '';
      const io = { cwd: project, env: process.env, out: (text) => (said += text), err: (text) => (said += text) };
      const status = await dispatch(['import', source, '--out', out], io);
      if (Object.keys(comparable(wanted)).length < wanted.length) {
        expect(said, path).toMatch(/is in both/);
        counts.twice++;
        continue;
      }
      expect(status, `${path}: ${said}`).toBe(0);

      const code = readFileSync(out, 'utf8');
      const dist = join(project, `dist${position}`);
      mkdirSync(dist);
      writeFileSync(out.replace(/ts$/, 'cjs'), transformSync(code, { loader: 'ts', format: 'cjs' }).code);
      vi.stubEnv('CDK8S_OUTDIR', dist);
      require(out.replace(/ts$/, 'cjs'));
      const files = Object.entries(readTree(dist)).filter(
        ([file]) => !/^flux\/[^/]+$|\/kustomization\.yaml$/.test(file),
      );
      expect
        .soft(comparable(files.map(([, text]) => parseAllDocuments(text)[0].toJS())), path)
        .toEqual(comparable(wanted));

      counts[path.endsWith('ml') ? 'files' : 'folders']++;
      counts.objects += wanted.length;
      // Each file once. One with no `targetRef` is a kustomize patch, whose whole Canary is counted in its folder.
      const isPatch = wanted.some(({ kind, spec }) => kind === 'Canary' && !spec.targetRef);
      if (!path.endsWith('ml') || isPatch) continue;
      counts.candidates += wanted.filter(({ apiVersion, kind }) =>
        /^(flagger\.app\/v1beta1 Canary|serving\.knative\.dev\/v1 Service)$/.test(`${apiVersion} ${kind}`),
      ).length;
      const statements = code
        .split('\n\n')
        .filter((statement) => /^(const \w+ = )?new (Canary|KnativeService)\(/.test(statement));
      counts.typed += statements.filter((statement) => !statement.includes('addJsonPatch')).length;
    }

    console.log(counts);
    expect(typeErrors(project)).toBe('');
    expect(counts.files).toBeGreaterThan(100);
    expect(counts.typed / counts.candidates).toBeGreaterThanOrEqual(0.9);
  },
);
