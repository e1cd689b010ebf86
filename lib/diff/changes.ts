import { type Difference, differences } from '../base/differences';
import { formatPath, type Json, mapAt } from '../base/json';
import { append } from '../base/maps';
import { compareText } from '../base/names';
import { identityOf, type KubeObject, typeOf } from '../kube/object';
import { HIDDEN, holdsSecret, isSecretField } from '../kube/secret-values';
import { AWAITS, CHART, CURRENT_GATE, ON_INSTALL, PROMOTIONS, ROLE, VERSION } from '../protocol/conventions';
import { METRIC_TEMPLATE } from '../systems/flagger/names';
import { distinctDependencies, knownDependencies, waitsFor } from '../systems/flux/kustomization';
import { KUSTOMIZATION, REQUESTED_AT } from '../systems/flux/names';
import type { Snapshot } from '../systems/flux/snapshot';
import { copiesOf, counterpart, formerOwner, isPruned, ownerIdentity } from './commits';
import { gateOf } from './gated-release';
import { machineryOf } from './machinery';

/** `replace`: an object named by a hash of its content gets a successor. `leave`: removed from Git, but not pruned. */
export type Action = 'create' | 'update' | 'replace' | 'prune' | 'leave';

export interface FieldChange {
  readonly field: string;
  readonly before?: Json;
  readonly after?: Json;
  /** The values are secret, and `before` and `after` only show which side has one. */
  readonly masked?: true;
}

export interface Change {
  readonly action: Action;
  /** As the new commit has it, or else as the base had. */
  readonly object: KubeObject;
  readonly before?: KubeObject;
  readonly fields: readonly FieldChange[];
  /** Synth generates it for the runner, or to order the charts. */
  readonly isMachinery: boolean;
}

/** Every object that differs between two commits, by namespace, kind and name. */
export function changesBetween(base: Snapshot, now: Snapshot): Change[] {
  const machinery = new Set([...machineryOf(base), ...machineryOf(now)]);
  const halves = new Set(
    now.index.ofType(KUSTOMIZATION).flatMap((release) => {
      const gate = gateOf(release, now);
      return gate ? [gate, release] : [];
    }),
  );
  const changes: Change[] = [];
  const add = (action: Action, object: KubeObject, before?: KubeObject): void => {
    // Alerts and other Kustomizations can depend on a verdict, so its removal is shown.
    const isMachinery =
      machinery.has(identityOf(object)) &&
      (before !== undefined || action === 'create' || typeOf(object) !== KUSTOMIZATION);
    const found = before && before !== object ? differences(before, object) : [];
    const isMovedTemplate = action === 'update' && found.length === 0 && object.metadata.labels?.[ROLE] === 'template';
    if (action === 'update' && found.length === 0 && !formerOwner(object, base, now)) return;
    const own =
      before && halves.has(object) ? differences(withPlainOrder(before, base), withPlainOrder(object, now)) : found;
    const fields = isMachinery ? [] : own.filter((one) => !isDerived(one, own)).map((one) => shown(object, one));
    changes.push({
      action,
      object,
      before,
      fields,
      isMachinery: isMachinery || isMovedTemplate || (action === 'update' && found.length > 0 && fields.length === 0),
    });
  };

  const gone = new Set(distinct(base).filter((object) => !counterpart(object, now)));
  const generations = new Map<string | undefined, KubeObject[]>();
  for (const object of gone) append(generations, stemOf(object), object);
  generations.delete(undefined);

  for (const first of distinct(now)) {
    const [object, before] = differingCopies(first, base, now);
    const earlier = before ? undefined : generations.get(stemOf(object))?.shift();
    if (earlier) gone.delete(earlier);
    add(before ? 'update' : earlier ? 'replace' : 'create', object, before ?? earlier);
  }
  for (const object of gone) add(isPruned(object, base, now) === false ? 'leave' : 'prune', object);

  const key = ({ object: { kind, metadata } }: Change): string =>
    `${metadata.namespace ?? ''} ${kind} ${metadata.name}`;
  return changes.sort((a, b) => compareText(key(a), key(b)));
}

/** An object and what it was. Where either commit has several manifests of it, they are two that show a change. */
function differingCopies(first: KubeObject, base: Snapshot, now: Snapshot): [KubeObject, KubeObject | undefined] {
  const [olds, news] = [copiesOf(first, base), copiesOf(first, now)];
  if (olds.length === 0 || olds.length + news.length === 2) return [first, olds[0]];
  const isAmong = (copies: readonly KubeObject[]) => (one: KubeObject) =>
    copies.some((other) => differences(one, other).length === 0);
  const [added, removed] = [news.find((one) => !isAmong(olds)(one)), olds.find((one) => !isAmong(news)(one))];
  if (added) {
    const same = olds.find((one) => ownerIdentity(one, base) === ownerIdentity(added, now) && !isAmong(news)(one));
    return [added, same ?? removed ?? olds[0]];
  }
  return [first, removed ?? olds.find(isAmong([first]))];
}

/** A chart's Kustomization with only its direct dependencies, each once, and without what synth adds to order them. */
function withPlainOrder(kustomization: KubeObject, { index }: Snapshot): KubeObject {
  const known = knownDependencies(kustomization, index);
  const dependsOn = distinctDependencies(kustomization, index).flatMap(([position, one]) => {
    const { readyExpr: _readyExpr, ...entry } = mapAt(kustomization, 'spec', 'dependsOn', position) ?? {};
    return one && known.some((other) => waitsFor(other, one, index)) ? [] : [entry];
  });
  const { [AWAITS]: _awaits, [REQUESTED_AT]: _requested, ...annotations } = kustomization.metadata.annotations ?? {};
  const metadata = { ...kustomization.metadata, annotations };
  return { ...kustomization, metadata, spec: { ...mapAt(kustomization, 'spec'), dependsOn } };
}

function distinct(commit: Snapshot): KubeObject[] {
  return commit.index.objects.filter((object) => counterpart(object, commit) === object);
}

const GENERATED = ['batch/Job', 'core/ConfigMap', 'core/Secret', METRIC_TEMPLATE];
/** Our hashes, and kustomize's. */
const HASH = /-([0-9a-f]{10}|[24-9bcdfghkmt]{10})$/;

function stemOf(object: KubeObject): string | undefined {
  return GENERATED.includes(typeOf(object)) && HASH.test(object.metadata.name)
    ? identityOf(object).replace(HASH, '')
    : undefined;
}

/** An annotation or a name that synth generates. The version is shown only where nothing else says why pods restart. */
function isDerived({ field }: Difference, all: readonly Difference[]): boolean {
  if (field.join('.') === 'metadata.name') return true;
  if (field.at(-1) === VERSION) return all.some((other) => other.field !== field && other.field[1] === 'template');
  return [CHART, CURRENT_GATE, ON_INSTALL, PROMOTIONS].some((mark) => field.at(-1) === mark);
}

function shown(object: KubeObject, { field, label, before, after }: Difference): FieldChange {
  if (!isSecretField(object, field) && ![before, after].some(holdsSecret)) return { field: label, before, after };
  const mask = (value: Json | undefined): Json | undefined => (value === undefined ? undefined : HIDDEN);
  // A value in braces is read as a map, whose keys are then the secret.
  const isInValue = field.length > 2 && (field[0] === 'data' || field[0] === 'stringData');
  const name = isInValue ? formatPath(field.slice(0, 2)) : label;
  return { field: name, before: mask(before), after: mask(after), masked: true };
}
