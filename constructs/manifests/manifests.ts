import { ApiObject, Chart } from 'cdk8s';
import { Construct } from 'constructs';
import { at, ensureMap, isMap } from '../../lib/base/json';
import { toKebabCase } from '../../lib/base/names';
import type { ShapeFault } from '../../lib/base/schema';
import { suggest } from '../../lib/base/suggest';
import { type KubeObject, typeOf } from '../../lib/kube/object';
import { isEncrypted, moveTo, replaceImages } from '../../lib/kube/transform';
import type { Manifest } from '../../lib/sources/files/read-manifests';
import { Loader } from '../../lib/sources/load';
import { renderChart } from '../../lib/sources/programs/helm';
import { checkProps, report } from '../core/check';
import { note, notesOn } from '../core/notes';
import { requestLock } from '../flux/lock-images';
import { LoadedObject } from './loaded-object';
import { type ManifestsProps, manifestsSchema } from './manifests-props';

/**
 * Loads existing YAML, a kustomize overlay or a Helm chart, so that you can patch its objects and roll them out.
 * Unknown kinds and fields, key order, Flux's image markers and SOPS-encrypted Secrets are kept as they are.
 */
export class Manifests extends Construct {
  /** Set when the input could not be read completely. Missing objects are then not reported. */
  private isIncomplete = false;

  constructor(scope: Construct, id: string, props: ManifestsProps) {
    super(scope, id);
    if (!checkProps(this, manifestsSchema, props, isPlainSetting)) {
      this.isIncomplete = true;
      return;
    }

    const manifests = this.load(props);
    const markers = manifests.map(({ object, markers }) =>
      markers.map((marker) => ({ ...marker, value: at(object, ...marker.field) })),
    );
    const objects = manifests.map(({ object }) => object);
    this.transform(objects, props);
    for (const [position, object] of objects.entries()) {
      const base = `${object.kind}.${object.metadata.name}`.replaceAll('/', '_');
      const childId = this.node.tryFindChild(base) ? `${base}.${position}` : base;
      new LoadedObject(this, childId, object, markers[position] ?? []);
    }
    const { lockImages } = props;
    if (lockImages && !this.isIncomplete) requestLock(this, lockImages === true ? undefined : lockImages, 'lockImages');
  }

  /** Every loaded object that has not been dropped, in the order of the input. */
  get objects(): ApiObject[] {
    return this.node.children.filter(isLoaded);
  }

  /**
   * Returns one object, to patch or to use as a `target`. If several match, write the kind as `group/Kind`, or the name
   * as `namespace/name`. If none matches, synth fails and lists the loaded objects.
   */
  get(kind: string, name: string): ApiObject {
    const ofKind = this.objects.filter((object) => kind === object.kind || kind === typeOf(object));
    const fullName = (object: ApiObject): string => `${object.metadata.namespace}/${object.name}`;
    const found = ofKind.filter((object) => name === object.name || name === fullName(object));
    if (found[0] && found.length === 1) return found[0];

    const notFound = { rule: 'manifests/not-found', prop: 'name', value: name };
    if (found.length > 1) {
      const choices = found.map((object) => `get('${typeOf(object)}', '${fullName(object)}')`).join(' or ');
      report(this, {
        ...notFound,
        message: `${found.length} objects match ${kind} '${name}'.`,
        fix: `Write ${choices}.`,
      });
    } else if (!this.isIncomplete) {
      const [word, what, known] =
        ofKind.length > 0
          ? [name, 'names', ofKind.map((one) => one.name)]
          : [kind, 'kinds', this.objects.map((one) => one.kind)];
      const meant = suggest(String(word), known);
      const fix = meant
        ? `Did you mean '${meant}'?`
        : `The ${what} are: ${[...new Set(known)].slice(0, 20).join(', ')}.`;
      report(this, { ...notFound, message: `No ${kind} '${name}' was loaded.`, fix });
    }
    return found[0] ?? this.placeholder(String(kind), String(name));
  }

  /** Merges fields into one object. `null` removes a field, and lists of named items, such as containers, merge by name. */
  patch(kind: string, name: string, fields: object): void {
    const object = this.get(kind, name);
    if (!isMap(fields)) {
      const fix =
        "Give an object such as { spec: { replicas: 3 } }. For a JSON patch, call 'addJsonPatch' on the result of 'get'.";
      report(this, {
        rule: 'props/invalid',
        prop: 'fields',
        message: 'The patch must be an object.',
        fix,
      });
    } else if (isLoaded(object)) object.addMergePatch(fields);
  }

  /** Leaves one object out of the output. If the cluster has it from this chart, Flux prunes it. */
  drop(kind: string, name: string): void {
    this.node.tryRemoveChild(this.get(kind, name).node.id);
  }

  private load({ path, helm, yaml, namespace = Chart.of(this).namespace }: ManifestsProps): Manifest[] {
    const loaded = new Loader();
    const prop = helm ? 'helm' : yaml === undefined ? 'path' : 'yaml';
    for (const one of [path ?? []].flat()) loaded.addPath(one);
    if (yaml !== undefined) loaded.addText(yaml, 'yaml');
    if (helm)
      loaded.addRendered(
        renderChart({ releaseName: toKebabCase(this.node.id), ...helm, namespace }),
        `${helm.chart} (as rendered)`,
      );

    const strays = loaded.others.map((other) => ({
      where: `${other.file}:${other.lineOf()}`,
      message: 'This is not a Kubernetes object, which needs apiVersion, kind and metadata.name.',
      fix: "Fix it, or list only the files of objects in 'path'.",
    }));
    const errors = [...loaded.errors, ...strays];
    if (errors.length + loaded.manifests.length === 0) {
      errors.push({
        where: prop,
        message: 'It contains no objects.',
        fix: 'Point it at your YAML, or remove this construct.',
      });
    }
    for (const { where, message, fix } of errors)
      report(this, { rule: 'manifests/unreadable', prop, message: `${where}: ${message}`, fix });
    this.isIncomplete = errors.length > 0;
    return loaded.manifests;
  }

  private transform(objects: readonly KubeObject[], { namespace, labels, images = {} }: ManifestsProps): void {
    if (namespace) moveTo(namespace, objects);
    const [wanted, met] = [new Map(Object.entries(images)), new Set<string>()];
    for (const object of objects.filter((one) => !isEncrypted(one))) {
      if (labels) Object.assign(ensureMap(object, 'metadata', 'labels'), labels);
      if (wanted.size > 0) replaceImages(object, wanted, met);
    }

    for (const repository of this.isIncomplete ? [] : wanted.keys()) {
      if (met.has(repository)) continue;
      const meant = suggest(repository, met);
      report(this, {
        rule: 'manifests/not-found',
        prop: 'images',
        message: `No loaded object uses an image of the repository '${repository}'.`,
        fix: meant
          ? `Did you mean '${meant}'?`
          : `Give a repository with no tag, as the YAML spells it: ${[...met].slice(0, 20).join(', ')}.`,
      });
    }
  }

  /** Lets the code after a failed `get` continue until synth reports the error. */
  private placeholder(kind: string, name: string): ApiObject {
    const manifest = {
      apiVersion: /Deployment|DaemonSet/.test(kind) ? 'apps/v1' : 'v1',
      kind: kind.replace(/.*\//, '') || 'Object',
    };
    const placeholder = new ApiObject(this, `missing.${this.node.children.length}`, {
      ...manifest,
      metadata: { name: name || 'missing' },
    });
    note(placeholder, { refused: true });
    return placeholder;
  }
}

/** YAML text and Helm values may hold a Secret's values, also when they are given under the wrong name. */
function isPlainSetting({ rule, path, value }: ShapeFault): boolean {
  return rule === 'props/invalid' && typeof value !== 'object' && path.length > 0 && !/^yaml|values$/.test(path.join());
}

function isLoaded(construct: Construct): construct is LoadedObject {
  return ApiObject.isApiObject(construct) && !notesOn(construct).refused;
}
