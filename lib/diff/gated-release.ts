import { listAt, textAt } from '../base/json';
import type { KubeObject } from '../kube/object';
import type { ObjectIndex } from '../kube/object-index';
import { MARK_TYPE } from '../protocol/gate-mark';
import { VERDICT_FOLDER } from '../protocol/output-layout';
import { dependenciesOf } from '../systems/flux/kustomization';
import { KUSTOMIZATION } from '../systems/flux/names';
import type { Snapshot } from '../systems/flux/snapshot';

/** The Kustomizations of a chart with a runner. The gate and the release only apply, and the verdict says how it went. */
export interface GatedRelease {
  readonly gate: KubeObject;
  readonly release: KubeObject;
  readonly verdict: KubeObject;
}

/** The gate of a Kustomization that is the release of a chart, with a runner or without. */
export function gateOf(release: KubeObject | undefined, { index }: Pick<Snapshot, 'index'>): KubeObject | undefined {
  const path = textAt(release, 'spec', 'path');
  const [gate] = release && path?.endsWith('/release') ? dependenciesOf(release, index) : [];
  return gate && textAt(gate, 'spec', 'path') === path?.replace(/release$/, 'gate') ? gate : undefined;
}

function gatedReleases(index: ObjectIndex): Map<KubeObject | undefined, GatedRelease> {
  const found = new Map<KubeObject | undefined, GatedRelease>();
  const at = (folder: string): KubeObject[] =>
    index.ofType(KUSTOMIZATION).filter((one) => textAt(one, 'spec', 'path')?.endsWith(`/${folder}`));
  // Each of the three can have any name. The release and the verdict both depend on their gate first.
  const verdicts = new Map(at(VERDICT_FOLDER).map((verdict) => [dependenciesOf(verdict, index)[0], verdict]));
  for (const release of verdicts.size > 0 ? at('release') : []) {
    const gate = gateOf(release, { index });
    const verdict = verdicts.get(gate);
    if (gate && verdict) for (const member of [gate, release, verdict]) found.set(member, { gate, release, verdict });
  }
  return found;
}

export function hasGatedReleases(index: ObjectIndex): boolean {
  return index.derive(gatedReleases).size > 0;
}

/** The chart with a runner whose gate, release or verdict this Kustomization is. */
export function gatedReleaseOf(kustomization: KubeObject | undefined, index: ObjectIndex): GatedRelease | undefined {
  return index.derive(gatedReleases).get(kustomization);
}

/** The dependencies of a Kustomization on which it waits for a runner's mark. */
export function markedDependencies(kustomization: KubeObject, index: ObjectIndex): KubeObject[] {
  const entries = listAt(kustomization, 'spec', 'dependsOn');
  return dependenciesOf(kustomization, index).flatMap((dependency, position) =>
    dependency && textAt(entries[position], 'readyExpr')?.includes(`.type == '${MARK_TYPE}'`) ? [dependency] : [],
  );
}
