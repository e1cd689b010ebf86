import { readdirSync, readFileSync } from 'node:fs';
import { ApiObject, Chart } from 'cdk8s';
import { GitOpsApp, ImageAutomation } from 'cdk8s-rollouts';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { readTree, tempFolder } from '../support/app';
import { synthIn, updateMarkers } from '../support/image-updates';
import { hasShared, readShared, sharedPath } from '../support/shared';

function objectsOf(kind: string) {
  const files = readdirSync(sharedPath('corpus'), { recursive: true, encoding: 'utf8' }).filter((file) =>
    /\.ya?ml$/.test(file),
  );
  return files
    .filter((file) => readFileSync(sharedPath('corpus', file), 'utf8').includes(`kind: ${kind}\n`))
    .flatMap((file) => readShared('corpus', file))
    .filter((object) => object.kind === kind);
}

/** A copy in which each image has another tag, or none, found without the code under test. */
function retagged(object, tag: string | undefined, repositories = new Set<string>()) {
  return JSON.parse(JSON.stringify(object), (key, value) => {
    if (key === 'image' && typeof value === 'string') {
      const repository = value.replace(/:[^/]*$/, '');
      repositories.add(repository);
      return tag ? `${repository}:${tag}` : repository;
    }
    if (!value?.repository || !value.tag) return value;
    repositories.add(value.repository);
    return { ...value, tag };
  });
}

test.skipIf(!hasShared).each(['SeldonDeployment', 'HelmRelease'])(
  "Flux's update of each image in the corpus's %ss is what the next synth gives, and changes nothing else",
  (kind) => {
    let images = 0;
    for (const object of objectsOf(kind)) {
      const repositories = new Set<string>();
      const untagged = retagged(object, undefined, repositories);
      if (repositories.size === 0) continue;
      const app = () => {
        const root = new GitOpsApp();
        new ApiObject(new Chart(root, 'shop', { namespace: 'shop' }), 'it', { ...untagged, metadata: { name: 'it' } });
        for (const [i, repository] of [...repositories].entries()) {
          new ImageAutomation(root, `image-${i}`, { repository, initialTag: 'v1', policy: { semver: '*' } });
        }
        return root;
      };
      const folder = tempFolder();
      synthIn(folder, app);

      for (const [i, name] of [...repositories].entries())
        updateMarkers(folder, `flux-system:image-${i}`, { name, tag: '1.10' });

      const committed = readTree(folder);
      expect(parse(committed[`dist/shop/release/${kind.toLowerCase()}.it.yaml`]).spec).toEqual(
        retagged(object, '1.10').spec,
      );
      expect(synthIn(folder, app)).toEqual(committed);
      images += repositories.size;
    }
    expect(images).toBeGreaterThan(0);
  },
);
