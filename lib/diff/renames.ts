import { isDeepStrictEqual } from 'node:util';
import { differences } from '../base/differences';
import { at, type Json, textAt, toText } from '../base/json';
import { parseImage } from '../kube/image';
import { type KubeObject, typeOf } from '../kube/object';
import { containersOf } from '../kube/pod-template';
import { storedPod } from '../kube/stored';
import { canariesOf } from '../systems/flagger/canary';
import type { Snapshot } from '../systems/flux/snapshot';
import { KNATIVE_SERVICE } from '../systems/knative/names';
import { counterpart, rolloutOf } from './commits';

/** The workloads that a rollout or a Canary can release. */
export const RELEASED_TYPES: readonly string[] = [
  'apps/Deployment',
  'apps/StatefulSet',
  'apps/DaemonSet',
  KNATIVE_SERVICE,
];

/** What a workload's new versions must pass: `the rollout 'web'`, or `the Canary 'web'`. */
export function guardOf(workload: KubeObject, commit: Snapshot): string | undefined {
  const [rollout, [canary]] = [rolloutOf(workload, commit), canariesOf(commit.index, workload)];
  return rollout ? `the rollout '${rollout.name}'` : canary && `the Canary '${canary.metadata.name}'`;
}

function imagesOf(workload: KubeObject): string[] {
  return [...containersOf(at(workload, 'spec', 'template', 'spec'))].map(([one]) => textAt(one, 'image') ?? '');
}

/** The workload of the base that a new one replaces under another name, namespace or kind, where just one fits. */
export function predecessorOf(workload: KubeObject, base: Snapshot, now: Snapshot): KubeObject | undefined {
  if (!RELEASED_TYPES.includes(typeOf(workload)) || counterpart(workload, base)) return undefined;
  const gone = goneFrom(base, now);
  const { name, namespace } = workload.metadata;
  const repositoriesOf = (one: KubeObject): string[] =>
    imagesOf(one).map((image) => parseImage(image)?.repository ?? image);
  const [guard, repositories] = [guardOf(workload, now), repositoriesOf(workload)];

  const sharesImage = (old: KubeObject): boolean => repositoriesOf(old).some((one) => repositories.includes(one));
  const isBeside = (old: KubeObject): boolean => old.metadata.namespace === namespace;
  const signs: ((old: KubeObject) => boolean)[] = [
    (old) => isBeside(old) && guard !== undefined && guardOf(old, base) === guard,
    (old) => old.metadata.name === name && (isBeside(old) || sharesImage(old)),
    (old) => isBeside(old) && isDeepStrictEqual(repositoriesOf(old), repositories),
    (old) => isBeside(old) && guardOf(old, base) !== undefined && sharesImage(old),
    (old) => guardOf(old, base) !== undefined && isDeepStrictEqual(repositoriesOf(old), repositories),
  ];
  return signs.map((sign) => gone.filter(sign)).find((fitting) => fitting.length === 1)?.[0];
}

const departures = new WeakMap<object, WeakMap<object, KubeObject[]>>();

/** Cached, since it is asked for each new workload. */
function goneFrom(base: Snapshot, now: Snapshot): KubeObject[] {
  const known = departures.get(base.index) ?? new WeakMap<object, KubeObject[]>();
  const gone =
    known.get(now.index) ??
    RELEASED_TYPES.flatMap((type) => base.index.ofType(type)).filter((one) => !counterpart(one, now));
  departures.set(base.index, known.set(now.index, gone));
  return gone;
}

/** Whether a renamed workload runs other pods than its predecessor, apart from what carries its name. */
export function changesWithName(before: KubeObject, after: KubeObject): boolean {
  if (!isDeepStrictEqual(imagesOf(before), imagesOf(after))) return true;
  if (typeOf(before) !== typeOf(after)) return false;
  // The longer name goes first, since it often holds the shorter.
  const names = [before, after].map(({ metadata }) => metadata.name).sort((a, b) => b.length - a.length);
  const unnamed = (value: Json | undefined): string =>
    names.reduce((text, name) => text.replaceAll(name, ''), toText(value));
  const [old, next] = [before, after].map((one) => storedPod(at(one, 'spec', 'template')));
  return differences(at(old, 'spec'), at(next, 'spec')).some((one) => unnamed(one.before) !== unnamed(one.after));
}
