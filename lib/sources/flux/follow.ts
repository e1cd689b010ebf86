import { isDeepStrictEqual } from 'node:util';
import { at, findField, mapAt, textAt } from '../../base/json';
import { append, entryIn } from '../../base/maps';
import { identity, identityOf, type KubeObject, typeOf } from '../../kube/object';
import { KUSTOMIZATION } from '../../systems/flux/names';
import { optsOut, substitute, type Variables, variablesOf } from '../../systems/flux/variables';
import type { Item } from '../files/item';
import { buildOf, locate, type Reading, startBuildOf, tryOut } from './reading';
import { isSource, type Targets } from './targets';

/** An object of one view. It is that view's own, and `owner` is the Kustomization that applies it. */
export interface Placed extends Item {
  object: KubeObject;
  /** The object as it was built, before `commonMetadata` and variables. */
  built: KubeObject;
  owner?: Placed;
  /** The sources of its cluster. */
  readonly targets: Targets;
  /** For a Kustomization, the folder on disk that it applies, and the top folder of that repository. */
  applies?: { readonly folder: string; readonly root: string };
}

export interface Followed {
  readonly placed: readonly Placed[];
  readonly unread: ReadonlySet<Placed>;
  /** What each Kustomization with a `kubeConfig` applies to another cluster, at any depth. */
  readonly remotes: readonly (Followed & { readonly path: string; readonly owner: KubeObject })[];
}

export function isKustomization({ object }: Pick<Item, 'object'>): boolean {
  return object.kind === 'Kustomization' && typeOf(object) === KUSTOMIZATION;
}

/** The objects to start from, and all that the Kustomizations among them lead to. */
export function follow(start: readonly Item[], reading: Reading): Followed {
  return new Walk(reading).from(start);
}

/** What a Kustomization still waits for. Those that wait for the least are built first. */
const WAITS = { nothing: 0, source: 1, values: 2, parent: 3 } as const;
/** A Kustomization that patches itself is built again, at most this often, until it stays the same. */
const MAX_ROUNDS = 3;

/**
 * Follows the Kustomizations of one cluster in waves. All in a wave see the same objects, those of the earlier waves,
 * so no result depends on the order of files or names.
 */
class Walk {
  private readonly placed: Placed[] = [];
  private readonly unread = new Set<Placed>();
  private readonly targets: Targets;
  /** The objects that were given, by file and identity. */
  private readonly starts = new Map<string, Placed>();
  /** ConfigMaps and Secrets, which may hold variables. */
  private readonly holders = new Map<string, KubeObject>();
  private readonly variables = new Map<Placed, Variables | undefined>();

  /** `hub` is the cluster that holds the Kustomization which this one starts from. */
  constructor(
    private readonly reading: Reading,
    private readonly hub?: { readonly walk: Walk; readonly owner: Placed; readonly path: string },
  ) {
    this.targets = reading.targets.forCluster();
  }

  from(start: readonly Item[]): Followed {
    const { hub, placed } = this;
    for (const item of start) {
      const one = this.place(item, undefined);
      placed.push(one);
      if (!this.starts.has(keyOf(item))) this.starts.set(keyOf(item), one);
    }
    let pending = this.learn(hub ? this.apply(hub.owner) : placed);

    const followed = new Set<string>();
    const order: Placed[] = [];
    while (pending.length > 0) {
      for (const one of pending) this.targets.learn(this.fillIn(one));
      const waits = this.waitsOf(pending);
      const least = waits.reduce((a, b) => Math.min(a, b));
      const wave = pending.filter((_, position) => waits[position] === least);
      if (wave.length > 1) this.startBuilds(wave.filter((one) => !followed.has(identityOf(one.object))));
      const added = wave.flatMap((owner) => {
        order.push(owner);
        if (followed.has(identityOf(owner.object)) || isRemote(owner)) return [];
        followed.add(identityOf(owner.object));
        return this.apply(owner);
      });
      pending = [...pending.filter((_, position) => waits[position] !== least), ...this.learn(added)];
    }
    for (const one of [...order, ...placed.filter((item) => !isKustomization(item))]) this.fillIn(one);

    const remotes = order.filter(isRemote).flatMap((owner) => {
      const path = `${owner.path}#${owner.object.metadata.name}`;
      if (this.isReachedThrough(path)) return [];
      const remote = new Walk(this.reading, { walk: this, owner, path }).from([]);
      return [{ ...remote, path, owner: owner.object }, ...remote.remotes];
    });
    return { placed, unread: this.unread, remotes };
  }

  private startBuilds(wave: readonly Placed[]): void {
    const { reading } = this;
    reading.disk.quietly(() => {
      for (const one of wave) {
        if (!isRemote(one)) startBuildOf(one, locate(one, one.owner, one.targets, reading.disk), reading);
      }
    });
  }

  private isReachedThrough(path: string): boolean {
    return this.hub !== undefined && (this.hub.path === path || this.hub.walk.isReachedThrough(path));
  }

  /** Takes in the objects of a wave, and returns its Kustomizations. */
  private learn(added: readonly Placed[]): Placed[] {
    const isHolder = ({ object }: Placed): boolean => ['core/ConfigMap', 'core/Secret'].includes(typeOf(object));
    const settings = added.filter((one) => isHolder(one) || isSource(one.object)).map((one) => this.fillIn(one));
    for (const one of settings) {
      if (!isHolder(one)) this.targets.learn({ ...one });
      else if (!this.holders.has(identityOf(one.object))) this.holders.set(identityOf(one.object), one.object);
    }
    this.variables.clear();
    return added.filter(isKustomization);
  }

  private waitsOf(pending: readonly Placed[]): number[] {
    const parentless = pending.filter((one) => !one.owner);
    const files = new Set(parentless.map(({ path }) => path));
    const appliers = new Map<string, Placed[]>();
    for (const one of parentless.length > 1 ? parentless : []) {
      for (const path of this.previewOf(one)) if (files.has(path)) append(appliers, path, one);
    }
    return pending.map((one) => {
      if (!one.owner && appliers.get(one.path)?.includes(one) === false) return WAITS.parent;
      const isOpen = !one.owner || this.variablesOf(one.owner)?.isComplete === false;
      if (isOpen && findField(one.object.spec, (_, value) => typeof value === 'string' && value.includes('${')))
        return WAITS.values;
      if (this.targets.hasSourceOf(one)) return WAITS.nothing;
      return textAt(one.object, 'spec', 'sourceRef', 'kind') === 'ExternalArtifact' ? WAITS.values : WAITS.source;
    });
  }

  private previewOf(one: Placed): ReadonlySet<string> {
    const located = isRemote(one) ? undefined : this.targets.locate(one);
    return located?.tree.kindOf(located.folder) === 'folder' ? this.reading.builder.pathsIn(located) : new Set();
  }

  /** Builds a Kustomization, and returns the objects that are new to the cluster. */
  private apply(owner: Placed): Placed[] {
    const { reading } = this;
    const locateOwner = () => locate(owner, owner.owner, owner.targets, reading.disk);
    // In the cluster, a Kustomization that applies itself is what it has last made of itself.
    for (let round = 0; round < MAX_ROUNDS && !owner.owner && this.previewOf(owner).has(owner.path); round++) {
      const [{ items }] = tryOut(reading, (trial) => buildOf(owner, locateOwner(), trial));
      const self = items.find((item) => keyOf(item) === keyOf(owner));
      if (!self || isDeepStrictEqual(self.object.spec, owner.object.spec)) break;
      Object.assign(owner, this.place(self, undefined));
    }

    const located = locateOwner();
    const { items, isComplete } = buildOf(owner, located, reading);
    if (!isComplete) this.unread.add(owner);
    if (located?.tree.kindOf(located.folder) === 'folder') {
      const { folder, root, tree, artifact } = located;
      owner.applies = { folder: tree.onDisk(folder), root: artifact?.checkout ?? root };
    }
    return items.flatMap((item) => {
      const one = this.place(item, owner);
      const start = this.starts.get(keyOf(item));
      if (start && !start.owner) {
        // An object to start from turns out to be applied too, as is the Kustomization that bootstraps a cluster.
        Object.assign(start, one);
        return [];
      }
      this.placed.push(one);
      return one;
    });
  }

  private place(item: Item, owner: Placed | undefined): Placed {
    const one = { ...item, built: item.object, owner, targets: this.targets };
    return { ...one, object: withCommonMetadata(one) };
  }

  /** Substitutes the variables that are known so far. */
  private fillIn(one: Placed): Placed {
    const variables = one.owner && this.variablesOf(one.owner);
    if (!variables || optsOut(one.object)) return one;
    const filled = substitute(withCommonMetadata(one), variables) as KubeObject;
    const { apiVersion, kind, metadata } = filled;
    if ([apiVersion, kind, metadata.name, metadata.namespace ?? ''].every((part) => typeof part === 'string')) {
      one.object = filled;
      this.variables.delete(one);
    }
    return one;
  }

  private variablesOf(owner: Placed): Variables | undefined {
    const { holders } = owner === this.hub?.owner ? this.hub.walk : this;
    return entryIn(this.variables, owner, () =>
      variablesOf(owner.object, (type, namespace, name) => holders.get(identity(type, namespace, name))),
    );
  }
}

function keyOf({ path, object }: Item): string {
  return `${path} ${identityOf(object)}`;
}

/** Whether a Kustomization applies its objects to another cluster than its own. */
function isRemote({ object }: Item): boolean {
  return at(object, 'spec', 'kubeConfig') !== undefined;
}

function withCommonMetadata({ built, owner }: Pick<Placed, 'built' | 'owner'>): KubeObject {
  const metadata = { ...built.metadata };
  for (const section of ['labels', 'annotations'] as const) {
    const common = mapAt(owner?.object, 'spec', 'commonMetadata', section) as Record<string, string> | undefined;
    if (common) metadata[section] = { ...metadata[section], ...common };
  }
  return { ...built, metadata };
}
