import { posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { findField, listAt, textAt, toText } from '../../base/json';
import { append } from '../../base/maps';
import { copiesOf, counterpart } from '../../diff/commits';
import { changedVariables, givesOtherFiles, sourceFor } from '../../diff/inputs';
import { listed, nameOf, qualifiedName } from '../../forecast/consequence';
import { describe, type KubeObject } from '../../kube/object';
import type { ChangedFile } from '../../sources/changed-files';
import { sourceOf } from '../../systems/flux/kustomization';
import { HELM_RELEASE, KUSTOMIZATION, RESOURCE_SET } from '../../systems/flux/names';
import type { Snapshot } from '../../systems/flux/snapshot';
import { optsOut } from '../../systems/flux/variables';
import { hasOwners, isUnder, type Pair } from './sides';
import type { Unseen } from './unseen';
import { DOCUMENTATION } from './unseen-builds';

type Note = Omit<Unseen, 'file'> & { readonly about: KubeObject; readonly file?: string };

/** The changes from which Flux makes objects in ways that cannot be followed offline. */
export function unseenInputs({ name, view, before, now, base }: Pair, changed: readonly ChangedFile[]): Unseen[] {
  if (!view) return [];
  const notes = [...variables(now, base), ...sources(now, base), ...templates(now, base), ...charts(now, changed)];
  if (before && hasOwners(view) !== hasOwners(before)) notes.push(...handedOver(now, base));
  notes.push(...duplicates(now, base));
  // A second manifest of an object differs from the base's first one, whether or not it changes.
  return notes
    .filter(({ about }) => counterpart(about, now) === about)
    .map(({ about, file, ...note }) => ({
      file: file ?? view.sourceOf(about).file,
      ...note,
      isChanged: true,
      cluster: name,
    }));
}

/** The reader leaves a variable as it is written where its value is secret, unknown or more than a word. */
function* variables(now: Snapshot, base: Snapshot): Iterable<Note> {
  const byOwner = new Map(
    now.index
      .ofType(KUSTOMIZATION)
      .map((one) => [one, counterpart(one, now) === one ? changedVariables(one, base, now) : undefined]),
  );
  if (![...byOwner.values()].some(Boolean)) return;

  const users = new Map<string, [owner: KubeObject, object: KubeObject][]>();
  for (const object of now.index.objects) {
    const owner = now.appliedBy(object);
    const names = owner && byOwner.get(owner);
    if (!owner || !names || optsOut(object) || !counterpart(object, base)) continue;
    const used = new Set<string>();
    findField(object, (key, value) => {
      for (const [, doubled, name = ''] of `${key} ${typeof value === 'string' ? value : ''}`.matchAll(
        /(\$?)\$\{[#!]?(\w+)/g,
      ))
        if (names === 'any' || (!doubled && names.has(name))) used.add(names === 'any' ? '' : name);
      return false;
    });
    for (const name of used) append(users, name, [owner, object]);
  }
  for (const [name, uses] of users) {
    const owners = [...new Set(uses.map(([owner]) => owner))];
    yield {
      about: owners[0] as KubeObject,
      reason: name
        ? `The variable ${name} changes, and its value is not filled in here.`
        : `The variables of ${listed(owners.map(describe))} come from elsewhere than before, and are not all known here.`,
      objects: uses.map(([, object]) => nameOf(object)),
    };
  }
}

function* sources(now: Snapshot, base: Snapshot): Iterable<Note> {
  for (const one of now.index.ofType(KUSTOMIZATION)) {
    const before = counterpart(one, base);
    if (!before || sourceOf(before) === sourceOf(one)) continue;
    const reason = `${describe(one)} takes its files from ${sourceOf(one)} instead of ${sourceOf(before)}, and neither is fetched.`;
    yield { about: one, reason, kustomizations: [qualifiedName(one)] };
  }
  for (const source of now.index.objects.filter((object) => givesOtherFiles(object, base))) {
    const usersOf = (type: string): KubeObject[] =>
      now.index.ofType(type).filter((one) => sourceFor(one, now) === source);
    const users = usersOf(KUSTOMIZATION);
    // The upgrade of a HelmRelease is a consequence of its own.
    if (users.length === 0 && (source.kind.startsWith('Helm') || usersOf(HELM_RELEASE).length > 0)) continue;
    yield {
      about: source,
      reason: `${describe(source)} gives other files than before, and they are not fetched.`,
      kustomizations: users.map(qualifiedName),
    };
  }
}

/** Files that Flux applies at only one commit are compared as if something else applied them at the other. */
function* handedOver(now: Snapshot, base: Snapshot): Iterable<Note> {
  const objects = now.index.objects.filter((object) => {
    const before = counterpart(object, base);
    return before && !base.appliedBy(before) !== !now.appliedBy(object);
  });
  const [about] = objects;
  if (!about) return;
  const reason = now.appliedBy(about)
    ? 'No Kustomization applied these objects at the base. They are compared as if the cluster had them, and Flux creates any that it lacks.'
    : 'No Kustomization applies these objects any more. Flux deletes them if it prunes.';
  yield { about, reason, objects: objects.map(nameOf) };
}

/** kustomize refuses a folder that holds an object twice, which the reader builds all the same. */
function* duplicates(now: Snapshot, base: Snapshot): Iterable<Note> {
  const contentOf = (owner: KubeObject, commit: Snapshot): KubeObject[] =>
    commit.index.objects.filter((one) => commit.appliedBy(one) === counterpart(owner, commit));
  for (const [commit, when] of [
    [base, ' at the base'],
    [now, ''],
  ] as const) {
    const twice = new Map<KubeObject | undefined, KubeObject>();
    for (const object of commit.index.objects) {
      const owner = commit.appliedBy(object);
      if (owner && copiesOf(object, commit).some((copy) => copy !== object && commit.appliedBy(copy) === owner))
        twice.set(counterpart(owner, now), object);
    }
    for (const [about, object] of twice) {
      if (!about || isDeepStrictEqual(contentOf(about, base), contentOf(about, now))) continue;
      const reason = `${describe(about)} does not build${when}, because it holds ${describe(object)} twice.`;
      yield { about, reason, kustomizations: [qualifiedName(about)] };
    }
  }
}

function* templates(now: Snapshot, base: Snapshot): Iterable<Note> {
  for (const release of now.index.ofType(HELM_RELEASE)) {
    if (!counterpart(release, base))
      yield { about: release, reason: `${describe(release)} is new, and its chart is not rendered.` };
  }
  for (const set of now.index.ofType(RESOURCE_SET)) {
    if (!isDeepStrictEqual(set.spec, counterpart(set, base)?.spec))
      yield { about: set, reason: `The objects that ${describe(set)} makes are not rendered.` };
  }
}

/** A HelmRelease whose chart is a folder of a Git repository, which may be this one. */
function* charts(now: Snapshot, changed: readonly ChangedFile[]): Iterable<Note> {
  for (const release of now.index.ofType(HELM_RELEASE)) {
    const holder = release.spec && textAt(release, 'spec', 'chartRef', 'kind') === 'HelmChart';
    const [owner, ...field] = holder ? [sourceFor(release, now), 'spec'] : [release, 'spec', 'chart', 'spec'];
    const [kind, chart] = [textAt(owner, ...field, 'sourceRef', 'kind'), textAt(owner, ...field, 'chart')];
    if (kind === 'HelmRepository' || chart === undefined) continue;
    const paths = [chart, ...listAt(owner, ...field, 'valuesFiles').map(toText)].map((one) =>
      posix.join('.', one, '.'),
    );
    // A chart at the top of a repository, among Flux's files, is that of another repository.
    const first = changed.find(
      ({ path }) => !DOCUMENTATION.test(path) && paths.some((one) => one !== '.' && isUnder(path, one)),
    );
    if (!first) continue;
    const reason = `The chart of ${describe(release)} changes, and is not rendered.`;
    yield { about: release, file: first.file, reason, objects: [nameOf(release)] };
  }
}
