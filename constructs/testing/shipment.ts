import type { IConstruct } from 'constructs';
import { parseJson, stringifyJson } from '../../lib/base/json-text';
import { machineryOf } from '../../lib/diff/machinery';
import { identityOf, type KubeObject } from '../../lib/kube/object';
import { ObjectIndex } from '../../lib/kube/object-index';
import type { Snapshot } from '../../lib/systems/flux/snapshot';
import { optsOut, substitute, variablesOf } from '../../lib/systems/flux/variables';
import type { Entry } from '../core/collect';
import type { SynthFinding } from '../core/synth-error';
import type { Tree } from '../flux/build-tree';

/** A tree as the commands would read it back from its files. */
export interface Shipment {
  /** The user's own, as they are written. */
  readonly objects: readonly KubeObject[];
  /** Every object, with the variables that the app defines substituted. */
  readonly snapshot: Snapshot;
  /** The construct behind each object of the snapshot. */
  readonly sources: ReadonlyMap<KubeObject, IConstruct>;
  readonly findings: readonly SynthFinding[];
}

export const NOTHING: Shipment = {
  objects: [],
  snapshot: { index: new ObjectIndex([]), appliedBy: () => undefined },
  sources: new Map(),
  findings: [],
};

export function shipmentOf({ units, alerts, findings }: Tree): Shipment {
  const entries = [...units.flatMap((unit) => unit.entries), ...alerts];
  const written = new ObjectIndex(entries.map(({ object }) => object));
  const sources = new Map<KubeObject, IConstruct>();
  const owners = new Map<KubeObject, KubeObject>();
  const originals = new Map<KubeObject, KubeObject>();
  const read = ({ object, source }: Entry, owner?: KubeObject): KubeObject => {
    const variables = owner && !optsOut(object) && variablesOf(owner, written.get.bind(written));
    const plain = parseJson(stringifyJson(object));
    const copy: KubeObject = variables ? substitute(plain, variables) : plain;
    sources.set(copy, source);
    if (owner) owners.set(copy, owner);
    return copy;
  };
  for (const unit of units) {
    const owner = read(unit.kustomization);
    for (const entry of unit.entries) originals.set(read(entry, owner), entry.object);
  }
  for (const entry of alerts) originals.set(read(entry), entry.object);

  const snapshot = { index: new ObjectIndex([...sources.keys()]), appliedBy: (one: KubeObject) => owners.get(one) };
  const machinery = machineryOf(snapshot);
  const objects = [...originals].flatMap(([copy, object]) => (machinery.has(identityOf(copy)) ? [] : object));
  return { objects, snapshot, sources, findings };
}
