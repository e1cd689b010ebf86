import { posix } from 'node:path';
import { ensureMap, mapAt, textAt } from '../../base/json';
import { AWAITS, CHART, CURRENT_GATE, PROMOTIONS, ROLLBACK } from '../../protocol/conventions';
import { verdictNameOf } from '../../protocol/output-layout';
import { sourceOf } from '../../systems/flux/kustomization';
import { FLUX_SYSTEM, REQUESTED_AT, SHARD } from '../../systems/flux/names';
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
  const settings = settingsOf(present, sibling ?? chart);
  const [gate, release] = [kustomizationFor('gate', settings), kustomizationFor('release', settings)];
  for (const [kustomization, { metadata }] of [
    [gate, present.kustomizations.gate],
    [release, present.kustomizations.release],
  ] as const) {
    for (const [key, value] of Object.entries(metadata.annotations ?? {}))
      if (!OF_A_VERSION.includes(key)) ensureMap(kustomization, 'metadata', 'annotations')[key] = value;
  }
  const hold = chart.kustomizations.gate.metadata.annotations?.[ROLLBACK];
  if (hold) ensureMap(gate, 'metadata', 'annotations')[ROLLBACK] = hold;
  allowForGradualRollouts(release, objectsOf(chart, 'release'));

  const runner = runnerOf(chart);
  const { dependencies, outside } = present;
  const hasReadyExpr = runner !== undefined || (sibling ?? chart).hasReadyExpr;
  const placed = { ...chart, dependencies, outside, hasReadyExpr, kustomizations: { gate, release } };
  if (!runner) return placed;

  leaveHealthToRunner(release);
  const kustomizations = { gate, release, verdict: verdictKustomization(chart.name, settings) };
  const { names, namespace } = settings;
  const kustomization = { ...runner.plan.kustomization, namespace, name: names.gate };
  const plan = { ...runner.plan, kustomization, release: names.release };
  return withRunner({ ...placed, kustomizations }, { ...runner, plan }, currentScript(plan), decisions);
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
