import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { listAt } from '../base/json';
import { Disk, realPath } from './files/disk';
import { isLocalConfig } from './files/local-config';
import {
  type FileContents,
  type Manifest,
  type OtherDocument,
  readManifestFile,
  readManifests,
} from './files/read-manifests';
import { Builder } from './folders/build';
import { traceOrigins } from './folders/origin';
import { isOverlayFile, type Overlay, overlayIn } from './folders/overlay';
import { buildFolder, findKustomize } from './programs/kustomize';
import type { Rendered } from './programs/run';

/** Why some input cannot be used. `where` is a path, with a line where there is one. */
export interface LoadError {
  readonly where: string;
  readonly message: string;
  readonly fix: string;
}

const LIST_KEYS = new Set(['apiVersion', 'kind', 'metadata', 'resources']);

/**
 * Collects the objects of files, folders, text and Helm output as one list, for `Manifests` and `rollouts import`.
 * Unlike `readRepository`, it follows no Flux Kustomization, and input that it cannot read is an error.
 */
export class Loader {
  readonly manifests: Manifest[] = [];
  /** Documents that are not Kubernetes objects. */
  readonly others: OtherDocument[] = [];
  readonly errors: LoadError[] = [];
  private readonly disk = new Disk(process.cwd());
  private readonly visited = new Set<string>();

  /** `env` is the environment of kustomize, and its `PATH` says where to find it. */
  constructor(private readonly env: NodeJS.ProcessEnv = process.env) {}

  addText(text: Uint8Array | string, name: string): void {
    this.add(readManifests(text, name));
  }

  addRendered(output: Rendered, name: string): void {
    if (output.ok) this.addText(output.stdout, name);
    else this.errors.push({ where: name, message: output.message, fix: output.fix });
  }

  /** A file, or a folder as Flux would build it: by its `kustomization.yaml`, or else every YAML file under it. */
  addPath(path: string): void {
    if (path.includes('\n') && !existsSync(path)) {
      const fix = "Give the name of a file. In Manifests, give YAML text as 'yaml'.";
      this.errors.push({ where: 'path', message: 'This is text of several lines, and not a path.', fix });
    } else if (!existsSync(path)) {
      const fix = 'Give a path relative to the working directory.';
      this.errors.push({ where: path, message: 'There is no such file or folder.', fix });
    } else if (this.disk.kindOf(path) === 'folder') this.addFolder(path);
    else if (isOverlayFile(path)) this.addFolder(dirname(path));
    else this.add(readManifestFile(path));
  }

  private addFolder(folder: string): void {
    // A symbolic link may point to a parent folder.
    const real = realPath(folder);
    if (this.visited.has(real)) return;
    this.visited.add(real);

    const known = this.disk.unchecked.size;
    const overlay = overlayIn(resolve(folder), this.disk);
    for (const { reason } of [...this.disk.unchecked.values()].slice(known)) {
      this.errors.push({ where: folder, message: reason, fix: 'Check that you have permission to read it.' });
    }

    const paths = overlay ? this.listedBy(overlay, folder) : this.pathsIn(folder);
    if (paths) for (const path of paths) this.addPath(path);
    else if (overlay) this.addBuilt(overlay, folder);
  }

  /** Each object that kustomize builds is shown at the manifest or the generator that it comes from. */
  private addBuilt(overlay: Overlay, folder: string): void {
    const { disk } = this;
    const output = buildFolder(findKustomize(this.env), folder, this.env);
    if (!output.ok) {
      this.addRendered(output, overlay.source.file);
      return;
    }
    const built = readManifests(output.stdout, `the output of 'kustomize build ${folder}'`);
    const builder = new Builder(disk, undefined);
    const inputs = builder.preview({ folder: overlay.folder, tree: builder.wholeDisk });
    const objects = built.manifests.map(({ object }) => ({ object, origin: undefined }));
    const manifests = traceOrigins(objects, inputs, overlay, disk).map(({ object, source }) => ({
      file: source.file,
      lineOf: source.lineOf,
      markers: [],
      object,
    }));
    this.add({ ...built, manifests });
  }

  private pathsIn(folder: string): string[] {
    return [...this.disk.entries(resolve(folder))].flatMap(([name, kind]) => {
      if (name.startsWith('.') || name === 'node_modules') return [];
      return kind === 'folder' || /\.(ya?ml|json)$/i.test(name) ? join(folder, name) : [];
    });
  }

  /** The resources of an overlay that only lists local ones. Reading them directly keeps markers and key order. */
  private listedBy({ path, value }: Overlay, folder: string): string[] | undefined {
    const keys = Object.keys(value);
    const isList = keys.length > 0 && keys.every((key) => LIST_KEYS.has(key));
    if (!isList || this.disk.read(path).faults.length > 0) return undefined;
    const paths = listAt(value, 'resources').map((resource) => join(folder, String(resource)));
    return paths.every(existsSync) ? paths : undefined;
  }

  private add({ manifests, others, faults }: FileContents): void {
    for (const manifest of manifests) if (!isLocalConfig(manifest.object)) this.manifests.push(manifest);
    this.others.push(...others);
    this.errors.push(...faults.map(({ file, line, message, fix }) => ({ where: `${file}:${line}`, message, fix })));
  }
}
