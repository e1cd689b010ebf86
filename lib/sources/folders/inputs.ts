import { join, resolve } from 'node:path';
import { at, isSet, listAt, textAt, toText } from '../../base/json';
import { KUSTOMIZE_GROUP } from '../../kube/api-groups';
import { type KubeObject, typeOf } from '../../kube/object';
import { scopeOf } from '../../kube/scope';
import { DUPLICATE_KEY } from '../../yaml/read-value';
import { type Disk, isWithin } from '../files/disk';
import type { Item } from '../files/item';
import { builtFile } from '../files/manifest-file';
import { readManifests } from '../files/read-manifests';
import type { FileTree } from './file-tree';
import { OVERLAY_FILES, type Overlay, overlayIn } from './overlay';
import { renameIn, renameScript } from './script-patch';

const PLAIN_KEYS = new Set(['apiVersion', 'kind', 'metadata', 'resources', 'bases', 'namespace', 'sortOptions']);
/** Kinds in which `namespace:` changes more than the object's own namespace. */
const NAMES_NAMESPACES = /Binding$|WebhookConfiguration$|^APIService$/;
/** A Git address with no scheme, as in `git.example.com/team/repo`. */
const HOST_AND_PATH = /^[\w-]+(?:\.[\w-]+)+\/.+\//;

/** What a build reads, found without running it. */
export class Inputs {
  /** The objects of its files, with the namespaces that overlays set but nothing else changed. */
  readonly items: Item[] = [];
  /** Every file that it reads, and where that is on disk. */
  readonly files = new Map<string, string>();
  /** Each overlay, after those that it uses. */
  readonly overlays: Overlay[] = [];
  /** The result cannot be computed without kustomize. */
  needsKustomize = false;
  /** A namespace was set on an object that names others, which only kustomize sets too. */
  prefersKustomize = false;
  /** A part is remote, encrypted, missing or broken. Each such part has been reported. */
  hasGaps = false;

  constructor(
    private readonly disk: Disk,
    private readonly tree: FileTree,
  ) {}

  /** Adds a file, or a folder with a `kustomization.yaml`. */
  add(path: string, above: readonly string[] = []): void {
    const { disk, tree } = this;
    const overlay = tree.kindOf(path) === 'folder' ? overlayIn(path, disk, tree) : undefined;
    if (overlay) {
      this.addOverlay(overlay, [...above, this.disk.realFolder(path)]);
      return;
    }
    const { items, isComplete } = builtFile(this.keep(path), disk);
    for (const item of items) this.items.push(item);
    this.hasGaps ||= !isComplete;
  }

  /** Sets the namespace of the objects from `start` on. */
  setNamespace(start: number, namespace: string): void {
    for (let position = start; position < this.items.length; position++) {
      const item = this.items[position] as Item;
      const { object } = item;
      this.prefersKustomize ||= NAMES_NAMESPACES.test(object.kind);
      const isNamespace = typeOf(object) === 'core/Namespace';
      if (!isNamespace && scopeOf(typeOf(object)) === 'cluster') continue;
      const metadata = { ...object.metadata, [isNamespace ? 'name' : 'namespace']: namespace };
      this.items[position] = { ...item, object: { ...object, metadata } };
    }
  }

  private keep(path: string): string {
    const onDisk = this.tree.onDisk(path);
    this.files.set(path, onDisk);
    return onDisk;
  }

  private addOverlay(overlay: Overlay, above: readonly string[]): void {
    const { disk, tree } = this;
    const { folder, source, value } = overlay;
    const { file } = source;
    const start = this.items.length;
    for (const name of OVERLAY_FILES) if (tree.entries(folder).get(name) === 'file') this.keep(join(folder, name));

    const blocker = this.blockerIn(overlay);
    if (blocker) this.hasGaps = true;
    if (blocker === 'all') return;
    const rename = renameIn(value);
    const isPlain = (key: string): boolean => PLAIN_KEYS.has(key) || (key === 'patches' && rename !== undefined);
    this.needsKustomize ||= Object.keys(value).some((key) => !isPlain(key) && isSet(value[key]));

    for (const { role, text, field, path } of overlay.references) {
      const kind = path && tree.kindOf(path);
      const skip = (reason: string): void => {
        disk.skip(file, `${text} ${reason}.`);
        this.hasGaps = true;
      };
      const fail = (rule: 'flux/path-not-found' | 'flux/build-fails', what: string, fix: string): void => {
        disk.report({ rule, file, line: source.lineOf(field), message: `'${text}' ${what}, so the build fails.`, fix });
        this.hasGaps = true;
      };
      if (!path || (!kind && HOST_AND_PATH.test(text))) {
        skip('is remote, and is never fetched');
      } else if (tree.unseen.some((place) => isWithin(path, place))) {
        skip('comes from another source, or is made by Flux');
      } else if (!kind && disk.kindOf(path)) {
        const fix = "Remove the entry, or the pattern in .sourceignore or in the source's 'ignore'.";
        fail('flux/path-not-found', 'is ignored by the source', fix);
      } else if (!kind) {
        fail('flux/path-not-found', 'does not exist', 'Correct the path, or remove the entry.');
      } else if (kind === 'folder' && !overlayIn(path, disk, tree)) {
        fail('flux/path-not-found', 'has no kustomization.yaml', 'Add one to that folder, or list its files here.');
      } else if (kind === 'folder' && above.includes(this.disk.realFolder(path))) {
        fail('flux/build-fails', 'refers back to this folder', 'Remove the entry.');
      } else if (role === 'resource' || role === 'component') {
        this.add(path, above);
      } else if (kind === 'file') {
        this.keep(path);
      }
    }
    this.overlays.push(overlay);
    if (rename && !renameScript(this.items, start, rename)) this.needsKustomize = true;
    const namespace = textAt(value, 'namespace');
    if (namespace) this.setNamespace(start, namespace);
  }

  /** Reports what prevents building an overlay, and returns whether it affects all of it or a part. */
  private blockerIn({ folder, path, source, value, references }: Overlay): 'all' | 'part' | undefined {
    const { disk, tree } = this;
    const { file, faults } = disk.read(path);
    // kustomize reads this one file with a parser that accepts duplicate keys.
    if (faults[0]?.message.startsWith(DUPLICATE_KEY)) disk.skip(file, faults[0].message);
    else if (faults[0]) disk.report({ rule: 'kubernetes/unreadable-file', ...faults[0] });
    if (faults[0]) return 'all';

    if (textAt(value, 'apiVersion')?.startsWith(`${KUSTOMIZE_GROUP}/`)) {
      const message =
        'kustomize reads a file of this name as its own configuration, and fails on a Flux Kustomization in it.';
      const fix = 'Give the file another name.';
      disk.report({ rule: 'flux/build-fails', file, line: source.lineOf(), message, fix });
      return 'all';
    }
    if (isSet(value.helmCharts) || isSet(value.helmChartInflationGenerator)) {
      disk.skip(file, 'It renders a Helm chart.');
      return 'part';
    }

    const listed = ['generators', 'transformers', 'validators'].flatMap((key) => listAt(value, key));
    const files = references.filter(({ role }) => role === 'plugin');
    const plugins = [
      ...listed
        .filter((entry) => !files.some(({ text }) => text === entry))
        .map((one) => readManifests(toText(one), file)),
      ...files.map((one) =>
        one.path && tree.kindOf(one.path) === 'file' ? disk.read(tree.onDisk(one.path)) : undefined,
      ),
    ];
    const isSafe = ({ object }: { object: KubeObject }): boolean => this.addPlugin(object, folder);
    if (plugins.every((one) => one && one.others.length + one.faults.length === 0 && one.manifests.every(isSafe))) {
      return undefined;
    }
    disk.skip(
      file,
      'It uses a plugin, or a generator or transformer that may run a program or use the network; those are never run.',
    );
    return 'part';
  }

  /** Adds the inputs of a generator or transformer. Returns whether it is kustomize's own, and all of them are files here. */
  private addPlugin(plugin: KubeObject, folder: string): boolean {
    if (plugin.apiVersion !== 'builtin' || plugin.kind.startsWith('Helm')) return false;
    const names = [
      ...['path', 'env', 'targetFilePath'].flatMap((key) => at(plugin, key) ?? []),
      ...['paths', 'files', 'envs'].flatMap((key) => listAt(plugin, key)),
      ...listAt(plugin, 'replacements').flatMap((one) => at(one, 'path') ?? []),
    ].map(toText);
    if (names.some((name) => name.includes('://') || this.tree.kindOf(resolve(folder, name)) !== 'file')) return false;
    for (const name of names) this.keep(resolve(folder, name));
    return true;
  }
}
