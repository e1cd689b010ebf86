import { orderByDependency } from '../../base/graph';
import { contentHash } from '../../base/hash';
import { ensureMap } from '../../base/json';
import { withSuffix } from '../../base/names';
import type { KubeObject } from '../../kube/object';
import { AWAITS, ROLE } from '../../protocol/conventions';
import { holdOf } from '../../protocol/hold';
import type { Folder } from '../../protocol/output-layout';
import { sourceOf } from '../../systems/flux/kustomization';
import { REQUESTED_AT } from '../../systems/flux/names';
import type { KustomizationRef } from './kustomizations';
import { atThisCommit } from './kustomizations';
import {
  gateIsOpen,
  hasAwaitedStamp,
  IS_NOT_SUSPENDED,
  IS_WELL,
  onlyAtFirst,
  runnerHasSucceeded,
} from './ready-expressions';

// Flux's own check of a dependency asks for this very commit, so each commit would start a chain of charts anew, and
// each link takes 30 seconds. A chart therefore waits for content. An empty ConfigMap with a hash in its name, a stamp,
// shows in a Kustomization's inventory what it has applied, and an annotation lists the stamps to wait for.
//
// That annotation can lag behind the files. So the gate at the head of the chain applies one more stamp, made from the
// annotation. That gate is the only dependency which has to be at this commit.

export interface OrderedChart {
  readonly name: string;
  /** The names and the namespace of its Kustomizations. */
  readonly settings: { readonly names: Readonly<Record<Folder, string>>; readonly namespace: string };
  /** Where its stamps go. */
  readonly namespace: string;
  readonly kustomizations: Readonly<Record<Folder, KubeObject>>;
  readonly dependencies: readonly OrderedChart[];
  /** Kustomizations from outside the app. */
  readonly outside: readonly KustomizationRef[];
  /** Flux changes its files with no synth, so no hash shows all their changes. */
  readonly isAutomated: boolean;
  hashOf(folder: Folder): string;
  add(folder: Folder, stamp: KubeObject): void;
}

/** Each chart that is waited for by content costs two entries of `dependsOn`. */
const MAX_UPSTREAM = 20;

/** Sets `dependsOn` of each chart's gate and release, and adds the stamps that they need. */
export function orderCharts(charts: readonly OrderedChart[], hasReadyExpr: boolean): void {
  const heads = new Map<OrderedChart, OrderedChart>();
  const upstreamOf = new Map<OrderedChart, OrderedChart[]>();
  const hashes = new Map<OrderedChart, string>();
  const { order } = orderByDependency(charts, ({ dependencies }) => dependencies);

  // The hash of a release covers all that it waits for, so it is applied again after each of their changes.
  const releaseStamp = (chart: OrderedChart): string => {
    const known = hashes.get(chart);
    if (known !== undefined) return known;
    const upstream = upstreamOf.get(chart)?.map((one) => hashes.get(one));
    const name = stamp(chart, 'release', releaseBase(chart), [chart.hashOf('gate'), chart.hashOf('release'), upstream]);
    hashes.set(chart, name);
    // This second try often comes just after the gate is at the commit, and then saves the whole chain 30 seconds.
    if (chart.dependencies.length === 0) annotate(chart.kustomizations.release, REQUESTED_AT, name);
    return name;
  };

  for (const chart of order) {
    const { dependencies } = chart;
    const isComparable = (one: OrderedChart): boolean => heads.has(one) && sourceIn(one) === sourceIn(chart);
    const [first] = dependencies;
    // After a revert, a chart in between can still have the right stamp from before, so each remove is looked at.
    const upstream = [...new Set([...dependencies, ...dependencies.flatMap((one) => upstreamOf.get(one) ?? [])])];
    const canCompare = hasReadyExpr && upstream.length <= MAX_UPSTREAM && dependencies.every(isComparable);
    const head = canCompare && first && !holdOf(chart.kustomizations.gate) ? heads.get(first) : undefined;
    if (head) byContent(chart, head, upstream, upstream.map(releaseStamp));
    else byRevision(chart, hasReadyExpr);
    if (chart.isAutomated || (first && !head)) continue;
    heads.set(chart, head ?? chart);
    upstreamOf.set(chart, upstream);
  }
}

function byRevision(chart: OrderedChart, hasReadyExpr: boolean): void {
  const gate = refFrom(chart, chart, 'gate');
  const upstream = chart.dependencies.flatMap((one) => [
    refFrom(chart, one, 'release'),
    ...(hasReadyExpr ? [{ ...refFrom(chart, one, 'gate'), readyExpr: runnerHasSucceeded(one.name) }] : []),
  ]);
  const awaited = [...upstream, ...chart.outside];
  // A rollback must not wait for a dependency that is failing. Only a new cluster needs the order.
  const onInstall = (): KustomizationRef[] =>
    hasReadyExpr ? awaited.map((one) => ({ ...one, readyExpr: onlyAtFirst(one.readyExpr) })) : [];
  const hold = holdOf(chart.kustomizations.gate);
  setDependsOn(chart, 'gate', hold ? onInstall() : awaited);
  // As for the head of a chain, a second try can save the release 30 seconds.
  if (hold) annotate(chart.kustomizations.release, REQUESTED_AT, `rollback-${hold.version}`);
  setDependsOn(chart, 'release', hasReadyExpr ? atThisCommit(gate, gateIsOpen(chart.name)) : [gate]);
}

function byContent(
  chart: OrderedChart,
  head: OrderedChart,
  upstreamCharts: readonly OrderedChart[],
  upstreamStamps: readonly string[],
): void {
  const gateBase = `${chart.name}-gate-content`;
  const orderBase = `${chart.name}-order`;
  const awaited = [stamp(chart, 'gate', gateBase, chart.hashOf('gate')), ...upstreamStamps];
  awaited.push(stamp(head, 'gate', orderBase, awaited));
  for (const kustomization of Object.values(chart.kustomizations)) annotate(kustomization, AWAITS, awaited.join(' '));

  const upstream = upstreamCharts.flatMap((one) => [
    { ...refFrom(chart, one, 'release'), readyExpr: `${hasAwaitedStamp(releaseBase(one))} && ${IS_WELL}` },
    { ...refFrom(chart, one, 'gate'), readyExpr: runnerHasSucceeded(one.name) },
  ]);
  const rest = [
    ...upstream,
    ...chart.outside,
    ...atThisCommit(refFrom(chart, head, 'gate'), hasAwaitedStamp(orderBase)),
  ];
  const isOpen = [hasAwaitedStamp(gateBase), IS_WELL, IS_NOT_SUSPENDED, `(${gateIsOpen(chart.name)})`].join(' && ');
  setDependsOn(chart, 'gate', rest);
  setDependsOn(chart, 'release', [{ ...refFrom(chart, chart, 'gate'), readyExpr: isOpen }, ...rest]);
}

function releaseBase({ name }: OrderedChart): string {
  return `${name}-content`;
}

function stamp(chart: OrderedChart, folder: Folder, base: string, content: unknown): string {
  const name = withSuffix(base, contentHash([base, content]));
  const metadata = { labels: { [ROLE]: 'stamp' }, name, namespace: chart.namespace };
  chart.add(folder, { apiVersion: 'v1', kind: 'ConfigMap', metadata });
  return name;
}

function sourceIn({ kustomizations }: OrderedChart): string {
  return sourceOf(kustomizations.gate);
}

function refFrom(
  from: OrderedChart,
  { settings: { names, namespace } }: OrderedChart,
  folder: Folder,
): KustomizationRef {
  return { name: names[folder], namespace: namespace === from.settings.namespace ? undefined : namespace };
}

function annotate(kustomization: KubeObject, key: string, value: string): void {
  ensureMap(kustomization, 'metadata', 'annotations')[key] = value;
}

function setDependsOn({ kustomizations }: OrderedChart, folder: Folder, entries: KustomizationRef[]): void {
  ensureMap(kustomizations[folder], 'spec').dependsOn = entries.length > 0 ? entries : undefined;
}
