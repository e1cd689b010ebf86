import { posix } from 'node:path';
import { CliError } from '../../base/errors';
import { listAt, textAt } from '../../base/json';
import { KUSTOMIZE_GROUP } from '../../kube/api-groups';
import { identity, identityOf, type KubeObject, typeOf } from '../../kube/object';
import { AWAITED_TYPES } from '../../synth/gate/released';
import { chartNamesIn } from '../../synth/stored/split';
import type { StoredChart } from '../../synth/stored/stored-chart';
import { FLUX_SYSTEM } from '../../systems/flux/names';
import { versionIn } from '../releases/history';
import type { OutputChart } from '../shared/output';
import { primaryCopyOf, sourcesOf } from '../status/canary';
import type { PlaceOf } from '../status/checkout';
import type { ClusterReader, ListingReader, Lookup, Named } from '../status/kubectl';
import { readStatus } from '../status/read';
import type { ChartStatus } from '../status/state';
import { attemptedBy } from './flux-history';
import type { Located, Revisions } from './revisions';
import { asOutput, pathOf } from './stored';

/** The version of a chart that the cluster is at, if the checkout's history has it. */
export interface ChartAtWork {
  readonly status: ChartStatus;
  readonly workloads: readonly KubeObject[];
  /** Those that Flux has applied, and that are gone. */
  readonly missing: readonly Named[];
}

/** One look at a cluster, for all charts of its environment. It takes the same few calls however many there are. */
export interface ClusterLook {
  /** Every Kustomization that may be read, of whatever environment. */
  readonly kustomizations: readonly KubeObject[];
  /** It asks for no object twice. */
  readonly reader: ClusterReader;
  readonly atWork: ReadonlyMap<string, ChartAtWork>;
  /** The live Kustomization for a declared one. */
  live(declared: KubeObject): KubeObject | undefined;
  /** The newest revision that Flux has worked on for a chart. */
  revisionOf(chart: StoredChart): string | undefined;
}

const KUSTOMIZATIONS = `kustomizations.${KUSTOMIZE_GROUP}`;

/** @throws CliError if the cluster cannot be read */
export async function lookAt(
  cluster: ListingReader,
  environment: string | undefined,
  revisions: Revisions,
): Promise<ClusterLook> {
  const { history } = revisions;
  const head = history.appliedAt(environment, 0);
  const declared = chartNamesIn(head).flatMap((name) => versionIn(head, name).stored ?? []);
  const kustomizations = await listKustomizations(cluster, declared);
  const byIdentity = new Map(kustomizations.map((one) => [identityOf(one), one]));
  const live = (one: KubeObject): KubeObject | undefined => byIdentity.get(identityOf(one));
  const reader = remembering(cluster, byIdentity);

  // In a chain, a release can be applied at a commit for which its gate still waits.
  const newest = (chart: string, own: readonly (KubeObject | undefined)[]): { revision?: string; at?: Located } =>
    own
      .flatMap((one) => attemptedBy(one) ?? [])
      .map((revision) => ({ revision, at: revisions.locate(revision, environment, chart) }))
      .sort((a, b) => rankOf(a.at) - rankOf(b.at))[0] ?? {};
  const ownOf = ({ kustomizations: { gate, release } }: StoredChart): (KubeObject | undefined)[] => [
    live(gate),
    live(release),
  ];

  // A chart that the checkout has deleted can still be at work.
  const byPath = new Map(kustomizations.map((one) => [pathOf(one), one]));
  const trees = new Set(declared.map(treeOf));
  const versions = new Map<string, Located>();
  for (const [path, gate] of byPath) {
    const folder = posix.dirname(path);
    if (posix.basename(path) !== 'gate' || (trees.size > 0 && !trees.has(posix.dirname(folder)))) continue;
    const name = posix.basename(folder);
    const { at } = newest(name, [gate, byPath.get(`${folder}/release`)]);
    if (at?.stored && !at.isChanged) versions.set(name, at);
  }
  const placeOf: PlaceOf = (revision, chart) => {
    const at = revisions.locate(revision, environment, chart);
    return at && !at.isChanged && at.content === versions.get(chart)?.content ? 'current' : 'earlier';
  };

  const charts = [...versions.values()].flatMap(({ stored }) => (stored ? asOutput(stored) : []));
  const statuses = await readStatus(charts, reader, placeOf);
  const named = new Map(charts.map((chart) => [chart.name, workloadsOf(chart, live(chart.release))]));
  const workload = await reader.get([...named.values()].flat());
  const atWork = statuses.map((status): [string, ChartAtWork] => {
    const own = named.get(status.chart) ?? [];
    return [
      status.chart,
      { status, workloads: own.flatMap((one) => workload(one) ?? []), missing: own.filter((one) => !workload(one)) },
    ];
  });
  return {
    kustomizations,
    reader,
    atWork: new Map(atWork),
    live,
    revisionOf: (chart) => newest(chart.name, ownOf(chart)).revision,
  };
}

/** The folder of a chart's whole tree in Flux's source, such as `live/production`. */
export function treeOf({ kustomizations }: StoredChart): string {
  return posix.dirname(posix.dirname(pathOf(kustomizations.gate)));
}

/** The lowest is the newest. A revision that is not known may be newer than all. */
function rankOf(at: Located | undefined): number {
  return at ? at.position - (at.isChanged ? 0.5 : 0) : -1;
}

async function listKustomizations(cluster: ListingReader, charts: readonly StoredChart[]): Promise<KubeObject[]> {
  try {
    return await cluster.list(KUSTOMIZATIONS);
  } catch (error) {
    if (!(error instanceof CliError && /forbidden/i.test(error.message))) throw error;
    const namespaces = new Set(
      charts.map(({ kustomizations }) => kustomizations.gate.metadata.namespace ?? FLUX_SYSTEM),
    );
    if (namespaces.size === 0) namespaces.add(FLUX_SYSTEM);
    return (await Promise.all([...namespaces].map((namespace) => cluster.list(KUSTOMIZATIONS, namespace)))).flat();
  }
}

/** What a release has applied that has a health, and the primaries that Flagger runs in the place of its targets. */
function workloadsOf({ canaries }: OutputChart, release: KubeObject | undefined): Named[] {
  const applied = listAt(release, 'status', 'inventory', 'entries').flatMap((entry) => {
    const [namespace, name = '', group, kind = ''] = (textAt(entry, 'id') ?? '').split('_');
    const apiVersion = `${group}/${textAt(entry, 'v')}`;
    return AWAITED_TYPES.has(`${group}/${kind}`) ? { apiVersion, kind, namespace, name } : [];
  });
  const targets = canaries.flatMap((canary) => sourcesOf(canary, new Set()));
  return [...applied, ...targets.filter(({ kind }) => kind !== 'Service').map(primaryCopyOf)];
}

function remembering(cluster: ClusterReader, kustomizations: ReadonlyMap<string, KubeObject>): ClusterReader {
  const keyOf = (named: Named): string => identity(typeOf(named), named.namespace, named.name);
  const known = new Map<string, KubeObject | undefined>(kustomizations);
  const lookup: Lookup = (named) => known.get(keyOf(named));
  return {
    ...cluster,
    async get(objects) {
      const unknown = objects.filter((named) => named.kind !== 'Kustomization' && !known.has(keyOf(named)));
      const found = await cluster.get(unknown);
      for (const named of unknown) known.set(keyOf(named), found(named));
      return lookup;
    },
  };
}
