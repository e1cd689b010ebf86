import { at, textAt } from '../../base/json';
import { LIVE_FOLDER } from '../../protocol/output-layout';
import { sourceOf } from '../../systems/flux/kustomization';
import { type Disk, isWithin } from '../files/disk';
import type { Build, Built, Item } from '../files/item';
import type { Builder, BuiltFolder, Target } from '../folders/build';
import { isGenerated, isStaged } from './locate';
import type { Located, Targets } from './targets';

export interface Reading {
  readonly disk: Disk;
  readonly builder: Builder;
  /** What the files say of sources, before any cluster is followed. */
  readonly targets: Targets;
  /** Every file that a build has read so far. */
  readonly used: Set<string>;
  readonly builds: Build[];
}

/** Runs a function on a reading of its own, with nothing reported. Returns its result, and the files that it used. */
export function tryOut<T>(reading: Reading, run: (trial: Reading) => T): [result: T, used: ReadonlySet<string>] {
  const trial = { ...reading, used: new Set<string>(), builds: [] };
  return [reading.disk.quietly(() => run(trial)), trial.used];
}

/** Builds a folder, and records what it read. */
export function build(target: Target, { disk, builder, used, builds }: Reading, owner?: Item): BuiltFolder {
  const built = builder.build(target, owner);
  const { paths } = built;
  for (const path of paths) used.add(path);
  const [folder = '', ...files] = [target.tree.onDisk(target.folder), ...paths].map((path) => disk.nameOf(path));
  builds.push({ folder, owner: owner?.object, files, isComplete: built.isComplete });
  return built;
}

/** Lets kustomize start on what a Kustomization applies, ahead of `buildOf`. */
export function startBuildOf(owner: Item, located: Located | undefined, { builder }: Reading): void {
  if (located?.tree.kindOf(located.folder) === 'folder') builder.start(located, owner);
}

/** Where the `path` of a Kustomization leads. `parent` is the Kustomization that applies it. */
export function locate(item: Item, parent: Item | undefined, targets: Targets, disk: Disk): Located | undefined {
  const located = targets.locate(item);
  if (!located || located.artifact || !parent || sourceOf(parent.object) === sourceOf(item.object)) return located;
  // A folder of the same name deeper in this repository is not the top of another source.
  const above = targets.locator.rootOf(parent);
  return above === undefined || above === located.root || isGenerated(item.path, disk) ? located : undefined;
}

/** What a Kustomization applies. Where that cannot be seen, the reason is reported. */
export function buildOf(owner: Item, located: Located | undefined, reading: Reading): Built {
  const { disk, targets, used } = reading;
  const { object, source } = owner;
  const { name } = object.metadata;
  const path = textAt(object, 'spec', 'path') ?? './';
  const from = sourceOf(object).replace(' undefined/', ' ');
  const nothing = { items: [], isComplete: false };
  const isSeen = located && !located.tree.unseen.some((place) => isWithin(located.folder, place));
  const { generator, artifact } = located ?? {};
  for (const file of artifact?.merged ?? []) used.add(file);

  // What is not a Git checkout may be a partial copy.
  const severity = located && targets.locator.isGitRoot(artifact?.checkout ?? located.root) ? undefined : 'warning';
  for (const field of artifact?.missing ?? []) {
    if (!generator) continue;
    disk.report({
      rule: 'flux/path-not-found',
      severity,
      file: generator.source.file,
      line: generator.source.lineOf(field),
      message: `'${at(generator.object, ...field)}' matches no file in this repository, so the generator fails.`,
      fix: 'Correct the path, or remove the entry.',
      object: generator.object,
    });
  }
  if (artifact?.missing[0]) return nothing;
  if (isSeen && isStaged(located.tree.onDisk(located.folder), disk)) {
    disk.report({
      rule: 'pipeline/output-applied',
      file: source.file,
      line: source.lineOf(['spec', 'path']),
      message: `This environment follows others, and '${name}' applies its output. A deleted chart goes at once, and the gates do not match what has advanced.`,
      fix: `Change the path to ${path.replace(/[^/]+(\/[^/]+\/flux)\/?$/, `${LIVE_FOLDER}$1`)}, which 'rollouts advance' writes.`,
      object,
    });
  }
  if (isSeen && located.tree.kindOf(located.folder) === 'folder') return build(located, reading, owner);

  const mayComeLater = located?.tree.unseen.some((place) => isWithin(place, located.folder));
  if (!isSeen || mayComeLater || !(artifact || from.startsWith('GitRepository '))) {
    disk.skip(source.file, `'${name}' applies ${path} of ${from}, which is not among these files.`);
    return nothing;
  }
  const isIgnored = !artifact && disk.kindOf(located.folder) === 'folder';
  const [what, fix] = isIgnored
    ? [
        `${from} ignores the folder '${path}'`,
        "Correct the path, or the pattern in .sourceignore or in the source's 'ignore'.",
      ]
    : artifact
      ? [`There is no folder '${path}' in ${from}`, "Correct the path, or the 'copy' list of the ArtifactGenerator."]
      : [
          `There is no folder '${path}' in this repository`,
          'Correct the path. Git stores no empty folder, so keep a file in it.',
        ];
  disk.report({
    rule: 'flux/path-not-found',
    severity,
    file: source.file,
    line: source.lineOf(['spec', 'path']),
    message: `${what}, so '${name}' applies nothing.`,
    fix,
    object,
  });
  return nothing;
}
