import { posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { counterpart } from '../../diff/commits';
import { changedVariables } from '../../diff/inputs';
import { nameOf, qualifiedName } from '../../forecast/consequence';
import { identityOf, type KubeObject } from '../../kube/object';
import { severityOf } from '../../rules/flux/files';
import type { ChangedFile } from '../../sources/changed-files';
import type { Build } from '../../sources/files/item';
import { isOverlayFile } from '../../sources/folders/overlay';
import type { View } from '../../sources/read-repository';
import { sourceOf } from '../../systems/flux/kustomization';
import { isUnder, type Pair, type Side } from './sides';
import type { Unseen } from './unseen';

/** Both commits, and how their files differ. */
export interface Comparison {
  readonly sides: readonly [now: Side, base: Side];
  readonly pairs: readonly Pair[];
  readonly changed: readonly ChangedFile[];
  /** The files that some build reads. */
  readonly inputs: ReadonlySet<string>;
  /** The files that some object comes from. */
  readonly sources: ReadonlySet<string>;
}

/** A folder that one commit could not build in full. */
interface Gap {
  readonly side: Side;
  readonly build?: Build;
  readonly cause: string;
  /** Flux could not build it either. */
  readonly fails: boolean;
}

export const DOCUMENTATION = /\.(md|rst|adoc|png|jpe?g)$/i;

/** The Kustomizations and overlays that were not read in full, and that this change touches. */
export function unseenBuilds(comparison: Comparison): Unseen[] {
  return [...comparison.pairs.flatMap((pair) => inCluster(pair, comparison)), ...inOverlays(comparison)];
}

function inCluster({ name, view, before, hidden }: Pair, comparison: Comparison): Unseen[] {
  const unread = new Map([...(before?.unread ?? []), ...(view?.unread ?? [])].map((one) => [identityOf(one), one]));
  return [...unread].flatMap(([identity, kustomization]): Unseen | [] => {
    const versions = comparison.sides.flatMap((side) => {
      const own = side.isBase ? before : view;
      const object = own && (counterpart(kustomization, own) ?? hubOf(own, identity));
      const home = object && side.repository.views.find(({ objects }) => objects.includes(object));
      return own && object && home ? { side, own, home, object } : [];
    });
    const gaps = versions.flatMap(({ side, own, object }) => gapOf(object, own, side) ?? []);
    const [now, old] = versions;
    if (!now || gaps.length === 0) return [];

    const objects = hidden.filter(({ owners }) => owners.some((one) => identityOf(one) === identity));
    const isTouched =
      !old ||
      gaps.length === 1 ||
      objects.length > 0 ||
      !isDeepStrictEqual(inputsOf(now.object), inputsOf(old.object)) ||
      changedVariables(now.object, old.home, now.home) !== undefined ||
      touches(gaps, comparison);
    if (!isTouched) return [];
    return {
      file: gaps[0]?.build?.folder ?? now.side.fileOf(now.object, now.home),
      reason: reasonOf(`The Kustomization '${kustomization.metadata.name}'`, gaps, versions.length),
      isChanged: true,
      cluster: name,
      kustomizations: [qualifiedName(kustomization)],
      objects: objects.map(({ object }) => nameOf(object)),
    };
  });
}

/** The Kustomization of another cluster that applies a view through a `kubeConfig`, if it has this identity. */
function hubOf(view: View, identity: string): KubeObject | undefined {
  const owners = view.objects.slice(0, 1).flatMap((object) => view.appliedBy(object) ?? []);
  return [...view.unread, ...owners].find((one) => identityOf(one) === identity);
}

/** Its other fields say when and how it applies, and not what. */
function inputsOf({ spec }: KubeObject): unknown {
  const timing = /^(interval|retryInterval|timeout|wait|dependsOn|healthCheck\w*|prune|deletionPolicy)$/;
  return Object.fromEntries(Object.entries(spec ?? {}).filter(([key]) => !timing.test(key)));
}

function gapOf(kustomization: KubeObject, view: View, side: Side): Gap | undefined {
  const identity = identityOf(kustomization);
  if (![...view.unread].some((one) => identityOf(one) === identity)) return undefined;
  const own = side.builds.filter(({ owner, isComplete }) => !isComplete && owner && identityOf(owner) === identity);
  const build = own.find(({ owner }) => isDeepStrictEqual(owner, kustomization)) ?? own[0];
  const gap = causeOf(side, build, identity);
  return gap.cause ? gap : { ...gap, cause: `Its files, from ${sourceOf(kustomization)}, are not among these.` };
}

function causeOf(side: Side, build: Build | undefined, owner?: string): Gap {
  const files = new Set(build ? [build.folder, ...build.files] : []);
  const problem = side.problems.find(
    (one) =>
      (severityOf(one) === 'error' || /build-fails|path-not-found/.test(one.rule)) &&
      ((one.object && identityOf(one.object) === owner) || files.has(one.file)),
  );
  if (problem) return { side, build, cause: `${problem.file}:${problem.line}: ${problem.message}`, fails: true };
  // What was skipped in a file says more than that its folder was not built.
  const skipped = side.unchecked.filter(({ file }) => files.has(file));
  const { file, reason } = skipped.find((one) => one.file !== build?.folder) ?? skipped[0] ?? {};
  return { side, build, cause: file && file !== build?.folder ? `${file}: ${reason}` : (reason ?? ''), fails: false };
}

function inOverlays(comparison: Comparison): Unseen[] {
  const { sides, pairs } = comparison;
  const overlays = sides.map((side) => new Map(side.builds.flatMap((one) => (one.owner ? [] : [[one.folder, one]]))));
  const folders = overlays.flatMap((builds) =>
    [...builds.values()].flatMap((one) => (one.isComplete ? [] : one.folder)),
  );
  return [...new Set(folders)].flatMap((folder): Unseen | [] => {
    const builds = sides.flatMap((side, position) => {
      const build = overlays[position]?.get(folder);
      return build ? { side, build } : [];
    });
    const gaps = builds.flatMap(({ side, build }) => (build.isComplete ? [] : causeOf(side, build)));
    const cluster = posix.relative(sides[0].top, folder) || '.';
    const objects = pairs.flatMap(({ name, hidden }) => (name === cluster ? hidden : []));
    // An overlay that a Kustomization builds at the other commit is reported as that.
    const isOneSided = gaps.length === 1 && builds.length === 2;
    if (!isOneSided && objects.length === 0 && !touches(gaps, comparison)) return [];
    return {
      file: folder,
      reason: reasonOf('The overlay', gaps, builds.length),
      isChanged: true,
      cluster,
      objects: objects.map(({ object }) => nameOf(object)),
    };
  });
}

/** Whether a changed file may be an input of what was not built. */
function touches(gaps: readonly Gap[], { changed, inputs, sources }: Comparison): boolean {
  return gaps.some(({ side, build, fails }) => {
    const files = new Set(build?.files);
    // A chart's values, or the input of a plugin, is not known to be read.
    const open = side.unchecked.flatMap(({ file }) =>
      files.has(file) && isOverlayFile(file) ? posix.dirname(file) : [],
    );
    const isBuilt = !fails && !side.unchecked.some(({ file }) => file === build?.folder);
    return changed.some(({ file }) =>
      files.has(file)
        ? !isBuilt || !sources.has(file) || isOverlayFile(file) || side.unchecked.some((one) => one.file === file)
        : !inputs.has(file) && !DOCUMENTATION.test(file) && open.some((folder) => isUnder(file, folder)),
    );
  });
}

function reasonOf(subject: string, gaps: readonly Gap[], commits: number): string {
  const [{ side, cause, fails }] = gaps as [Gap];
  if (commits === 1 && side.isBase) return `${subject} is removed, and not all that it held is known. ${cause}`;
  if (side.isBase && fails)
    return `${subject} does not build at the base, so what the cluster runs is not known, and any of its objects may change. ${cause} To see more, give --base a commit that builds.`;
  if (fails) return `${subject} does not build, so none of its changes is applied. ${cause}`;
  const where = side.isBase ? ' at the base' : '';
  return `${subject} ${commits === 1 ? 'is new' : 'changes'}, and cannot be read in full${where}. ${cause}`;
}
