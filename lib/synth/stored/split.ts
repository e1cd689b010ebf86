import { copyJson, listAt, mapAt, textAt } from '../../base/json';
import { entryIn } from '../../base/maps';
import type { KubeObject } from '../../kube/object';
import { AWAITS, ROLE } from '../../protocol/conventions';
import { type Folder, RUNNER_FOLDER, VERDICT_FOLDER } from '../../protocol/output-layout';
import { REQUESTED_AT } from '../../systems/flux/names';
import { LISTING, SCRIPT_FILE } from '../tree/files';
import type { KustomizationRef } from '../tree/kustomizations';
import type { TreeFiles } from '../tree/write';
import { damaged, documentsIn, objectsIn } from './parse';
import type { StoredChart, StoredScript, StoredTree } from './stored-chart';

/** A tree's files by their top folder, each with the rest of its path. What is read from one folder is remembered. */
export type TreeFolders = ReadonlyMap<string, TreeFiles>;

export function foldersOf(files: Iterable<readonly [path: string, content: string]>): TreeFolders {
  const folders = new Map<string, Map<string, string>>();
  for (const [path, content] of files) {
    const [top, rest] = splitPath(path);
    entryIn(folders, top, () => new Map()).set(rest, content);
  }
  return folders;
}

/** The top folder of a path, and the rest. A file at the top is in the folder ''. */
export function splitPath(path: string): [top: string, rest: string] {
  const slash = path.indexOf('/');
  return [path.slice(0, Math.max(slash, 0)), path.slice(slash + 1)];
}

/** Takes a written tree apart into its charts. `composeTree` is the way back. */
export function splitTree(files: Iterable<readonly [path: string, content: string]>): StoredTree {
  return treeIn(foldersOf(files));
}

export function treeIn(folders: TreeFolders): StoredTree {
  const { charts: names, objects, files } = indexOf(folders);
  const charts = [...names.keys()].flatMap((name) => chartIn(folders, name) ?? []);
  return { charts: new Map(charts.map((chart) => [chart.name, chart])), objects, files };
}

export function chartNamesIn(folders: TreeFolders): string[] {
  return [...indexOf(folders).charts.keys()];
}

/** @throws DamagedTree */
export function chartIn(folders: TreeFolders, name: string): StoredChart | undefined {
  const index = indexOf(folders);
  const own = index.charts.get(name);
  const folder = folders.get(name);
  if (!own) return undefined;
  const known = folder && own.read.get(folder);
  if (known) return known;
  const { gate, release, verdict } = own;
  if (!folder || !gate || !release) throw damaged(`The chart ${name}`, 'lacks a folder or a Kustomization');

  const dependencies = new Set<string>();
  const outside: KustomizationRef[] = [];
  for (const entry of listAt(gate, 'spec', 'dependsOn')) {
    const reference = { name: textAt(entry, 'name') ?? '', namespace: textAt(entry, 'namespace') };
    const chart = index.owners.get(`${reference.namespace ?? gate.metadata.namespace}/${reference.name}`);
    if (chart === undefined) outside.push(reference);
    else dependencies.add(chart);
  }
  const { files, stampNamespace, script } = partsOf(name, folder);
  const chart: StoredChart = {
    name,
    files,
    kustomizations: { gate: unordered(gate), release: unordered(release), verdict },
    dependencies: [...dependencies],
    outside,
    hasReadyExpr: listAt(release, 'spec', 'dependsOn').some((entry) => textAt(entry, 'readyExpr')),
    stampNamespace,
    script: script && { name: script.name, namespace: script.namespace, file: scriptIn(folders, script.path) },
  };
  own.read.set(folder, chart);
  return chart;
}

interface IndexedChart extends Partial<Record<Folder | 'verdict', KubeObject>> {
  /** The chart, for each content of its folder that was asked for. */
  readonly read: WeakMap<TreeFiles, StoredChart>;
}

/** What `flux/` says. */
interface FluxIndex extends Omit<StoredTree, 'charts'> {
  readonly charts: Map<string, IndexedChart>;
  /** The chart of each gate and release, by `namespace/name`. */
  readonly owners: ReadonlyMap<string, string>;
}

const NO_FILES: TreeFiles = new Map();
const indexes = new WeakMap<TreeFiles, FluxIndex>();

function indexOf(folders: TreeFolders): FluxIndex {
  const flux = folders.get('flux') ?? NO_FILES;
  const known = indexes.get(flux);
  if (known) return known;

  const charts: FluxIndex['charts'] = new Map();
  const owners = new Map<string, string>();
  const files = new Map<string, string>();
  const others: KubeObject[] = [];
  const listed = new Set(listAt(documentsIn(`flux/${LISTING}`, flux.get(LISTING) ?? '{}')[0], 'resources'));
  for (const [name, text] of flux) {
    const path = `flux/${name}`;
    if (!listed.has(name)) {
      if (name !== LISTING && !path.startsWith(`${RUNNER_FOLDER}/`) && !path.startsWith(`${VERDICT_FOLDER}/`))
        files.set(path, text);
      continue;
    }
    for (const object of objectsIn(path, text)) {
      const [, chart, folder] = /([^/]+)\/(gate|release)$/.exec(textAt(object, 'spec', 'path') ?? '') ?? [];
      if (chart && (folder === 'gate' || folder === 'release')) {
        entryIn(charts, chart, (): IndexedChart => ({ read: new WeakMap() }))[folder] = object;
        owners.set(`${object.metadata.namespace}/${object.metadata.name}`, chart);
      } else others.push(object);
    }
  }
  const objects = others.filter((object) => {
    const gate = `${object.metadata.namespace}/${textAt(object, 'spec', 'dependsOn', 0, 'name')}`;
    const own = textAt(object, 'spec', 'path')?.endsWith(`/${VERDICT_FOLDER}`) && charts.get(owners.get(gate) ?? '');
    if (own) own.verdict = object;
    return !own;
  });
  const index = { charts, owners, objects, files };
  indexes.set(flux, index);
  return index;
}

interface ChartParts extends Pick<StoredChart, 'files' | 'stampNamespace'> {
  readonly script?: Omit<StoredScript, 'file'> & { readonly path: string };
}

const parts = new WeakMap<TreeFiles, ChartParts>();

/** Within a chart's folder. */
export const MAY_BE_STAMP = /^\w+\/configmap\..*-(content|order)(\+\w+)?\.yaml$/;

function partsOf(chart: string, folder: TreeFiles): ChartParts {
  const known = parts.get(folder);
  if (known) return known;
  const files = new Map<string, string>();
  let stampNamespace: string | undefined;
  for (const [path, text] of folder) {
    if (!/^(gate|release)\/[^/]+\.yaml$/.test(path) || path.endsWith(`/${LISTING}`)) continue;
    const metadata = MAY_BE_STAMP.test(path) ? objectsIn(`${chart}/${path}`, text)[0]?.metadata : undefined;
    if (metadata?.labels?.[ROLE] === 'stamp') stampNamespace = metadata.namespace;
    else files.set(path, text);
  }

  for (const half of ['gate', 'release']) {
    // Leaving such a file out would prune its object.
    for (const [, name] of (folder.get(`${half}/${LISTING}`) ?? '').matchAll(/^ {2}- "?([^/"\n]+\.yaml)/gm))
      if (!folder.has(`${half}/${name}`)) throw damaged(`${chart}/${half}/${name}`, 'is missing, or was not generated');
  }

  const listing = folder.get(`gate/${LISTING}`) ?? '';
  const [, path] = /^ {2}- "?\.\.\/\.\.\/flux\/([^"\n]+)/m.exec(listing) ?? [];
  const [name = '', namespace = ''] = [...listing.matchAll(/"value":"([^"]*)"/g)].map(([, value]) => value);
  const result = { files, stampNamespace, script: path === undefined ? undefined : { name, namespace, path } };
  parts.set(folder, result);
  return result;
}

function scriptIn(folders: TreeFolders, folder: string): string {
  const file = folders.get('flux')?.get(`${folder}/${SCRIPT_FILE}`);
  if (file === undefined) throw damaged(`flux/${folder}/${SCRIPT_FILE}`, 'is missing');
  return file;
}

/** Each key keeps its place, so that the file has the same bytes once the key has its value again. */
function unordered(kustomization: KubeObject): KubeObject {
  const { sourceRef, path, ...rest } = mapAt(kustomization, 'spec') ?? {};
  const copy = copyJson({ ...kustomization, spec: { sourceRef, path, dependsOn: undefined, ...rest } });
  copy.spec.dependsOn = undefined;
  const annotations = mapAt(copy, 'metadata', 'annotations');
  for (const key of [AWAITS, REQUESTED_AT]) if (annotations?.[key]) annotations[key] = undefined;
  return copy;
}
