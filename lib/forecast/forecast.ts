import { orderByDependency } from '../base/graph';
import { at } from '../base/json';
import { append } from '../base/maps';
import { type Change, changesBetween } from '../diff/changes';
import { counterpart, runnersOf } from '../diff/commits';
import { gatedReleaseOf } from '../diff/gated-release';
import { describe, identityOf, type KubeObject } from '../kube/object';
import { ROLE } from '../protocol/conventions';
import { knownDependencies } from '../systems/flux/kustomization';
import { HELM_RELEASE, KUSTOMIZATION } from '../systems/flux/names';
import { isLeftAlone } from '../systems/flux/policy';
import type { Comparison } from './comparison';
import { type Consequence, KINDS, listed, qualifiedName } from './consequence';
import { helmEffects, objectEffects } from './object-effects';
import { droppedSteps, runnerEffects, stepEffects } from './runner-effects';
import { MOVED_TYPES, successorEffects, workloadEffects } from './workload-effects';

/** What one Flux Kustomization does at the new commit. */
export interface Stage {
  /** `namespace/name`. Absent for objects that no Kustomization is seen to apply. */
  readonly kustomization?: string;
  /** The earlier stages that must be done first. */
  readonly waitsFor: readonly string[];
  readonly consequences: readonly Consequence[];
}

export interface Forecast {
  /** Each after those that it waits for. */
  readonly stages: readonly Stage[];
  readonly changes: readonly Change[];
}

type Owner = KubeObject | undefined;

/** What a commit does in a cluster that runs its base. */
export function forecast(context: Comparison, requestsPerMinute?: number): Forecast {
  const { base, index } = context;
  const changes = changesBetween(base, context);
  const ownerOf = ({ action, object }: Change): Owner => {
    if (action !== 'prune' && action !== 'leave') return context.appliedBy(object);
    const old = base.appliedBy(object);
    return old && (counterpart(old, context) ?? old);
  };

  const applied = new Map<Owner, Consequence[]>();
  const explained = new Set<KubeObject>();
  const record = (owner: Owner, object: KubeObject, effects: Iterable<Consequence>): void => {
    for (const effect of effects) {
      append(applied, owner, effect);
      explained.add(object);
    }
  };
  for (const change of changes)
    if (!change.isMachinery) record(ownerOf(change), change.object, objectEffects(change, context));
  for (const object of MOVED_TYPES.flatMap((type) => index.ofType(type))) {
    const before = counterpart(object, context) === object && !isLeftAlone(object) && counterpart(object, base);
    if (before) record(context.appliedBy(object), object, workloadEffects(object, before, context));
    else record(context.appliedBy(object), object, successorEffects(object, context));
  }
  for (const release of index.ofType(HELM_RELEASE))
    record(context.appliedBy(release), release, helmEffects(release, context));

  const run = new Map<Owner, Consequence[]>();
  const early: Consequence[] = [];
  for (const { job, plan } of runnersOf(context)) {
    const owner = context.appliedBy(job);
    for (const effect of runnerEffects(plan, base, context, requestsPerMinute)) {
      // Without Kustomizations there is one stage, and the gate comes first.
      if (!owner) early.push(effect);
      else append(run, owner, effect);
    }
    const release = owner && index.get(KUSTOMIZATION, plan.kustomization.namespace, plan.release);
    for (const effect of stepEffects(plan, plan.after, base, context)) append(run, release, effect);
  }

  for (const { job, plan } of runnersOf(base)) {
    const old = base.appliedBy(job);
    // Of a chart that is deleted, that goes without saying.
    const owner = old && counterpart(old, context);
    if (owner) for (const effect of droppedSteps(plan, context)) append(run, owner, effect);
  }

  const rest = new Map<Owner, Change[]>();
  for (const change of changes) if (!explained.has(change.object)) append(rest, ownerOf(change), change);

  const busy = new Set([...changes.filter(({ isMachinery }) => !isMachinery).map(ownerOf), ...run.keys()]);
  const byOwner = new Map<Owner, Consequence[]>();
  for (const owner of new Set([...rest.keys(), ...applied.keys(), ...run.keys()])) {
    const own = [...(applied.get(owner) ?? []), ...summaries(rest.get(owner) ?? [])];
    own.sort((a, b) => KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind));
    const all = [...(owner ? [] : early), ...own, ...(run.get(owner) ?? [])];
    // Every change of a release renews its runner, which goes without saying.
    const release = gatedReleaseOf(owner, index)?.release;
    if (all.length === 0 && rest.get(owner)?.some(isNewRunner) && !(release && busy.has(release)))
      all.push({ kind: 'runner', text: "renews the runner's Job, which has nothing to start" });
    if (all.length > 0 && at(owner, 'spec', 'suspend') === true)
      all.unshift({ kind: 'suspended', text: 'is suspended, and does the following only once it is resumed' });
    if (all.length > 0) byOwner.set(owner, all);
  }
  return { stages: inOrder(byOwner, context), changes };
}

function isNewRunner({ action, object, isMachinery }: Change): boolean {
  const isRunner = isMachinery && object.kind === 'Job' && object.metadata.labels?.[ROLE] !== 'template';
  return isRunner && action !== 'prune' && action !== 'leave';
}

/** One line for all that is merely created, and one for all that is merely updated. */
function summaries(changes: readonly Change[]): Consequence[] {
  const own = changes.filter(
    ({ object, isMachinery }) => !isMachinery && object.metadata.labels?.[ROLE] !== 'template',
  );
  return (['creates', 'updates'] as const).flatMap((kind) => {
    const objects = own.filter(({ action }) => (action === 'create') === (kind === 'creates'));
    return objects.length > 0 ? { kind, text: `${kind} ${listed(objects.map(({ object }) => describe(object)))}` } : [];
  });
}

function inOrder(byOwner: ReadonlyMap<Owner, Consequence[]>, context: Comparison): Stage[] {
  const needs = (one: KubeObject): readonly KubeObject[] => {
    // A verdict names only the gate, whose runner waits for the release.
    const chart = gatedReleaseOf(one, context.index);
    return chart?.verdict === one ? [chart.release] : knownDependencies(one, context.index);
  };
  const owners = [...byOwner.keys()]
    .flatMap((owner) => owner ?? [])
    .sort((a, b) => (identityOf(a) < identityOf(b) ? -1 : 1));
  const { order } = orderByDependency(owners, (one) => [
    ...[context.appliedBy(one) ?? []].flat().filter((parent) => parent !== one),
    ...needs(one),
  ]);

  // A dependency with nothing to do passes on what it waits for. One that another waits for is left out.
  const awaited = new Map<KubeObject, string[]>();
  const earlier = new Map<string, ReadonlySet<string>>();
  for (const one of order) {
    const names = needs(one).flatMap((next) => (byOwner.has(next) ? qualifiedName(next) : (awaited.get(next) ?? [])));
    const implied = new Set(names.flatMap((name) => [...(earlier.get(name) ?? [])]));
    awaited.set(
      one,
      [...new Set(names)].filter((name) => !implied.has(name)),
    );
    if (byOwner.has(one)) earlier.set(qualifiedName(one), new Set([...implied, ...names]));
  }
  return [undefined, ...order].flatMap((owner) => {
    const consequences = byOwner.get(owner);
    return consequences
      ? { kustomization: owner && qualifiedName(owner), waitsFor: (owner && awaited.get(owner)) ?? [], consequences }
      : [];
  });
}
