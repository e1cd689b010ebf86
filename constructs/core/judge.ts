import { ApiObject } from 'cdk8s';
import type { IConstruct } from 'constructs';
import { CliError } from '../../lib/base/errors';
import { type FieldPath, formatPath } from '../../lib/base/json';
import { ObjectIndex } from '../../lib/kube/object-index';
import { dependsOnPlaceholder } from '../../lib/rules/core/placeholders';
import type { Finding, RuleContext } from '../../lib/rules/core/rule';
import { runRules } from '../../lib/rules/engine';
import { readCrds } from '../../lib/rules/kubernetes/schemas/crd-folder';
import type { Cluster } from '../../lib/systems/cluster';
import { optsOut, substitutes } from '../../lib/systems/flux/variables';
import { type Entry, valueToShow } from './collect';
import { notesOn, type PropMap } from './notes';
import type { SynthFinding } from './synth-error';

export function indexOf(entries: readonly Entry[]): ObjectIndex {
  return new ObjectIndex(entries.map(({ object }) => object));
}

/** Runs the rules, and describes each finding in terms of the construct and the prop that the user wrote. */
export function judge(
  entries: readonly Entry[],
  cluster: Cluster,
  appliedBy: RuleContext['appliedBy'],
  index = indexOf(entries),
): SynthFinding[] {
  let crds: ObjectIndex | undefined;
  try {
    crds = cluster.crds === undefined ? undefined : readCrds(cluster.crds);
  } catch (error) {
    if (!(error instanceof CliError)) throw error;
    const { message, fix = '' } = error;
    return [{ rule: 'props/invalid', severity: 'error', path: '', prop: 'cluster.crds', message, fix }];
  }

  const awaitsVariable = (finding: Finding): boolean => {
    const owner = appliedBy(finding.object);
    return owner !== undefined && substitutes(owner) && !optsOut(finding.object) && dependsOnPlaceholder(finding, true);
  };
  const findings = runRules({ index, cluster, crds, appliedBy });
  if (findings.length === 0) return [];
  const sources = new Map(entries.map(({ object, source }) => [object, source]));
  return findings.flatMap((finding) => {
    const { object, field, rule, severity, message, fix } = finding;
    const source = sources.get(object);
    if (!source || isRefused(source) || awaitsVariable(finding)) return [];
    return { rule, severity, ...describeField(source, field), value: valueToShow(object, field), message, fix };
  });
}

/** The construct and the prop that the user wrote for a field of an object. */
export function describeField(source: IConstruct, field: FieldPath): Pick<SynthFinding, 'path' | 'prop'> {
  const { author = authorOf(source), props } = notesOn(source);
  return { path: author.node.path, prop: formatPath((props && propFor(props, field)) ?? field) || undefined };
}

export function isRefused(source: IConstruct): boolean {
  return source.node.scopes.some((scope) => scope !== scope.node.root && notesOn(scope).refused);
}

/** cdk8s-plus, too, keeps its object in a child called `Resource`. */
function authorOf(source: IConstruct): IConstruct {
  const { id, scope } = source.node;
  return ApiObject.isApiObject(source) && id === 'Resource' && scope ? scope : source;
}

/** The prop behind a field, or `undefined` when no prop sets it. */
export function propFor(props: PropMap, field: FieldPath): FieldPath | undefined {
  if (typeof props === 'function') return props(field);

  const matches = Object.entries(props)
    .map(([from, to]) => ({ from: from.split('.'), to }))
    .filter(({ from }) =>
      from.every((step, i) => (step === '*' ? typeof field[i] === 'number' : step === `${field[i]}`)),
    )
    .sort((a, b) => b.from.length - a.from.length);
  if (!matches[0]) return undefined;

  const { from, to } = matches[0];
  const indexes = field.filter((_, i) => from[i] === '*');
  const steps = to.replace(/!$/, '').split('.');
  const prop = steps.filter((step) => step !== '').map((step) => (step === '*' ? (indexes.shift() ?? 0) : step));
  return to.endsWith('!') ? prop : [...prop, ...field.slice(from.length)];
}
