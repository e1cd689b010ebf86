import { at, type Json, mapAt, textAt } from '../../base/json';
import { parseJson, stringifyJson } from '../../base/json-text';
import { appliedBy } from '../../kube/compare';
import type { KubeObject } from '../../kube/object';
import type { ObjectRef } from '../../kube/object-ref';
import { ORIGINAL } from '../../protocol/conventions';
import { FLUX_MANAGER } from '../../systems/flux/names';
import { applyAsFlux } from './apply-as-flux';
import type { Kube } from './kube';

// The runner borrows one field of a released object's spec, and keeps Git's value in an annotation beside it. Both are
// written as Flux. So any runner can give the field back with no ledger, and any apply by Flux removes all traces.

export function isBorrowed(live: KubeObject): boolean {
  return savedOn(live) !== undefined;
}

/** The value that Git has given a field of the spec. */
export function originalOf(live: KubeObject, field: string): Json | undefined {
  const saved = savedOn(live);
  return saved ? at(parseJson(saved), field) : at(appliedBy(live, FLUX_MANAGER) ?? live, 'spec', field);
}

export function borrow(kube: Kube, ref: ObjectRef, live: KubeObject, field: string, value: Json): Promise<KubeObject> {
  return write(kube, ref, live, { [field]: value }, stringifyJson({ [field]: originalOf(live, field) }));
}

export function giveBack(kube: Kube, ref: ObjectRef, live: KubeObject, field: string): Promise<KubeObject> {
  return write(kube, ref, live, { [field]: originalOf(live, field) }, undefined);
}

function savedOn(live: KubeObject): string | undefined {
  return textAt(live, 'metadata', 'annotations', ORIGINAL);
}

function write(
  kube: Kube,
  ref: ObjectRef,
  live: KubeObject,
  spec: Record<string, Json | undefined>,
  saved: string | undefined,
): Promise<KubeObject> {
  const manifest = appliedBy(live, FLUX_MANAGER) ?? {};
  const { [ORIGINAL]: _, ...own } = mapAt(manifest, 'metadata', 'annotations') ?? {};
  const annotations = saved || Object.keys(own).length > 0 ? { ...own, [ORIGINAL]: saved } : undefined;
  return applyAsFlux(kube, ref, live, { ...manifest, metadata: { ...mapAt(manifest, 'metadata'), annotations } }, spec);
}
