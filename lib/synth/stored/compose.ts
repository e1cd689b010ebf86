import { contentHash } from '../../base/hash';
import { copyJson } from '../../base/json';
import { entryIn } from '../../base/maps';
import { compareText } from '../../base/names';
import type { KubeObject } from '../../kube/object';
import { type Folder, RUNNER_FOLDER, VERDICT_FOLDER } from '../../protocol/output-layout';
import { MARKER_KEY } from '../../systems/flux/marker';
import { FLUX_SYSTEM } from '../../systems/flux/names';
import { folderFiles, LISTING, listingOf, SCRIPT_FILE } from '../tree/files';
import { folderHash } from '../tree/folder-hash';
import { type OrderedChart, orderCharts } from '../tree/ordering';
import { objectsIn } from './parse';
import type { StoredChart, StoredTree } from './stored-chart';

const FOLDERS = ['gate', 'release'] as const;

interface Placed extends OrderedChart {
  readonly stored: StoredChart;
  readonly dependencies: Placed[];
  readonly stamps: Readonly<Record<Folder, KubeObject[]>>;
}

/**
 * The files of a tree whose charts may come from different commits. What a chart knows of the others is made again, as
 * synth makes it: its stamps, its `dependsOn`, and the listings. A dependency that is not in the tree is left out.
 */
export function composeTree(tree: StoredTree): Map<string, string> {
  const stored = [...tree.charts.values()].sort((a, b) => compareText(a.name, b.name));
  const charts = new Map(stored.map((chart) => [chart.name, place(chart)]));
  for (const chart of charts.values())
    chart.dependencies.push(...chart.stored.dependencies.flatMap((name) => charts.get(name) ?? []));
  orderCharts(
    [...charts.values()],
    stored.every(({ hasReadyExpr }) => hasReadyExpr),
  );

  const files = new Map(tree.files);
  const add = (folder: string, inFolder: Iterable<[string, string]>): void => {
    for (const [name, content] of inFolder) files.set(`${folder}/${name}`, content);
  };
  const scripts = scriptFolders(stored);
  for (const [file, folder] of scripts) {
    add(folder, Object.entries({ [SCRIPT_FILE]: file, [LISTING]: listingOf([SCRIPT_FILE]) }));
  }
  for (const chart of charts.values()) {
    for (const folder of FOLDERS) add(`${chart.name}/${folder}`, filesOf(chart, folder, scripts));
  }

  const verdicts = stored.flatMap(({ kustomizations }) => kustomizations.verdict ?? []);
  if (verdicts.length > 0) add(VERDICT_FOLDER, folderFiles([]));
  const ordered = [...charts.values()].flatMap(({ kustomizations }) => Object.values(kustomizations));
  for (const { metadata } of ordered) {
    if (Object.values(metadata.annotations ?? {}).every((value) => value === undefined)) delete metadata.annotations;
  }
  add('flux', folderFiles([...ordered, ...verdicts, ...tree.objects]));
  return files;
}

function place(stored: StoredChart): Placed {
  const [gate, release] = [copyJson(stored.kustomizations.gate), copyJson(stored.kustomizations.release)];
  const { name, namespace = FLUX_SYSTEM } = gate.metadata;
  const objectsOf = (folder: Folder): KubeObject[] =>
    [...stored.files].flatMap(([path, text]) =>
      path.startsWith(`${folder}/`) ? objectsIn(`${stored.name}/${path}`, text) : [],
    );
  const hashes = new Map<Folder, string>();
  const stamps: Placed['stamps'] = { gate: [], release: [] };
  return {
    stored,
    stamps,
    name: stored.name,
    settings: { names: { gate: name, release: release.metadata.name }, namespace },
    get namespace() {
      const inRelease = (): string | undefined =>
        objectsOf('release').find((one) => one.metadata.namespace)?.metadata.namespace;
      return stored.stampNamespace ?? stored.script?.namespace ?? inRelease() ?? namespace;
    },
    kustomizations: { gate, release },
    dependencies: [],
    outside: stored.outside,
    isAutomated: [...stored.files].some(
      ([path, text]) => path.startsWith('release/') && text.includes(`# {"${MARKER_KEY}"`),
    ),
    hashOf: (folder) => entryIn(hashes, folder, () => folderHash(objectsOf(folder), new Map())),
    add: (folder, stamp) => stamps[folder].push(stamp),
  };
}

/** The folder of each script, by its content. The one that most charts use has the place that synth gives it. */
function scriptFolders(charts: readonly StoredChart[]): Map<string, string> {
  const uses = new Map<string, number>();
  for (const { script } of charts) if (script) uses.set(script.file, (uses.get(script.file) ?? 0) + 1);
  const byUse = [...uses].sort(([, a], [, b]) => b - a);
  return new Map(
    byUse.map(([file], rank) => [file, rank === 0 ? RUNNER_FOLDER : `${RUNNER_FOLDER}/${contentHash(file)}`]),
  );
}

function filesOf(
  { stored, stamps }: Placed,
  folder: Folder,
  scripts: ReadonlyMap<string, string>,
): Map<string, string> {
  const files = new Map<string, string>();
  for (const [path, text] of stored.files)
    if (path.startsWith(`${folder}/`)) files.set(path.slice(folder.length + 1), text);
  const taken = new Set([...files.keys()].map((name) => name.replace(/(\+\w+)*\.yaml$/, '')));
  for (const file of folderFiles(stamps[folder], { taken })) if (file[0] !== LISTING) files.set(...file);
  const { script } = stored;
  const shared = folder === 'gate' && script ? { ...script, folder: scripts.get(script.file) } : undefined;
  return files.set(LISTING, listingOf([...files.keys()], shared));
}
