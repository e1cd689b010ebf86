import { Chart } from 'cdk8s';
import type { IConstruct } from 'constructs';
import { ensureMap } from '../../lib/base/json';
import { append } from '../../lib/base/maps';
import type { KubeObject } from '../../lib/kube/object';
import {
  DEFAULT_ENVIRONMENT,
  EMPTY_LOCK,
  LOCK_FILE,
  type Lock,
  type LockEdit,
  LockError,
  readLocks,
} from '../../lib/lock';
import { waiverKey } from '../../lib/rules/engine';
import { InputIndex } from '../../lib/synth/gate/input-index';
import { lockEditsFor, pinsFor } from '../../lib/synth/images/automated';
import { followerPins } from '../../lib/synth/images/inherited';
import type { Markers } from '../../lib/synth/images/markers';
import { type Collected, collect, type Entry, findingsOn } from '../core/collect';
import { indexOf, judge } from '../core/judge';
import { clusterOf, defineNote, hasNotes, note, notesOn } from '../core/notes';
import type { SynthFinding } from '../core/synth-error';
import type { GateDraft } from '../gate/build-gate';
import { draftGate } from '../gate/build-gate';
import type { RenderedApp } from '../gate/gate-builder';
import { workOf } from '../gate/work';
import { assemble, type ChartUnits, type Unit } from './assemble';
import { automationsIn, imageFindings, imagesUnit, updateFindings } from './build-images';
import { type ChartLayout, folderFindings, layoutOf, linkCharts, verdictFindings } from './chart-layout';
import { commitStatusesIn, hasCommitStatuses } from './commit-statuses';
import { customize } from './customize';
import { deliver } from './deliver';
import type { ChartOptions } from './flux-options';
import { Follower } from './follower';
import { initialImages, takeOffLockedVersions } from './lock-images';
import { alertsIn } from './rollout-alert';
import { SynthImages } from './synth-images';
import { appLayoutOf } from './ungated';
import { variableFindings } from './variable-findings';

export interface Tree {
  readonly units: Unit[];
  /** They are in `flux/`, beside the Kustomizations. */
  readonly alerts: readonly Entry[];
  readonly markers: Markers;
  /** The pipeline's file, in an environment that follows others. */
  readonly pipeline?: string;
  /** What the lock lacks for Flux to keep it current, and for other environments to follow this one. */
  readonly lockEdits: readonly LockEdit[];
  /** The repositories whose images took their tag from the lock. */
  readonly lockedImages: readonly string[];
  readonly findings: readonly SynthFinding[];
}

/** On a `GitOpsApp`: builds its tree with the lock in a folder, or with none, and reports nothing. */
export const BUILD_TREE = defineNote<(lockFolder: string | undefined) => Tree>('build-tree');

/** Turns constructs into folders: render, sort into gates and releases, add the runners, and run the rules. */
export function buildTree(
  app: IConstruct,
  lockFolder: string | undefined,
  optionsFor: (chart: Chart) => ChartOptions,
): Tree {
  const appLayout = appLayoutOf(app);
  const { environment, follows } = appLayout;
  const { locks, findings: lockFindings } = loadLocks(lockFolder);
  const lock = locks.get(environment ?? DEFAULT_ENVIRONMENT) ?? EMPTY_LOCK;
  const follower = follows && new Follower(environment ?? DEFAULT_ENVIRONMENT, follows, lock, locks);
  const constructs = app.node.findAll();
  const charts = constructs.filter(Chart.isChart);
  takeOffLockedVersions(constructs);
  // Most constructs are not ours, and each search below would look at all of them.
  const noted = constructs.filter(hasNotes);
  const layouts = new Map(charts.map((chart) => [chart, layoutOf(chart, optionsFor(chart), environment)]));
  linkCharts(constructs, layouts);

  const { automations, findings: automationFindings } = withSortedKeys(() => automationsIn(follower ? [] : noted));
  const initial = initialImages(noted);
  const pins = follower?.pins ?? pinsFor(lock, automations);
  const unlocked = new Map([...initial.images].filter(([repository]) => !pins.has(repository)));
  const initialPins = followerPins(EMPTY_LOCK, unlocked, follows?.registry);
  const images = new SynthImages(new Map([...initialPins, ...pins]));
  const { collected, unitsByChart, gates } = images.during(app, () => {
    const collected = withSortedKeys(() => collect(constructs));
    const unitsByChart = assemble([...layouts.values()], collected.entries);
    const gates = draftGates(app, noted, collected.entries, [...layouts.values()], unitsByChart, lock);
    return { collected, unitsByChart, gates };
  });
  const markers = images.markersFor(collected.entries, gates.inputs);
  const assembled = [...layouts.values()].flatMap((layout) => {
    const units = unitsByChart.get(layout.chart);
    return units ? { layout, units, gate: gates.drafts.get(layout) } : [];
  });
  const verdicts = deliver(assembled, markers, clusterOf(app));
  const units = [...assembled.flatMap(({ units: { gate, release } }) => [gate, release]), ...verdicts];
  const verdictOf = new Map(verdicts.map(({ kustomization }) => [kustomization.source, kustomization.object]));
  const patchFindings = assembled.flatMap(({ layout, units: { gate, release } }) =>
    customize(layout, {
      gate: gate.kustomization.object,
      release: release.kustomization.object,
      verdict: verdictOf.get(layout.chart),
    }),
  );
  const chartUnits = [...units];
  if (automations.length > 0) units.push(imagesUnit(app, appLayout, automations));

  const kustomizations = units.map(({ kustomization }) => kustomization);
  for (const { object, source } of kustomizations) waiveDependencies(object, source);
  const alerts = withSortedKeys(() => [...alertsIn(noted, kustomizations), ...commitStatusesIn(noted, kustomizations)]);
  const owners = new Map<KubeObject, KubeObject>();
  const all: Entry[] = [];
  for (const { entries, kustomization } of units) {
    for (const entry of entries) {
      owners.set(entry.object, kustomization.object);
      all.push(entry);
    }
    all.push(kustomization);
  }
  all.push(...alerts);
  const index = indexOf(all);
  const findings = [
    ...lockFindings,
    ...new Set([...collected.findings, ...findingsOn(constructs)]),
    ...validationFindings(app, constructs),
    ...folderFindings(layouts.values()),
    ...verdictFindings(
      verdicts.map(({ kustomization }) => kustomization),
      [...layouts.values()],
    ),
    ...[...gates.drafts.values()].flatMap((draft) => draft?.findings ?? []),
    ...patchFindings,
    ...automationFindings,
    ...initial.findings,
    ...(follower?.findings(images.used) ?? []),
    ...(automations.length > 0 ? updateFindings(appLayout) : []),
    // With no lock to read, every image would seem to lack its tag.
    ...(lockFindings.length === 0 ? imageFindings(collected.entries, automations, images.used) : []),
    ...judge(all, clusterOf(app), (object) => owners.get(object), index),
  ];
  findings.push(...variableFindings(chartUnits, index, findings));
  const lockEdits = lockEditsFor(lock, automations);
  for (const [repository, version] of unlocked)
    if (images.used.has(repository)) lockEdits.push({ type: 'set-image', repository, ...version });
  const followed = follows?.environments ?? [];
  if (String(followed) !== String(lock.follows ?? [])) lockEdits.push({ type: 'follow', environments: followed });
  const pipeline = follower?.pipelineFile(clusterOf(app), images.used);
  return { units, alerts, markers, pipeline, lockEdits, lockedImages: [...images.used], findings };
}

function draftGates(
  app: IConstruct,
  constructs: readonly IConstruct[],
  entries: Collected['entries'],
  layouts: readonly ChartLayout[],
  unitsByChart: ReadonlyMap<IConstruct, ChartUnits>,
  lock: Lock,
): { drafts: ReadonlyMap<ChartLayout, GateDraft | undefined>; inputs: ReadonlySet<KubeObject> } {
  const workers = new Map<IConstruct, IConstruct[]>();
  for (const construct of constructs) if (workOf(construct)) append(workers, Chart.of(construct), construct);
  const awaited = new Set(layouts.flatMap(({ dependencies }) => [...dependencies]));
  const isReported = hasCommitStatuses(constructs);
  if (workers.size + awaited.size === 0 && !isReported) return { drafts: new Map(), inputs: new Set() };

  const objects = new Map(entries.map(({ source, object }) => [source, object]));
  const declared = [...unitsByChart.values()].flatMap(({ gate, release }) => [...gate.entries, ...release.entries]);
  const index = new InputIndex(declared.map(({ object }) => object));
  const rendered: RenderedApp = {
    index,
    cluster: clusterOf(app),
    lock,
    objectOf: (apiObject) => index.use(objects.get(apiObject)),
    peek: (apiObject) => objects.get(apiObject),
  };
  const waitsFor = dependencyTest(layouts, unitsByChart);
  const draft = (layout: ChartLayout): GateDraft | undefined => {
    const { chart, name, options } = layout;
    const units = unitsByChart.get(chart);
    if (!units) return undefined;
    return draftGate(
      {
        construct: chart,
        name,
        namespace: chart.namespace,
        folders: { gate: units.gate.entries, release: units.release.entries },
        kustomizations: { gate: units.gate.kustomization.object, release: units.release.kustomization.object },
        workers: workers.get(chart) ?? [],
        hasDependents: awaited.has(layout),
        isReported,
        isInDependent: (object) => awaited.has(layout) && waitsFor(object, layout),
        runner: options.runner ?? {},
      },
      rendered,
    );
  };
  return { drafts: new Map(layouts.map((layout) => [layout, draft(layout)])), inputs: index.inputs };
}

/** Tells whether an object is in a chart that waits for another, at any remove. */
function dependencyTest(
  layouts: readonly ChartLayout[],
  unitsByChart: ReadonlyMap<IConstruct, ChartUnits>,
): (object: KubeObject, awaited: ChartLayout) => boolean {
  const owners = new Map<KubeObject, ChartLayout>();
  for (const layout of layouts.filter(({ dependencies }) => dependencies.size > 0)) {
    for (const { entries } of Object.values(unitsByChart.get(layout.chart) ?? {}))
      for (const { object } of entries) owners.set(object, layout);
  }
  return (object, awaited) => {
    const upstream = new Set(owners.get(object)?.dependencies);
    for (const layout of upstream) {
      if (layout === awaited) return true;
      for (const above of layout.dependencies) upstream.add(above);
    }
    return false;
  };
}

function loadLocks(folder: string | undefined): { locks: ReadonlyMap<string, Lock>; findings: SynthFinding[] } {
  try {
    return { locks: folder === undefined ? new Map() : readLocks(folder), findings: [] };
  } catch (error) {
    return { locks: new Map(), findings: [lockFinding(error)] };
  }
}

/** Turns a `LockError` into a finding, and rethrows any other error. */
export function lockFinding(error: unknown): SynthFinding {
  if (!(error instanceof LockError)) throw error;
  const { code: rule, line, message, fix } = error.fault;
  return { rule, severity: 'error', path: line === undefined ? LOCK_FILE : `${LOCK_FILE}:${line}`, message, fix };
}

/** A chart's Kustomizations are not constructs, so `waive` cannot reach them itself. */
function waiveDependencies(kustomization: KubeObject, chart: IConstruct): void {
  for (const scope of chart.node.scopes) {
    for (const [key, reason] of Object.entries(notesOn(scope).waivers ?? {})) {
      if (key.startsWith(waiverKey('flux/dependency')))
        ensureMap(kustomization, 'metadata', 'annotations')[key] = reason;
    }
  }
}

function validationFindings(app: IConstruct, constructs: readonly IConstruct[]): SynthFinding[] {
  note(app, { building: true });
  try {
    const findings: SynthFinding[] = [];
    const fix = "Change the construct's props as its message says.";
    for (const { node } of constructs) {
      for (const message of node.validate())
        findings.push({ rule: 'synth/validation', severity: 'error', path: node.path, message, fix });
    }
    return findings;
  } finally {
    note(app, { building: false });
  }
}

/**
 * The output must not depend on the environment, and this variable changes the order of cdk8s's keys. cdk8s has no
 * option for it, and sorting afterwards would also move the keys that JSON patches add. So where it is set, it is
 * unset for this synchronous call. Otherwise the environment is not touched.
 */
function withSortedKeys<T>(render: () => T): T {
  const { CDK8S_DISABLE_SORT: before } = process.env;
  if (!before) return render();
  delete process.env.CDK8S_DISABLE_SORT;
  try {
    return render();
  } finally {
    process.env.CDK8S_DISABLE_SORT = before;
  }
}
