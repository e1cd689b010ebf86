import type { IConstruct } from 'constructs';
import { orderByDependency } from '../../lib/base/graph';
import { stringifyJson } from '../../lib/base/json-text';
import { compareText } from '../../lib/base/names';
import type { KubeObject } from '../../lib/kube/object';
import { typeOf } from '../../lib/kube/object';
import { BUILT_IN_NAMESPACES, clusterScopedCustomTypes, scopeOf } from '../../lib/kube/scope';
import type { Folder } from '../../lib/protocol/output-layout';
import { PIPELINE_FILE, RUNNER_FOLDER, SCRIPT_NAME, VERDICT_FOLDER } from '../../lib/protocol/output-layout';
import type { RunnerObjects } from '../../lib/synth/gate/runner-objects';
import { scriptObject } from '../../lib/synth/gate/runner-objects';
import type { Markers } from '../../lib/synth/images/markers';
import { folderFiles } from '../../lib/synth/tree/files';
import { folderOf, implicitNamespace, protectData } from '../../lib/synth/tree/folders';
import { kustomizationFor } from '../../lib/synth/tree/kustomizations';
import { KNATIVE_CONFIGURATION } from '../../lib/systems/knative/names';
import type { Collected, Entry } from '../core/collect';
import { notesOn } from '../core/notes';
import type { ChartLayout } from './chart-layout';

/** One folder, and the Kustomization that applies it. */
export interface Unit {
  readonly path: string;
  readonly kustomization: Entry;
  readonly entries: Entry[];
  /** The runner's objects among the entries. */
  runner?: RunnerObjects;
}

export type ChartUnits = Readonly<Record<Folder, Unit>>;

/** Sorts an app's objects into the gates and releases of its charts, and adds what Flux needs. */
export function assemble(layouts: readonly ChartLayout[], entries: Collected['entries']): Map<IConstruct, ChartUnits> {
  const unitFor = (layout: ChartLayout, folder: Folder): Unit => ({
    path: `${layout.name}/${folder}`,
    kustomization: { object: kustomizationFor(folder, layout.settings), source: layout.chart },
    entries: [],
  });
  const units = new Map(
    layouts.map((layout) => [layout.chart, { gate: unitFor(layout, 'gate'), release: unitFor(layout, 'release') }]),
  );

  const objects = entries.map(({ object }) => object);
  const customClusterTypes = clusterScopedCustomTypes(objects);
  for (const entry of withoutDuplicates(entries)) {
    const { object, source } = entry;
    // cdk8s stamps a chart's namespace on everything.
    const type = typeOf(object);
    if (scopeOf(type) === 'cluster' || customClusterTypes.has(type)) delete object.metadata.namespace;
    protectData(object);
    units.get(source.chart)?.[notesOn(source).folder ?? folderOf(object)].entries.push(entry);
  }

  // Of the charts that share a namespace, one that waits for none of the others must create it.
  const present = new Set(BUILT_IN_NAMESPACES);
  for (const object of objects) if (typeOf(object) === 'core/Namespace') present.add(object.metadata.name);
  const byName = (charts: Iterable<ChartLayout>): ChartLayout[] =>
    [...charts].sort((a, b) => compareText(a.name, b.name));
  for (const { chart, options } of orderByDependency(byName(layouts), (one) => byName(one.dependencies)).order) {
    if (!chart.namespace || present.has(chart.namespace) || options.createNamespace === false) continue;
    present.add(chart.namespace);
    units.get(chart)?.gate.entries.push({ object: implicitNamespace(String(chart.namespace)), source: chart });
  }

  return units;
}

/** Every file of the tree. Each is made when it is asked for, so that a large tree is never in memory whole. */
export function* filesOf(tree: {
  units: readonly Unit[];
  alerts: readonly Entry[];
  markers: Markers;
  pipeline?: string;
}): Iterable<[path: string, content: string]> {
  const flux = [...tree.units.map(({ kustomization }) => kustomization), ...tree.alerts];
  const folders = new Map<string, { objects: KubeObject[]; runner?: RunnerObjects }>(
    tree.units.map(({ path, entries, runner }) => [path, { objects: entries.map(({ object }) => object), runner }]),
  );
  if (folders.has(VERDICT_FOLDER)) folders.set(RUNNER_FOLDER, { objects: [scriptObject(SCRIPT_NAME)] });
  if (tree.pipeline !== undefined) yield [PIPELINE_FILE, tree.pipeline];
  folders.set('flux', { objects: flux.map(({ object }) => object) });
  for (const [path, { objects, runner }] of folders) {
    for (const [name, content] of folderFiles(objects, { comments: tree.markers, runner }))
      yield [`${path}/${name}`, content];
  }
}

/** A tag from the lock can make two versions of one `KnativeRoute` equal, and equal versions share a Configuration. */
function withoutDuplicates(entries: Collected['entries']): Collected['entries'] {
  const seen = new Set<string>();
  return entries.filter(({ object, source }) => {
    const { author } = notesOn(source);
    if (!author || typeOf(object) !== KNATIVE_CONFIGURATION) return true;
    const key = `${author.node.path} ${stringifyJson(object)}`;
    return !seen.has(key) && seen.add(key);
  });
}
