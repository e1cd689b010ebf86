import { posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { orderByDependency } from '../../base/graph';
import { at, mapAt, textAt } from '../../base/json';
import { counterpart, formerOwner, isPruned, keepsPods, rolloutOf } from '../../diff/commits';
import { gateOf } from '../../diff/gated-release';
import { isStamp } from '../../diff/machinery';
import { describe, identityOf, type KubeObject, typeOf } from '../../kube/object';
import { WORKLOAD_TYPES } from '../../kube/pod-template';
import {
  dependenciesOf,
  distinctDependencies,
  knownDependencies,
  sourceOf,
  waitsFor,
} from '../../systems/flux/kustomization';
import { KUSTOMIZATION, PRUNE } from '../../systems/flux/names';
import type { Snapshot } from '../../systems/flux/snapshot';
import type { Rule } from '../core/rule';
import { type HistoryContext, historyRule, twoCommits, updateRule } from './history-rule';

interface Owners {
  /** Each object's identity, followed by that of a Kustomization that applies it. */
  readonly pairs: ReadonlySet<string>;
  /** The Kustomizations that create or change an object at this commit. */
  readonly busy: ReadonlySet<KubeObject>;
  /** Those of them that do more than give other Kustomizations a new path. */
  readonly editing: ReadonlySet<KubeObject>;
}

const owners = new WeakMap<HistoryContext, Owners>();

function ownersOf(context: HistoryContext): Owners {
  const known = owners.get(context);
  if (known) return known;
  const [pairs, busy, editing] = [new Set<string>(), new Set<KubeObject>(), new Set<KubeObject>()];
  for (const object of context.index.objects) {
    const owner = context.appliedBy(object);
    if (!owner) continue;
    pairs.add(`${identityOf(object)} ${identityOf(owner)}`);
    const before = counterpart(object, context.base);
    if (isStamp(object) || isDeepStrictEqual(object, before)) continue;
    busy.add(owner);
    if (!before || !isDeepStrictEqual(withoutPath(object), withoutPath(before))) editing.add(owner);
  }
  owners.set(context, { pairs, busy, editing });
  return { pairs, busy, editing };
}

function withoutPath(object: KubeObject): KubeObject {
  return typeOf(object) === KUSTOMIZATION ? { ...object, spec: { ...mapAt(object, 'spec'), path: '' } } : object;
}

/** Whether one Kustomization runs only after another has applied the same commit. */
function follows(later: KubeObject, earlier: KubeObject, commit: Snapshot): boolean {
  const [a, b] = [counterpart(later, commit), counterpart(earlier, commit)];
  if (!a || !b || sourceOf(a) !== sourceOf(b)) return false;
  return dependenciesOf(a, commit.index).includes(b) || waitsFor(a, b, commit.index);
}

const movedUnprotected = historyRule(
  {
    id: 'history/moved-unprotected',
    severity: 'error',
    summary: 'An object moves to another Kustomization, and the old Kustomization may delete it.',
    types: 'all',
  },
  function* (object, context) {
    const { base } = context;
    const old = formerOwner(object, base, context);
    const [before, owner] = [old && counterpart(object, base), context.appliedBy(object)];
    if (!old || !before || !owner || !isPruned(before, base, context)) return;
    if (ownersOf(context).pairs.has(`${identityOf(object)} ${identityOf(old)}`)) return;
    if (follows(old, owner, base) && follows(old, owner, context)) return;
    yield {
      field: ['metadata', 'name'],
      message: `This moves from ${describe(old)} to ${describe(owner)}. If the old one reconciles first, it deletes the live ${object.kind}.`,
      fix: twoCommits(`annotate it with '${PRUNE}: disabled' where it is now`, 'move it'),
    };
  },
);

const movedWithChange = updateRule(
  {
    id: 'history/moved-with-change',
    severity: 'error',
    summary: 'A workload moves to a chart in the commit that changes its pods.',
    types: WORKLOAD_TYPES.filter((type) => !type.startsWith('batch/')),
  },
  function* (workload, before, context) {
    const old = formerOwner(workload, context.base, context);
    const rollout = rolloutOf(workload, context);
    if (
      !old ||
      !(rollout || gateOf(context.appliedBy(workload), context)) ||
      keepsPods(before, workload, context.base, context)
    )
      return;
    const effect = rollout
      ? `The gate fails, because it does not start a rollout on a workload that ${describe(old)} owns.`
      : `If the new pods fail, a revert moves it back to ${describe(old)}, and can prune it.`;
    yield {
      field: ['spec', 'template'],
      message: `Its pods change in the commit that brings it into this chart. ${effect}`,
      fix: twoCommits('move it with its pod template as it is', 'change the template'),
    };
  },
);

/** Whether a Kustomization applies a change at this commit. A change in a release counts for its gate too. */
function carriesChange(kustomization: KubeObject, context: HistoryContext): boolean {
  return [...ownersOf(context).busy].some((one) => one === kustomization || gateOf(one, context) === kustomization);
}

/** A child that depends on the Kustomization which applies it never runs its old spec on new files. */
function awaitsOwnSpec(before: KubeObject, base: Snapshot): boolean {
  const parent = base.appliedBy(before);
  return parent !== undefined && (identityOf(parent) === identityOf(before) || follows(before, parent, base));
}

const dependencyWithChange = updateRule(
  {
    id: 'history/dependency-added-with-change',
    severity: 'error',
    summary:
      'One commit adds a dependency and changes the objects, which Flux may apply before it sees the dependency.',
    types: [KUSTOMIZATION],
  },
  function* (kustomization, before, context) {
    const { base, index } = context;
    // A release repeats the dependencies of its gate, where they are reported.
    const gate = gateOf(kustomization, context);
    const repeated = gate && counterpart(gate, base) ? knownDependencies(gate, index) : [];
    const added = distinctDependencies(kustomization, index).flatMap(([position, one]) =>
      one && !repeated.includes(one) && !follows(before, one, base) && sourceOf(one) === sourceOf(kustomization)
        ? { position, dependency: one }
        : [],
    );
    if (added.length === 0 || awaitsOwnSpec(before, base) || !carriesChange(kustomization, context)) return;

    for (const { position, dependency } of added) {
      if (added.some((other) => waitsFor(other.dependency, dependency, index))) continue;
      const { order } = orderByDependency([dependency], (one) => knownDependencies(one, index));
      if (!order.some((one) => ownersOf(context).busy.has(one) && !follows(before, one, base))) continue;
      yield {
        field: ['spec', 'dependsOn', position],
        message: `Flux can apply this commit's files before it has seen the new dependency, and so not wait for ${describe(dependency)}.`,
        fix: twoCommits('add the dependency', 'make the change that must wait for it'),
      };
    }
  },
);

const pathWithChange = updateRule(
  {
    id: 'history/path-changed-with-files',
    severity: 'warning',
    summary: "A Kustomization's path changes together with what it applies.",
    types: [KUSTOMIZATION],
  },
  function* (kustomization, before, context) {
    const [old, path] = [before, kustomization].map((one) => posix.join('/', textAt(one, 'spec', 'path') ?? '', '.'));
    if (old === path || awaitsOwnSpec(before, context.base)) return;
    // The output of an environment that has begun to follow has versions that have not advanced.
    const isStaged = old && context.files?.staged.some((folder) => folder.endsWith(old));
    if (!ownersOf(context)[isStaged ? 'busy' : 'editing'].has(kustomization)) return;
    const prunes =
      at(before, 'spec', 'prune') === true
        ? ' It prunes the objects that were removed from that folder, unless the folder is deleted.'
        : '';
    yield {
      field: ['spec', 'path'],
      message: `Flux can build the old path at this commit, and count that as done for what depends on it.${prunes}`,
      fix: twoCommits('copy the folder and change the path', 'change the files and delete the old folder'),
    };
  },
);

export const ownershipRules: readonly Rule[] = [
  movedUnprotected,
  movedWithChange,
  dependencyWithChange,
  pathWithChange,
];
