import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { PIPELINE_FILE, RUNNER_FILE, RUNNER_FOLDER } from '../../lib/protocol/output-layout';
import { readTree } from '../support/app';
import { examples } from '../support/examples';
import { fluxBuild } from './flux-build';
import { freshNamespace, kube, restrictedViolations, uniqueName } from './harness';

/** What an apply can change. Controllers write the rest at any time. */
function applied({ status, metadata, ...content }) {
  const owned = metadata.managedFields?.filter(({ manager }) => manager === 'test');
  return { content, owned, generation: metadata.generation, labels: metadata.labels };
}

describe.each(examples)('$name', ({ project }) => {
  const dist = join(project, 'dist');
  const files = Object.entries(readTree(dist))
    .filter(([path]) => basename(path) !== 'kustomization.yaml' && !path.endsWith(PIPELINE_FILE))
    .flatMap(([path, content]) =>
      parseAllDocuments(content).map((one) => ({ folder: dirname(path), object: one.toJS() })),
    );
  const objects = files.map(({ object }) => object);

  test('every object passes a strict server-side apply twice, and the second changes nothing', async () => {
    expect(objects).not.toEqual([]);
    // The control plane is shared, so each environment's namespaces get new names.
    const namespaces = new Map<string, string>();
    for (const { folder, object } of files) {
      const moved = structuredClone(object);
      if (object.kind === 'Namespace') moved.metadata.name = uniqueName('example');
      // The runner's script gets its namespace from each gate.
      if (object.metadata.namespace || folder.endsWith(RUNNER_FOLDER)) {
        const key = `${folder.replace(/(flux|[^/]+\/(gate|release))$/, '')} ${object.metadata.namespace}`;
        if (!namespaces.has(key)) namespaces.set(key, await freshNamespace('example'));
        moved.metadata.namespace = namespaces.get(key);
      }

      const first = await kube.apply(moved);
      const second = await kube.apply(moved, { force: false });

      expect(applied(second), `${folder}: ${object.kind} ${object.metadata.name}`).toEqual(applied(first));
    }
  });

  test('Flux builds every folder into the objects that it holds', async () => {
    const kustomizations = objects.filter(({ kind }) => kind === 'Kustomization');
    for (const folder of new Set(Object.keys(readTree(dist)).map(dirname))) {
      const owner = kustomizations.find(({ spec }) => spec.path.endsWith(`/${folder}`));
      const isApplied = basename(folder) !== 'flux' && !folder.endsWith(RUNNER_FOLDER);
      expect(owner !== undefined, `${folder} has a Kustomization`).toBe(isApplied);

      const { code, stdout, stderr } = await fluxBuild(join(dist, folder), owner);

      expect(code, `${folder}: ${stderr}`).toBe(0);
      const scripts = existsSync(join(dist, folder, RUNNER_FILE)) ? 1 : 0;
      const own = files.filter((file) => file.folder === folder).length;
      expect(stdout.match(/^kind: /gm) ?? [], folder).toHaveLength(own + scripts);
    }
  });

  test.for(objects.filter(({ kind }) => kind === 'Job'))(
    "the pod of Job $metadata.name passes Pod Security 'restricted'",
    async (job) => expect(await restrictedViolations(job.spec.template)).toEqual([]),
  );
});
