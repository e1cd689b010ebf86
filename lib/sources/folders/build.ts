import { dirname, resolve } from 'node:path';
import { at, findField, isSet, type JsonObject, listAt, mapAt, textAt, toText } from '../../base/json';
import { stringifyJson } from '../../base/json-text';
import { KUSTOMIZE_GROUP } from '../../kube/api-groups';
import { type KubeObject, typeOf } from '../../kube/object';
import { scopeOf } from '../../kube/scope';
import { DUPLICATE_KEY } from '../../yaml/read-value';
import { type Disk, realPath } from '../files/disk';
import type { Build, Built, Item } from '../files/item';
import { builtFile } from '../files/manifest-file';
import { readManifests, type Source } from '../files/read-manifests';
import { buildOffline, type Kustomize } from '../programs/kustomize';
import { traceOrigins } from './origin';
import { type Overlay, overlayIn, referencesIn } from './overlay';
import { renameIn, renameScript } from './script-patch';

/** What a build reads, found without running it. */
export interface Inputs {
  /** The objects of its files, with the namespaces that overlays set but nothing else changed. */
  readonly items: Item[];
  /** Every file that it reads. */
  readonly paths: Set<string>;
  readonly patches: string[];
  /** The result cannot be computed without kustomize. */
  needsKustomize: boolean;
  /** A part is remote, encrypted, missing or broken. Each such part has been reported. */
  hasGaps: boolean;
}

const PLAIN_KEYS = new Set(['apiVersion', 'kind', 'metadata', 'resources', 'bases', 'namespace', 'sortOptions']);
const FLUX_KEYS = ['patches', 'images', 'namePrefix', 'nameSuffix'];
/** Kinds in which `namespace:` changes more than the object's own namespace. */
const NAMES_NAMESPACES = /Binding$|WebhookConfiguration$|^APIService$/;

/** Builds folders as Flux does. Without patches, generators and transformers it needs no other program. */
export class Builder {
  /** Every build so far. */
  readonly builds: Build[] = [];
  private readonly outcomes = new Map<string, Built>();

  constructor(
    private readonly disk: Disk,
    private readonly program: Kustomize | undefined,
  ) {}

  /** What Flux takes from a folder: its `kustomization.yaml`, or else all YAML and all overlays below it. */
  resourcesIn(folder: string, isIgnored: (path: string) => boolean): string[] {
    if (overlayIn(folder, this.disk)) return [folder];
    const overlays: string[] = [];
    const files = this.disk.walk(folder, (inner) => {
      const overlay = overlayIn(inner, this.disk);
      if (overlay && !isIgnored(overlay.path)) overlays.push(inner);
      return !overlay;
    });
    return [...files.filter((path) => /\.ya?ml$/.test(path) && !isIgnored(path)), ...overlays];
  }

  inputsOf(resources: readonly string[]): Inputs {
    const inputs: Inputs = { items: [], paths: new Set(), patches: [], needsKustomize: false, hasGaps: false };
    for (const path of resources) this.gather(path, inputs, []);
    return inputs;
  }

  /** `owner` is the Flux Kustomization that builds `folder`, if one does. The objects are shared: copy before a change. */
  build(folder: string, resources: readonly string[], used: Set<string>, owner?: Item): Built {
    const paths = new Set<string>();
    const built = this.run(folder, resources, paths, owner);
    for (const path of paths) used.add(path);
    const files = [...paths].map((path) => this.disk.nameOf(path));
    this.builds.push({ folder: this.disk.nameOf(folder), owner: owner?.object, files, isComplete: built.isComplete });
    return built;
  }

  private run(folder: string, resources: readonly string[], used: Set<string>, owner?: Item): Built {
    const spec = mapAt(owner?.object, 'spec') ?? {};
    const named = referencesIn({ components: spec.components }, folder);
    const components = named.flatMap(({ path }) => (path && this.disk.kindOf(path) === 'folder' ? path : []));
    const inputs = this.inputsOf([...resources, ...components]);
    for (const path of inputs.paths) used.add(path);

    const source = owner?.source ?? overlayIn(folder, this.disk)?.source;
    if (!source) return { items: [], isComplete: false };
    if (components.length < named.length && !spec.ignoreMissingComponents) {
      this.disk.skip(source.file, `A component of '${owner?.object.metadata.name}' is not in this repository.`);
      inputs.hasGaps = true;
    }

    const namespace = textAt(spec, 'targetNamespace');
    if (namespace) this.setNamespace(inputs, 0, namespace);
    const changes = Object.fromEntries(FLUX_KEYS.filter((key) => isSet(spec[key])).map((key) => [key, spec[key]]));
    if (findField(listAt(spec, 'patches'), (key) => key === 'path')) changes.patches = undefined;
    if (!inputs.needsKustomize && !isSet(changes)) return { items: inputs.items, isComplete: !inputs.hasGaps };

    const overlay = { resources: [...resources], components, namespace, ...changes };
    const key = stringifyJson(overlay);
    const built = this.outcomes.get(key) ?? this.kustomize(folder, overlay, inputs, source, owner);
    this.outcomes.set(key, built);
    return built;
  }

  private kustomize(folder: string, overlay: JsonObject, inputs: Inputs, source: Source, owner?: Item): Built {
    const { disk, program } = this;
    const notBuilt = (reason: string): Built => {
      disk.skip(disk.nameOf(folder), reason);
      return { items: [], isComplete: false };
    };
    if (inputs.hasGaps)
      return notBuilt('The folder was not built: it uses patches or generators, and an input is missing.');
    if (!program)
      return notBuilt("The folder uses patches or generators. Install 'kustomize' or 'kubectl' to check it.");

    const outcome = buildOffline(program, overlay);
    if (outcome.ok) {
      const fallback = { path: owner?.path ?? folder, source };
      return { items: traceOrigins(outcome.objects, inputs.patches, fallback, disk), isComplete: true };
    }
    if (!outcome.isInputError) return notBuilt(`${program.path} did not run: ${outcome.reason.slice(0, 200)}`);
    disk.report({
      rule: 'flux/build-fails',
      // An overlay that no cluster uses may be a part, which builds only inside another.
      severity: owner ? undefined : 'warning',
      file: source.file,
      line: source.lineOf(owner ? ['spec', 'path'] : []),
      message: `kustomize cannot build ${disk.nameOf(folder)}: ${outcome.reason.replaceAll(`${disk.cwd}/`, '')}`,
      fix: `Fix the error above. 'kustomize build ${disk.nameOf(folder)}' shows more.`,
      object: owner?.object,
    });
    return { items: [], isComplete: false };
  }

  private gather(path: string, inputs: Inputs, above: readonly string[]): void {
    const overlay = this.disk.kindOf(path) === 'folder' ? overlayIn(path, this.disk) : undefined;
    if (overlay) {
      this.gatherOverlay(overlay, inputs, [...above, realPath(path)]);
      return;
    }
    const { items, isComplete } = builtFile(path, this.disk);
    for (const item of items) inputs.items.push(item);
    inputs.paths.add(path);
    inputs.hasGaps ||= !isComplete;
  }

  private gatherOverlay(overlay: Overlay, inputs: Inputs, above: readonly string[]): void {
    const { disk } = this;
    const { source, value } = overlay;
    const { file } = source;
    const start = inputs.items.length;
    inputs.paths.add(overlay.path);

    const blocker = this.blockerIn(overlay);
    if (blocker) {
      inputs.hasGaps = true;
      if (blocker === 'all') return;
    }
    const rename = renameIn(value);
    const isPlain = (key: string): boolean => PLAIN_KEYS.has(key) || (key === 'patches' && rename !== undefined);
    inputs.needsKustomize ||= Object.keys(value).some((key) => !isPlain(key) && isSet(value[key]));

    for (const { role, text, field, path } of overlay.references) {
      const kind = path && disk.kindOf(path);
      const fail = (rule: 'flux/path-not-found' | 'flux/build-fails', message: string, fix: string): void => {
        disk.report({
          rule,
          file,
          line: source.lineOf(field),
          message: `'${text}' ${message}, so the build fails.`,
          fix,
        });
        inputs.hasGaps = true;
      };
      if (!path || (!kind && /^[\w-]+(?:\.[\w-]+)+\/.+\//.test(text))) {
        disk.skip(file, `${text} is remote, and is never fetched.`);
        inputs.hasGaps = true;
      } else if (!kind) {
        fail('flux/path-not-found', 'does not exist', 'Correct the path, or remove the entry.');
      } else if (kind === 'folder' && !overlayIn(path, disk)) {
        fail('flux/path-not-found', 'has no kustomization.yaml', 'Add one to that folder, or list its files here.');
      } else if (kind === 'folder' && above.includes(realPath(path))) {
        fail('flux/build-fails', 'refers back to this folder', 'Remove the entry.');
      } else if (role === 'resource' || role === 'component') {
        this.gather(path, inputs, above);
      } else {
        inputs.paths.add(path);
        if (role === 'patch') inputs.patches.push(path);
      }
    }
    if (rename && !renameScript(inputs.items, start, rename)) inputs.needsKustomize = true;
    const namespace = textAt(value, 'namespace');
    if (namespace) this.setNamespace(inputs, start, namespace);
  }

  /** Reports what prevents building an overlay, and returns whether it affects all of it or a part. */
  private blockerIn({ path, source, value, references }: Overlay): 'all' | 'part' | undefined {
    const { disk } = this;
    const { file, faults } = disk.read(path);
    // kustomize reads this one file with a parser that accepts duplicate keys.
    if (faults[0]?.message.startsWith(DUPLICATE_KEY)) disk.skip(file, faults[0].message);
    else if (faults[0]) disk.report({ rule: 'kubernetes/unreadable-file', ...faults[0] });
    if (faults[0]) return 'all';

    if (textAt(value, 'apiVersion')?.startsWith(`${KUSTOMIZE_GROUP}/`)) {
      const message =
        'kustomize reads a file of this name as its own configuration, and fails on a Flux Kustomization in it.';
      disk.report({
        rule: 'flux/build-fails',
        file,
        line: source.lineOf(),
        message,
        fix: 'Give the file another name.',
      });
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
      ...files.map((one) => (one.path && disk.kindOf(one.path) === 'file' ? disk.read(one.path) : undefined)),
    ];
    const isSafe = ({ object }: { object: KubeObject }): boolean => isOffline(object, dirname(path), disk);
    if (plugins.every((one) => one && one.others.length + one.faults.length === 0 && one.manifests.every(isSafe))) {
      return undefined;
    }
    disk.skip(
      file,
      'It uses a plugin, or a generator or transformer that may run a program or use the network; those are never run.',
    );
    return 'part';
  }

  private setNamespace(inputs: Inputs, start: number, namespace: string): void {
    for (let position = start; position < inputs.items.length; position++) {
      const item = inputs.items[position] as Item;
      const { object } = item;
      if (this.program && NAMES_NAMESPACES.test(object.kind)) inputs.needsKustomize = true;
      const isNamespace = typeOf(object) === 'core/Namespace';
      if (!isNamespace && scopeOf(typeOf(object)) === 'cluster') continue;
      const metadata = { ...object.metadata, [isNamespace ? 'name' : 'namespace']: namespace };
      inputs.items[position] = { ...item, object: { ...object, metadata } };
    }
  }
}

/** One of kustomize's own generators or transformers, all of whose inputs are files on this disk. */
function isOffline(plugin: KubeObject, folder: string, disk: Disk): boolean {
  if (plugin.apiVersion !== 'builtin' || plugin.kind.startsWith('Helm')) return false;
  const named = [
    ...['path', 'env', 'targetFilePath'].flatMap((key) => at(plugin, key) ?? []),
    ...['paths', 'files', 'envs'].flatMap((key) => listAt(plugin, key)),
    ...listAt(plugin, 'replacements').flatMap((one) => at(one, 'path') ?? []),
  ];
  return named.every((name) => !toText(name).includes('://') && disk.kindOf(resolve(folder, toText(name))) === 'file');
}
