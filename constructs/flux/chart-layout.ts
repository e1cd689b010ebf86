import { posix } from 'node:path';
import { Chart } from 'cdk8s';
import type { IConstruct } from 'constructs';
import type { JsonObject } from '../../lib/base/json';
import { compareText, isDnsLabel, toKebabCase } from '../../lib/base/names';
import { verdictNameOf } from '../../lib/protocol/output-layout';
import type { FluxSettings } from '../../lib/synth/tree/kustomizations';
import { FLUX_SYSTEM } from '../../lib/systems/flux/names';
import type { Entry } from '../core/collect';
import type { SynthFinding } from '../core/synth-error';
import { durationText } from '../core/values';
import type { ChartOptions } from './flux-options';
import type { PostBuild } from './kustomization-options';

/** Where a chart goes, and what it waits for. */
export interface ChartLayout {
  readonly chart: Chart;
  /** The name of its folder. */
  readonly name: string;
  readonly settings: FluxSettings;
  readonly options: ChartOptions;
  readonly dependencies: Set<ChartLayout>;
}

/** A chart's ids from the app down, in kebab case. It has no hash and no index, so no other chart can change it. */
export function chartName(chart: Chart): string {
  return toKebabCase(chart.node.path);
}

export function layoutOf(chart: Chart, options: ChartOptions, environment: string | undefined): ChartLayout {
  const name = chartName(chart);
  const settings = settingsOf(options, environment, name, options.name ?? `${options.namePrefix ?? ''}${name}`);
  return { chart, name, settings, options, dependencies: new Set() };
}

/** How Flux applies a folder of the tree, under the Kustomization `release`. */
export function settingsOf(
  options: ChartOptions,
  environment: string | undefined,
  folder: string,
  release: string,
): FluxSettings {
  const { source, decryption, namespace = FLUX_SYSTEM } = options;
  const sourceNamespace = source ? source.namespace : FLUX_SYSTEM;
  const root = posix.join((options.path ?? '').replaceAll('\\', '/'), environment ?? '');
  return {
    names: {
      release,
      gate: options.gateName ?? `${release}-gate`,
      verdict: options.verdictName ?? verdictNameOf(release),
    },
    namespace,
    sourceRef: {
      kind: source?.kind ?? 'GitRepository',
      name: source?.name ?? FLUX_SYSTEM,
      namespace: sourceNamespace === namespace ? undefined : sourceNamespace,
    },
    path: `./${posix.join(root, folder)}`,
    root,
    interval: durationText(options.interval) ?? '10m',
    decryption: decryption && {
      provider: 'sops',
      secretRef: decryption.secret === undefined ? undefined : { name: decryption.secret },
    },
    serviceAccountName: options.serviceAccount,
    shard: options.shard,
    postBuild: options.postBuild ? postBuildSpec(options.postBuild) : undefined,
  };
}

/** With nothing to substitute there is no `postBuild`, as Flux would then do nothing. */
function postBuildSpec({
  substitute = {},
  substituteFrom = [],
  substituteStrategy,
}: PostBuild): JsonObject | undefined {
  const variables = Object.entries(substitute).sort(([a], [b]) => compareText(a, b));
  const sources = substituteFrom.map(({ kind, name, optional }) => ({ kind, name, optional }));
  if (variables.length + sources.length === 0 && substituteStrategy !== 'Always') return undefined;
  return {
    substitute: variables.length > 0 ? Object.fromEntries(variables) : undefined,
    substituteFrom: sources.length > 0 ? sources : undefined,
    substituteStrategy,
  };
}

/**
 * Turns each dependency between constructs of two charts into one between the charts. To wait for a construct is to
 * wait for the charts inside it too, and a chart inside another waits for whatever that one does.
 */
export function linkCharts(constructs: readonly IConstruct[], layouts: ReadonlyMap<IConstruct, ChartLayout>): void {
  const isInside = (inner: IConstruct, outer: IConstruct): boolean => inner.node.scopes.includes(outer);
  const chartsOf = (construct: IConstruct, other: IConstruct): ChartLayout[] => {
    const enclosing = construct.node.scopes.findLast(Chart.isChart);
    const inner = isInside(other, construct) ? [] : construct.node.findAll();
    return [...(enclosing ? [enclosing] : []), ...inner].flatMap((chart) => layouts.get(chart) ?? []);
  };

  for (const construct of constructs) {
    for (const dependency of construct.node.dependencies) {
      for (const from of chartsOf(construct, dependency)) {
        for (const to of chartsOf(dependency, construct)) if (from !== to) from.dependencies.add(to);
      }
    }
  }
}

/** Verdicts that have the name of a gate or a release. Renaming that one would prune its objects. */
export function* verdictFindings(verdicts: readonly Entry[], layouts: readonly ChartLayout[]): Iterable<SynthFinding> {
  const taken = new Set(
    layouts.flatMap(({ settings: { names, namespace } }) =>
      [names.gate, names.release].map((name) => `${namespace}/${name}`),
    ),
  );
  for (const { object, source } of verdicts) {
    const { name, namespace } = object.metadata;
    if (!taken.has(`${namespace}/${name}`)) continue;
    yield {
      rule: 'gate/name-taken',
      severity: 'error',
      path: source.node.path,
      prop: 'verdictName',
      value: name,
      message: "Another Kustomization of the app has the name of this chart's verdict.",
      fix: 'Give the verdict another name: app.configure(chart, { verdictName }).',
    };
  }
}

/** Errors in the names of the charts' folders. */
export function* folderFindings(layouts: Iterable<ChartLayout>): Iterable<SynthFinding> {
  const taken = new Map([['flux', 'the Flux Kustomizations']]);
  for (const { chart, name, settings } of layouts) {
    const { path, id: value } = chart.node;
    const problem = { rule: 'synth/chart-name', severity: 'error', path, prop: 'id', value } as const;
    if (settings.namespace === FLUX_SYSTEM && Object.values(settings.names).includes(FLUX_SYSTEM)) {
      yield {
        ...problem,
        message: "Its Kustomization would replace the one that 'flux bootstrap' made, and prune Flux itself.",
        fix: 'Give the chart another id.',
      };
    }
    const holder = taken.get(name);
    taken.set(name, holder ?? `the chart '${path}'`);
    if (isDnsLabel(name) && !holder) continue;
    yield {
      ...problem,
      message: holder ? `The folder '${name}' already holds ${holder}.` : `'${name}' cannot name a chart's folder.`,
      fix: "Give the chart an id of its own, of at most 58 letters, digits and '-'.",
    };
  }
}
