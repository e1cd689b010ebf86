import { createHash } from 'node:crypto';
import { relative, resolve } from 'node:path';
import { stringifyJson } from '../../base/json-text';
import { entryIn } from '../../base/maps';
import { type FileContents, readManifests } from '../files/read-manifests';
import {
  type BuildFailure,
  type BuildOutput,
  type BuiltObject,
  buildOffline,
  type Kustomize,
  type OfflineBuild,
  readOutput,
  type Shortcuts,
} from '../programs/kustomize';
import { requestBuild, supervisor } from '../programs/supervisor';

export type Outcome = { readonly ok: true; readonly objects: readonly BuiltObject[] } | BuildFailure;

interface Started {
  readonly folder: string;
  readonly shortcuts: Shortcuts;
  readonly wait: () => BuildOutput;
  outcome?: Outcome;
}

/**
 * What has been parsed and built, by its contents. Clusters share most of that, and so do two commits, if one cache
 * is given to both readings. The files must not change meanwhile.
 */
export class ReadCache {
  private readonly parsed = new Map<string, FileContents>();
  private readonly builds = new Map<string, Started>();
  private readonly documents = new Map<string, Outcome>();

  /** `readManifests`, once for the same name and bytes. */
  readonly parse = (bytes: Uint8Array, file: string): FileContents =>
    entryIn(this.parsed, `${digestOf(bytes)} ${file}`, () => readManifests(bytes, file));

  /**
   * Starts a build, unless one with the same inputs was started, and gives a function that waits for it.
   * `digests` has that of each file, in order. `shortcutsOf` is asked only for a new build.
   */
  start(
    kustomize: Kustomize,
    build: OfflineBuild,
    digests: readonly string[],
    shortcutsOf: () => Shortcuts,
  ): () => Outcome & Shortcuts {
    const { folder, overlay, files } = build;
    const key = digestOf(stringifyJson([overlay, [...files.keys()].map((path) => relative(folder, path)), digests]));
    const startAs = (name: string): Started =>
      entryIn(this.builds, name, () => {
        const shortcuts = shortcutsOf();
        const request = { kustomize, build: { ...build, ...shortcuts } };
        return {
          folder,
          shortcuts,
          wait: supervisor ? requestBuild(supervisor, request) : () => buildOffline(kustomize, request.build),
        };
      });
    const shared = startAs(key);
    return () => {
      let outcome = this.outcomeOf(shared);
      // An error names the paths of the folder that was built.
      if (!outcome.ok && shared.folder !== folder) outcome = this.outcomeOf(startAs(`${key} ${folder}`));
      if (!outcome.ok) return outcome;
      const objects = outcome.objects.map(({ object, origin }) => ({
        object,
        origin: origin && resolve(folder, origin),
      }));
      return { ok: true, objects, ...shared.shortcuts };
    };
  }

  private outcomeOf(started: Started): Outcome {
    started.outcome ??= this.objectsIn(started.wait());
    return started.outcome;
  }

  private objectsIn(output: BuildOutput): Outcome {
    if (!output.ok) return output;
    const parts = output.yaml.split(/^---\n/m).map((text) => entryIn(this.documents, text, readOutput));
    return parts.find(({ ok }) => !ok) ?? { ok: true, objects: parts.flatMap((part) => (part.ok ? part.objects : [])) };
  }
}

export function digestOf(data: Uint8Array | string): string {
  return createHash('sha256').update(data).digest('base64');
}
