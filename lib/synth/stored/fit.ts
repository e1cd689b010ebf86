import { posix } from 'node:path';
import { at, ensureMap, type JsonObject, mapAt, textAt } from '../../base/json';
import type { KubeObject } from '../../kube/object';
import { AWAITS, CHART, CURRENT_GATE, PROMOTIONS, ROLLBACK } from '../../protocol/conventions';
import { verdictNameOf } from '../../protocol/output-layout';
import { sourceOf } from '../../systems/flux/kustomization';
import { FLUX_SYSTEM, REQUESTED_AT, SHARD } from '../../systems/flux/names';
import { optsOut } from '../../systems/flux/variables';
import { addMetadata, CUSTOM_FIELDS, customFieldsOf, setCustomFields } from '../tree/customize';
import {
  allowForGradualRollouts,
  type FluxSettings,
  kustomizationFor,
  leaveHealthToRunner,
  verdictKustomization,
} from '../tree/kustomizations';
import { currentScript, type Decisions, objectsOf, runnerOf, withRunner } from './runner';
import type { StoredChart, StoredTree } from './stored-chart';

/** The annotations that say something about one version. Any other, such as a waiver, belongs to the place. */
const OF_A_VERSION: readonly string[] = [CHART, CURRENT_GATE, PROMOTIONS, ROLLBACK, AWAITS, REQUESTED_AT];

/**
 * A restored chart in the place that a tree has for it: under its Kustomizations and after its dependencies, since renaming a
 * Kustomization prunes its objects, and old dependencies can close a cycle. Its runner gets this package's script.
 */
export function fitInto({ charts }: StoredTree, chart: StoredChart, decisions: Decisions): StoredChart {
  const present = charts.get(chart.name) ?? chart;
  // Since a chart was deleted, the tree may have moved, or have left an old Flux behind.
  const isLike = (other: StoredChart): boolean =>
    sourceOf(other.kustomizations.gate) === sourceOf(chart.kustomizations.gate);
  const sibling = charts.get(chart.name) ?? [...charts.values()].find(isLike);
  const settings = { ...settingsOf(present, sibling ?? chart), postBuild: postBuildFor(chart, present) };
  const [gate, release] = [kustomizationFor('gate', settings), kustomizationFor('release', settings)];
  const runner = runnerOf(chart);
  allowForGradualRollouts(release, objectsOf(chart, 'release'));
  if (runner) leaveHealthToRunner(release);
  // A version that had no runner borrows the present one, whose image may have a variable.
  if (runner && !optsOut(runner.job))
    ensureMap(gate, 'spec').postBuild ??= mapAt(present.kustomizations.gate, 'spec', 'postBuild');
  keepAdditions(gate, present.kustomizations.gate);
  keepAdditions(release, present.kustomizations.release);
  const hold = chart.kustomizations.gate.metadata.annotations?.[ROLLBACK];
  if (hold) ensureMap(gate, 'metadata', 'annotations')[ROLLBACK] = hold;

  const { dependencies, outside } = present;
  const hasReadyExpr = runner !== undefined || (sibling ?? chart).hasReadyExpr;
  const placed = { ...chart, dependencies, outside, hasReadyExpr, kustomizations: { gate, release } };
  if (!runner) return placed;

  const verdict = verdictKustomization(chart.name, settings);
  if (present.kustomizations.verdict) keepAdditions(verdict, present.kustomizations.verdict);
  else keepMetadata(verdict, present.kustomizations.gate);
  const kustomizations = { gate, release, verdict };
  const { names, namespace } = settings;
  const kustomization = { ...runner.plan.kustomization, namespace, name: names.gate };
  const plan = { ...runner.plan, kustomization, release: names.release };
  return withRunner({ ...placed, kustomizations }, { ...runner, plan }, currentScript(plan), decisions);
}

/** Gives a Kustomization that was made again all that the user has added to the one in its place. */
function keepAdditions(kustomization: KubeObject, present: KubeObject): void {
  keepMetadata(kustomization, present);
  setCustomFields(kustomization, customFieldsOf(present));
}

function keepMetadata(kustomization: KubeObject, { metadata: { labels, annotations = {} } }: KubeObject): void {
  const kept = Object.entries(annotations).filter(([key]) => !OF_A_VERSION.includes(key) && key !== CUSTOM_FIELDS);
  addMetadata(kustomization, { labels, annotations: Object.fromEntries(kept) });
}

/**
 * A version's files were written for its own variables, or for none, so those go back with it. The objects that hold
 * more variables are in the cluster, which has the present ones.
 */
function postBuildFor(chart: StoredChart, present: StoredChart): JsonObject | undefined {
  const own = mapAt(chart.kustomizations.release, 'spec', 'postBuild');
  const substituteFrom = at(present.kustomizations.release, 'spec', 'postBuild', 'substituteFrom');
  return own && substituteFrom ? { ...own, substituteFrom } : own;
}

function settingsOf(chart: StoredChart, beside: StoredChart): FluxSettings {
  const { gate, release, verdict } = chart.kustomizations;
  const root = posix.join(textAt(beside.kustomizations.gate, 'spec', 'path') ?? '', '../..');
  const name = release.metadata.name;
  return {
    names: { gate: gate.metadata.name, release: name, verdict: verdict?.metadata.name ?? verdictNameOf(name) },
    namespace: gate.metadata.namespace ?? FLUX_SYSTEM,
    sourceRef: mapAt(gate, 'spec', 'sourceRef') ?? {},
    path: `./${posix.join(root, chart.name)}`,
    root,
    interval: textAt(gate, 'spec', 'interval') ?? '',
    decryption: mapAt(gate, 'spec', 'decryption'),
    serviceAccountName: textAt(gate, 'spec', 'serviceAccountName'),
    shard: gate.metadata.labels?.[SHARD],
  };
}
