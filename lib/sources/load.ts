import { type Dirent, existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { isMap, listAt, textAt } from '../base/json';
import { compareText } from '../base/names';
import { buildOverlay, type ProgramFault } from './programs';
import {
  type FileContents,
  type Manifest,
  type OtherDocument,
  readManifestFile,
  readManifests,
} from './read-manifests';

/** Why some input cannot be used. `where` is a path, with a line where there is one. */
export interface LoadFault {
  readonly where: string;
  readonly message: string;
  readonly fix: string;
}

/** What a source of YAML holds. */
export class Loaded {
  readonly manifests: Manifest[] = [];
  /** Documents that are no Kubernetes objects. */
  readonly others: OtherDocument[] = [];
  readonly faults: LoadFault[] = [];
  private readonly entered = new Set<string>();

  addText(text: Uint8Array | string, name: string): this {
    return this.add(readManifests(text, name));
  }

  addOutput(output: string | ProgramFault, name: string): this {
    if (typeof output === 'string') return this.addText(output, name);
    this.faults.push({ where: name, ...output });
    return this;
  }

  /** A file, or a folder as Flux would build it: by its `kustomization.yaml`, or else every YAML file under it. */
  addPath(path: string): this {
    if (!existsSync(path)) {
      this.faults.push({
        where: path,
        message: 'There is no such file or folder.',
        fix: 'Give a path from the working directory.',
      });
    } else if (statSync(path).isDirectory()) this.addFolder(path);
    else if (isKustomization(path)) this.addFolder(join(path, '..'));
    else this.add(readManifestFile(path));
    return this;
  }

  private addFolder(folder: string): void {
    // A link may lead back up.
    const real = realpathSync(folder);
    if (this.entered.has(real)) return;
    this.entered.add(real);

    const entries = this.entriesOf(folder);
    const listing = entries.find(({ name }) => isKustomization(name));
    if (listing) {
      const resources = plainResources(folder, readManifestFile(join(folder, listing.name)));
      if (resources) for (const resource of resources) this.addPath(resource);
      else this.addOutput(buildOverlay(folder), `${folder} (as built by kustomize)`);
      return;
    }
    for (const { name } of entries) {
      const path = join(folder, name);
      if (name.startsWith('.') || name === 'node_modules' || !existsSync(path)) continue;
      if (statSync(path).isDirectory() || /\.(ya?ml|json)$/i.test(name)) this.addPath(path);
    }
  }

  private entriesOf(folder: string): Dirent[] {
    try {
      return readdirSync(folder, { withFileTypes: true }).sort((a, b) => compareText(a.name, b.name));
    } catch (error) {
      const message = `The folder cannot be opened (${(error as NodeJS.ErrnoException).code}).`;
      this.faults.push({ where: folder, message, fix: 'Check that you may read it.' });
      return [];
    }
  }

  private add({ manifests, others, faults }: FileContents): this {
    for (const manifest of manifests) {
      const isLocal =
        textAt(manifest.object, 'metadata', 'annotations', 'config.kubernetes.io/local-config') === 'true';
      if (!isLocal) this.manifests.push(manifest);
    }
    this.others.push(...others);
    this.faults.push(...faults.map(({ file, line, message, fix }) => ({ where: `${file}:${line}`, message, fix })));
    return this;
  }
}

function isKustomization(path: string): boolean {
  return /(^|[/\\])(kustomization\.ya?ml|Kustomization)$/.test(path);
}

/** The files of a kustomization that only lists some. Reading those directly keeps their markers and key order. */
function plainResources(folder: string, { others, manifests, faults }: FileContents): string[] | undefined {
  const listing = others[0]?.value ?? manifests[0]?.object;
  if (faults.length > 0 || !isMap(listing)) return undefined;
  if (Object.keys(listing).some((key) => !['apiVersion', 'kind', 'metadata', 'resources'].includes(key)))
    return undefined;
  const paths = listAt(listing, 'resources').map((resource) => join(folder, String(resource)));
  return paths.every(existsSync) ? paths : undefined;
}
