import { Chart } from 'cdk8s';
import type { IConstruct } from 'constructs';
import { EMPTY_LOCK, LOCK_FILE, type Lock, LockError, readLock } from '../../lib/lock';
import { ensureMap, type KubeObject } from '../../lib/manifest/object';
import { append, ObjectIndex } from '../../lib/manifest/object-index';
import { waiverKey } from '../../lib/rules/engine';
import { type Collected, collect } from '../core/collect';
import { judge } from '../core/judge';
import { clusterOf, note, notesOn } from '../core/notes';
import type { SynthFinding } from '../core/synth-error';
import { buildGate } from '../gate/build-gate';
import type { RenderedApp } from '../gate/gate-builder';
import { workOf } from '../gate/work';
import { assemble, type ChartUnits, type Unit } from './assemble';
import { type ChartLayout, folderFaults, layoutOf, linkCharts } from './chart-layout';
import type { ChartOptions } from './flux-options';

export interface Tree {
  readonly units: Unit[];
  readonly findings: readonly SynthFinding[];
}

/** The way from constructs to folders: render, sort into gates and releases, add the runners, and run the rules. */
export function buildTree(
  app: IConstruct,
  environment: string | undefined,
  optionsFor: (chart: Chart) => ChartOptions,
): Tree {
  const { lock, findings: lockFaults } = loadLock(environment);
  const collected = withSortedKeys(() => collect(app));
  const { constructs, entries } = collected;
  const charts = constructs.filter(Chart.isChart);
  const layouts = new Map(charts.map((chart) => [chart, layoutOf(chart, optionsFor(chart), environment)]));
  linkCharts(constructs, layouts);

  const unitsByChart = assemble([...layouts.values()], entries);
  const gateFaults = buildGates(app, collected, [...layouts.values()], unitsByChart, lock);
  const units = [...unitsByChart.values()].flatMap(({ gate, release }) => [gate, release]);
  for (const { kustomization } of units) waiveDependencies(kustomization.object, kustomization.source);

  const owners = new Map(
    units.flatMap((unit) => unit.entries.map(({ object }) => [object, unit.kustomization.object] as const)),
  );
  const all = units.flatMap((unit) => [...unit.entries, unit.kustomization]);
  const findings = [
    ...lockFaults,
    ...collected.findings,
    ...validationFaults(app, constructs),
    ...folderFaults(layouts.values()),
    ...gateFaults,
    ...judge(all, clusterOf(app), (object) => owners.get(object)),
  ];
  return { units, findings };
}

function buildGates(
  app: IConstruct,
  { constructs, entries }: Collected,
  layouts: readonly ChartLayout[],
  unitsByChart: ReadonlyMap<IConstruct, ChartUnits>,
  lock: Lock,
): SynthFinding[] {
  const workers = new Map<IConstruct, IConstruct[]>();
  for (const construct of constructs) if (workOf(construct)) append(workers, Chart.of(construct), construct);
  const awaited = new Set(layouts.flatMap(({ dependencies }) => [...dependencies]));
  if (workers.size + awaited.size === 0) return [];

  const objects = new Map(entries.map(({ source, object }) => [source, object]));
  const declared = [...unitsByChart.values()].flatMap(({ gate, release }) => [...gate.entries, ...release.entries]);
  const rendered: RenderedApp = {
    index: new ObjectIndex(declared.map(({ object }) => object)),
    cluster: clusterOf(app),
    lock,
    objectOf: (apiObject) => objects.get(apiObject),
  };
  return layouts.flatMap((layout) => {
    const { chart, name, options } = layout;
    const units = unitsByChart.get(chart);
    if (!units) return [];
    return buildGate(
      {
        construct: chart,
        name,
        namespace: chart.namespace,
        folders: { gate: units.gate.entries, release: units.release.entries },
        kustomizations: { gate: units.gate.kustomization.object, release: units.release.kustomization.object },
        workers: workers.get(chart) ?? [],
        hasDependents: awaited.has(layout),
        runner: options.runner ?? {},
      },
      rendered,
    );
  });
}

/** The lock lies beside `cdk8s.yaml`, which is where the app is run. */
function loadLock(environment: string | undefined): { lock: Lock; findings: SynthFinding[] } {
  try {
    return { lock: readLock('.', environment), findings: [] };
  } catch (error) {
    if (!(error instanceof LockError)) throw error;
    const { code: rule, line, message, fix } = error.fault;
    const path = line === undefined ? LOCK_FILE : `${LOCK_FILE}:${line}`;
    return { lock: EMPTY_LOCK, findings: [{ rule, severity: 'error', path, message, fix }] };
  }
}

/** A chart's Kustomizations are no constructs, so `waive` cannot reach them itself. */
function waiveDependencies(kustomization: KubeObject, chart: IConstruct): void {
  for (const scope of chart.node.scopes) {
    for (const [key, reason] of Object.entries(notesOn(scope).waivers ?? {})) {
      if (key.startsWith(waiverKey('flux/dependency')))
        ensureMap(kustomization, 'metadata', 'annotations')[key] = reason;
    }
  }
}

function validationFaults(app: IConstruct, constructs: readonly IConstruct[]): SynthFinding[] {
  note(app, { building: true });
  try {
    return constructs.flatMap(({ node }) =>
      node.validate().map((message): SynthFinding => {
        const fix = "Change the construct's props as its message says.";
        return { rule: 'synth/validation', severity: 'error', path: node.path, message, fix };
      }),
    );
  } finally {
    note(app, { building: false });
  }
}

/** The output must not depend on the environment, and this variable changes the order of cdk8s's keys. */
function withSortedKeys<T>(render: () => T): T {
  const { CDK8S_DISABLE_SORT: before } = process.env;
  delete process.env.CDK8S_DISABLE_SORT;
  try {
    return render();
  } finally {
    if (before !== undefined) process.env.CDK8S_DISABLE_SORT = before;
  }
}
