import { at, listAt, mapAt, textAt } from '../../base/json';
import type { KubeObject } from '../../kube/object';
import { conditionOf } from '../../kube/readiness';
import { hashedNamePattern, ledgerRef, runnerAccount } from '../../protocol/conventions';
import { holdOf, shortCommit } from '../../protocol/hold';
import type { Ledger } from '../../protocol/ledger';
import { emptyLedger, parseLedger } from '../../protocol/ledger';
import type { OutputChart } from '../shared/output';
import { type Applying, applying } from './applying';
import { canaryStatus, primaryCopyOf, sourcesOf } from './canary';
import { byRevision, type PlaceOf } from './checkout';
import { type ClusterReader, type Lookup, type Named, nameOf } from './kubectl';
import { otherCanaries, plannedParts } from './parts';
import { runnerStatus } from './runner';
import type { ChartStatus, PartStatus } from './state';
import { verdictOn } from './verdict';

/**
 * One look at the cluster. Flux's view is read first, so that what is read after it is no older.
 * With no `placeOf`, the newest revision that Flux has worked on for each chart is taken for the checkout's.
 */
export async function readStatus(
  charts: readonly OutputChart[],
  cluster: ClusterReader,
  placeOf: PlaceOf | undefined,
): Promise<ChartStatus[]> {
  const flux = await cluster.get(
    charts.flatMap(({ gate, release, verdict }) => [gate, release, ...(verdict ? [verdict] : [])].map(nameOf)),
  );
  const seen = charts.map((chart) => {
    const place = placeOf ?? byRevision(newestRevision(chart, flux) ?? 'none');
    const of = (object: KubeObject): Applying =>
      applying(object.metadata.name, flux(nameOf(object)), (revision) => place(revision, chart.name));
    const gate = of(chart.gate);
    const ledger = chart.runner ? ledgerRef(chart.runner.plan) : liveLedger(chart.name, gate.live);
    return { chart, gate, release: of(chart.release), verdict: chart.verdict && of(chart.verdict), ledger };
  });

  const [live, otherLedgers] = await Promise.all([
    cluster.get(
      seen.flatMap(({ chart: { runner, canaries }, release }) => [
        ...(runner ? [nameOf(runner.job), ledgerRef(runner.plan)] : []),
        ...(release.isApplied ? canaries.map(nameOf) : []),
      ]),
    ),
    // A chart with no runner needs no right to read ConfigMaps.
    cluster.get(seen.flatMap(({ chart, ledger }) => (chart.runner ? [] : (ledger ?? [])))).catch(() => undefined),
  ]);
  const sources = charts.flatMap(({ canaries, files }) =>
    canaries.flatMap((canary) => live(nameOf(canary)) ?? []).flatMap((canary) => sourcesOf(canary, files)),
  );
  const workloads = await cluster.get([...sources, ...sources.map(primaryCopyOf)]);

  return Promise.all(
    seen.map(async ({ chart, gate, release, verdict, ledger: named }) => {
      const job = chart.runner && nameOf(chart.runner.job);
      const runner = job && (await runnerStatus({ name: job.name, job: live(job), gate, verdict }, cluster));
      const ledger = ledgerIn(named && (live(named) ?? otherLedgers?.(named)));
      const planned = runner && ledger && plannedParts(chart, { ledger, runner, isApplied: release.hasPassed });
      const canaries = chart.canaries.map((declared): PartStatus => {
        const canary = live(nameOf(declared));
        if (canary) return canaryStatus(canary, sourcesOf(canary, chart.files), workloads);
        const detail = 'this version is not applied';
        return { name: declared.metadata.name, kind: 'canary', state: 'pending', detail };
      });
      const parts = [...(planned?.before ?? []), ...canaries, ...(planned?.after ?? [])];
      const others = otherCanaries(chart.runner?.plan.rollouts ?? [], ledger ?? emptyLedger());
      const found = verdictOn({ chart, gate, release, runner, parts });
      const rolledBackTo = holdOf(chart.gate)?.to;
      const held = rolledBackTo !== undefined && `It is held at a rollback to ${shortCommit(rolledBackTo)}.`;
      return {
        chart: chart.name,
        ...found,
        detail: [found.detail, held].filter(Boolean).join(' '),
        rolledBackTo,
        parts,
        otherCanaries: others.length > 0 ? others : undefined,
      };
    }),
  );
}

/** A release in a chain can be applied at a commit for which its gate still waits. */
function newestRevision({ gate, release }: OutputChart, flux: Lookup): string | undefined {
  const live = flux(nameOf(release));
  const isGateWaiting = conditionOf(flux(nameOf(gate)), 'Ready').detail.startsWith('DependencyNotReady');
  const isAtRest = conditionOf(live, 'Ready').status === 'True' && at(live, 'spec', 'suspend') !== true;
  return textAt(isGateWaiting && isAtRest ? live : flux(nameOf(gate)), 'status', 'lastAttemptedRevision');
}

/** The ledger of the runner that the gate has in the cluster, though the checkout has none. */
function liveLedger(chart: string, gate: KubeObject | undefined): Named | undefined {
  const runner = new RegExp(`^([^_]+)_${hashedNamePattern(runnerAccount(chart))}_batch_Job$`);
  const [namespace] = listAt(gate, 'status', 'inventory', 'entries').flatMap(
    (entry) => runner.exec(textAt(entry, 'id') ?? '')?.[1] ?? [],
  );
  return namespace === undefined ? undefined : ledgerRef({ chart, namespace });
}

/** Gives nothing for a damaged ledger. The runner fails on it, and says why. */
function ledgerIn(configMap: KubeObject | undefined): Ledger | undefined {
  const ledger = parseLedger(mapAt(configMap, 'data'));
  return 'unreadable' in ledger ? undefined : ledger;
}
