import { entryIn } from '../../lib/base/maps';
import { compareText } from '../../lib/base/names';
import { ROLE } from '../../lib/protocol/conventions';
import type { Folder } from '../../lib/protocol/output-layout';
import { VERDICT_FOLDER } from '../../lib/protocol/output-layout';
import type { Markers } from '../../lib/synth/images/markers';
import { folderHash } from '../../lib/synth/tree/folder-hash';
import type { KustomizationRef } from '../../lib/synth/tree/kustomizations';
import {
  allowForGradualRollouts,
  leaveHealthToRunner,
  verdictKustomization,
} from '../../lib/synth/tree/kustomizations';
import type { OrderedChart } from '../../lib/synth/tree/ordering';
import { orderCharts } from '../../lib/synth/tree/ordering';
import type { Cluster } from '../../lib/systems/cluster';
import { isTooOldForRunner } from '../../lib/systems/flux/version';
import type { GateDraft } from '../gate/build-gate';
import type { ChartUnits, Unit } from './assemble';
import type { ChartLayout } from './chart-layout';

/** A chart, sorted into its folders. */
export interface AssembledChart {
  readonly layout: ChartLayout;
  readonly units: ChartUnits;
  readonly gate?: GateDraft;
}

/** Adds the runners, and tells Flux in which order to apply the charts. Gives the unit of each runner's verdict. */
export function deliver(charts: readonly AssembledChart[], markers: Markers, cluster: Cluster): Unit[] {
  const verdicts: Unit[] = [];
  const ordered = new Map<ChartLayout, OrderedChart & { readonly dependencies: OrderedChart[] }>();
  for (const { layout, units, gate } of charts) {
    const { chart, name, settings } = layout;
    const hashes = new Map<Folder, string>();
    const hashOf = (folder: Folder): string =>
      entryIn(hashes, folder, () => {
        const objects = units[folder].entries.map(({ object }) => object);
        // The runner's Job names the script by its hash.
        const { runner } = units[folder];
        return folderHash(
          objects.filter((object) => object !== runner?.script && object.metadata.labels?.[ROLE] !== 'stamp'),
          markers,
        );
      });

    const isAutomated = markers.size > 0 && units.release.entries.some(({ object }) => markers.has(object));
    allowForGradualRollouts(
      units.release.kustomization.object,
      units.release.entries.map(({ object }) => object),
    );
    units.gate.runner = gate?.addRunner(hashOf('release'));
    if (units.gate.runner) {
      // A commit by Flux's image automation starts no runner, so Flux has to judge the health of such a release.
      if (!isAutomated) leaveHealthToRunner(units.release.kustomization.object);
      const kustomization = { object: verdictKustomization(name, settings), source: chart };
      verdicts.push({ path: VERDICT_FOLDER, kustomization, entries: [] });
    }
    ordered.set(layout, {
      name,
      settings,
      namespace: chart.namespace ?? settings.namespace,
      kustomizations: { gate: units.gate.kustomization.object, release: units.release.kustomization.object },
      dependencies: [],
      outside: outsideDependencies(layout),
      isAutomated,
      hashOf,
      add: (folder, object) => units[folder].entries.push({ object, source: chart }),
    });
  }

  for (const [{ dependencies }, chart] of ordered) {
    const upstream = [...dependencies].flatMap((layout) => ordered.get(layout) ?? []);
    chart.dependencies.push(...upstream.sort((a, b) => compareText(a.name, b.name)));
  }
  orderCharts([...ordered.values()], !isTooOldForRunner(cluster));
  return verdicts;
}

/** Each once, in an order that does not follow the code's. */
function outsideDependencies({ options, settings }: ChartLayout): KustomizationRef[] {
  const byKey = new Map(
    (options.dependsOn ?? []).map(({ name, namespace = settings.namespace }) => [
      `${namespace}/${name}`,
      { name, namespace: namespace === settings.namespace ? undefined : namespace },
    ]),
  );
  return [...byKey].sort(([a], [b]) => compareText(a, b)).map(([, reference]) => reference);
}
