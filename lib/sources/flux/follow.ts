import { at, mapAt, textAt } from '../../base/json';
import { SOURCE_GROUP } from '../../kube/api-groups';
import { identity, identityOf, type KubeObject, typeOf } from '../../kube/object';
import { sourceOf } from '../../systems/flux/kustomization';
import { KUSTOMIZATION } from '../../systems/flux/names';
import { optsOut, substitute, variablesOf } from '../../systems/flux/variables';
import type { Disk } from '../files/disk';
import type { Item } from '../files/item';
import type { Builder } from '../folders/build';
import { ignorer } from './ignore';
import { isGenerated, type Locator } from './locate';

export interface Reading {
  readonly disk: Disk;
  readonly builder: Builder;
  readonly locator: Locator;
  /** Every file that a build has read so far. */
  readonly used: Set<string>;
}

/** An object of one view. It is that view's own, and `owner` is the Kustomization that applies it. */
export interface Placed extends Item {
  object: KubeObject;
  owner?: Placed;
}

export interface Followed {
  readonly placed: readonly Placed[];
  readonly unread: ReadonlySet<Placed>;
}

export function isKustomization({ object }: Pick<Item, 'object'>): boolean {
  return object.kind === 'Kustomization' && typeOf(object) === KUSTOMIZATION;
}

/** Whether a Kustomization applies its objects to another cluster than its own. */
export function isRemote({ object }: Item): boolean {
  return at(object, 'spec', 'kubeConfig') !== undefined;
}

/** The objects to start from, and all that the Kustomizations among them lead to. */
export function follow(start: readonly Item[], reading: Reading, remote?: Placed): Followed {
  const placed = start.map((item) => place(item, undefined));
  const known = new Map(placed.map((one) => [identityOf(one.object), one]));
  const find: Find = (type, namespace, name) => known.get(identity(type, namespace, name))?.object;
  const unread = new Set<Placed>();
  const followed = new Set<string>();

  // The list grows while it is walked.
  const queue = remote ? [remote] : placed.filter(isKustomization);
  for (const owner of queue) {
    fillIn(owner, find);
    if (followed.has(identityOf(owner.object)) || (isRemote(owner) && owner !== remote)) continue;
    followed.add(identityOf(owner.object));

    const { items, isComplete } = buildOf(owner, reading, find);
    if (!isComplete) unread.add(owner);
    for (const item of items) {
      const one = place(item, owner);
      const first = known.get(identityOf(one.object));
      if (first && !first.owner && first.path === one.path) {
        // An object to start from turns out to be applied too, as is the Kustomization that bootstraps a cluster.
        Object.assign(first, one);
        continue;
      }
      if (!first) known.set(identityOf(one.object), one);
      placed.push(one);
      if (isKustomization(one)) queue.push(one);
    }
  }
  for (const one of placed) if (!isKustomization(one)) fillIn(one, find);
  return { placed, unread };
}

type Find = Parameters<typeof variablesOf>[1];

function place(item: Item, owner: Placed | undefined): Placed {
  const metadata = { ...item.object.metadata };
  for (const section of ['labels', 'annotations'] as const) {
    const common = mapAt(owner?.object, 'spec', 'commonMetadata', section) as Record<string, string> | undefined;
    if (common) metadata[section] = { ...metadata[section], ...common };
  }
  return { ...item, object: { ...item.object, metadata }, owner };
}

function fillIn(one: Placed, find: Find): void {
  const variables = one.owner && variablesOf(one.owner.object, find);
  if (!variables || optsOut(one.object)) return;
  const filled = substitute(one.object, variables) as KubeObject;
  const { apiVersion, kind, metadata } = filled;
  if ([apiVersion, kind, metadata.name, metadata.namespace ?? ''].every((part) => typeof part === 'string')) {
    one.object = filled;
  }
}

function buildOf(owner: Placed, { disk, builder, locator, used }: Reading, find: Find): ReturnType<Builder['build']> {
  const { object, source } = owner;
  const path = textAt(object, 'spec', 'path') ?? './';
  const located = path.includes('${') ? undefined : locator.locate(owner);
  // A folder of the same name deeper in this repository is not the top of another source.
  const parent =
    owner.owner && sourceOf(owner.owner.object) !== sourceOf(object) ? locator.locate(owner.owner) : undefined;
  const location = parent && parent.root !== located?.root && !isGenerated(owner.path, disk) ? undefined : located;
  if (location?.folder !== undefined) {
    const part = (key: string): string | undefined => textAt(object, 'spec', 'sourceRef', key);
    const type = `${SOURCE_GROUP}/${part('kind')}`;
    const repository = find(type, part('namespace') ?? object.metadata.namespace, part('name') ?? '');
    const isIgnored = ignorer(location.root, textAt(repository, 'spec', 'ignore'), disk);
    return builder.build(location.folder, builder.resourcesIn(location.folder, isIgnored), used, owner);
  }

  if (location && textAt(object, 'spec', 'sourceRef', 'kind') === 'GitRepository') {
    disk.report({
      rule: 'flux/path-not-found',
      // What is not a Git checkout may be a partial copy.
      severity: locator.isGitRoot(location.root) ? undefined : 'warning',
      file: source.file,
      line: source.lineOf(['spec', 'path']),
      message: `There is no folder '${path}' in this repository, so '${object.metadata.name}' applies nothing.`,
      fix: 'Correct the path. Git stores no empty folder, so keep a file in it.',
      object,
    });
  } else {
    const from = sourceOf(object).replace(' undefined/', ' ');
    disk.skip(source.file, `'${object.metadata.name}' applies ${path} of ${from}, which is not among these files.`);
  }
  return { items: [], isComplete: false };
}
