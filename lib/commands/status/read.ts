import { at, listAt, mapAt, numberAt, textAt } from '../../base/json';
import type { KubeObject } from '../../kube/object';
import { readiness } from '../../kube/readiness';
import { ledgerRef, VERDICT_EXIT_CODE } from '../../protocol/conventions';
import { parseLedger } from '../../protocol/ledger';
import type { OutputChart } from '../shared/output';
import { canaryStatus, primaryCopyOf, sourcesOf } from './canary';
import { byRevision, type PlaceOf } from './checkout';
import { type ClusterReader, type Lookup, nameOf } from './kubectl';
import { rolloutStatus, stepStatus } from './parts';
import type { ChartStatus, PartStatus } from './state';
import { type Applying, applying, verdictOn } from './verdict';

/**
 * One look at the cluster. Flux's view is read first, so that what is read after it is no older.
 * With no `placeOf`, the revision that each chart's gate is at is taken for the checkout's.
 */
export async function readStatus(
  charts: readonly OutputChart[],
  cluster: ClusterReader,
  placeOf: PlaceOf | undefined,
): Promise<ChartStatus[]> {
  const flux = await cluster.get(charts.flatMap(({ gate, release }) => [gate, release].map(nameOf)));
  const seen = charts.map((chart) => {
    const newest = textAt(flux(nameOf(chart.gate)), 'status', 'lastAttemptedRevision');
    const place = placeOf ?? byRevision(newest ?? 'none');
    const of = (object: KubeObject): Applying =>
      applying(object.metadata.name, flux(nameOf(object)), (revision) => place(revision, chart.name));
    return { chart, gate: of(chart.gate), release: of(chart.release) };
  });

  const live = await cluster.get(
    seen.flatMap(({ chart: { jobs, canaries }, release }) => [
      ...jobs.flatMap(({ job, plan }) => [nameOf(job), ledgerRef(plan)]),
      ...(release.isApplied ? canaries.map(nameOf) : []),
    ]),
  );
  const sources = charts.flatMap(({ canaries, files }) =>
    canaries.flatMap((canary) => live(nameOf(canary)) ?? []).flatMap((canary) => sourcesOf(canary, files)),
  );
  const workloads = await cluster.get([...sources, ...sources.map(primaryCopyOf)]);

  return Promise.all(
    seen.map(async ({ chart, gate, release }) => {
      const canaries = chart.canaries.map((declared): PartStatus => {
        const canary = live(nameOf(declared));
        if (canary) return canaryStatus(canary, sourcesOf(canary, chart.files), workloads);
        return {
          name: declared.metadata.name,
          kind: 'canary',
          state: 'pending',
          detail: 'this version is not applied',
        };
      });
      const parts = [...plannedParts(chart, 'before', live), ...canaries, ...plannedParts(chart, 'after', live)];
      const failed = chart.jobs.map(({ job }) => live(nameOf(job))).find(hasFailed);
      const jobFailure = failed && (await whyFailed(failed, cluster));
      return { chart: chart.name, ...verdictOn({ gate, release, jobFailure, parts }), parts };
    }),
  );
}

function hasFailed(job: KubeObject | undefined): boolean {
  return job !== undefined && !at(job, 'metadata', 'deletionTimestamp') && readiness(job).state === 'failed';
}

function plannedParts({ jobs }: OutputChart, when: 'before' | 'after', live: Lookup): PartStatus[] {
  return jobs.flatMap(({ job: declared, plan }) => {
    const ledger = parseLedger(mapAt(live(ledgerRef(plan)), 'data'));
    // The runner fails on such a ledger, and says why.
    if ('unreadable' in ledger) return [];
    const job = live(nameOf(declared));
    const state = job ? readiness(job).state : 'waiting';
    return [
      ...(when === 'before' ? plan.steps : plan.after).map((step) => stepStatus(step, ledger, state)),
      ...(when === 'before' ? plan.rollouts.map((rollout) => rolloutStatus(rollout, ledger, state)) : []),
    ];
  });
}

/** The runner leaves its reason in its pod's termination message. */
async function whyFailed(job: KubeObject, cluster: ClusterReader): Promise<string> {
  const pods = await cluster.podsOf(nameOf(job)).catch(() => []);
  const ends = pods
    .flatMap((pod) => listAt(pod, 'status', 'containerStatuses'))
    .map((one) => at(one, 'state', 'terminated'));
  const end = ends.find((one) => numberAt(one, 'exitCode') === VERDICT_EXIT_CODE) ?? ends.findLast(Boolean);
  const { namespace, name } = job.metadata;
  return textAt(end, 'message') ?? `The Job ${name} has failed: see 'kubectl -n ${namespace} describe job ${name}'.`;
}
