import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { entryIn } from '../../../base/maps';
import { packageFolder } from '../../../base/package-folder';
import type { KubeObject } from '../../../kube/object';
import type { Shape } from './shape';

/** What the build writes to `build/kubernetes-schemas.json`. */
export interface SchemaTable {
  /** Such as `1.34`. */
  readonly kubernetes: string;
  /** The type of each kind, such as `apps/v1/Deployment`. */
  readonly kinds: Readonly<Record<string, string>>;
  /** Each field's type: a scalar, another type, or one of these after `[]` for a list or `{}` for a map. */
  readonly types: Readonly<Record<string, Readonly<Record<string, string>>>>;
}

/** The shapes of one release of Kubernetes, each made when it is first needed. */
export class BuiltInShapes {
  private readonly shapes = new Map<string, Shape>();

  constructor(readonly table: SchemaTable) {}

  ofKind({ apiVersion, kind }: KubeObject): Shape | undefined {
    const name = this.table.kinds[`${apiVersion}/${kind}`];
    return name === undefined ? undefined : this.named(name);
  }

  /** How many types have a field of this name. */
  usesOf(key: string): number {
    return Object.values(this.table.types).filter((fields) => Object.hasOwn(fields, key)).length;
  }

  named(name: string): Shape {
    return entryIn(this.shapes, name, (): Shape => {
      if (name.startsWith('[]')) return { type: 'list', rest: this.named(name.slice(2)) };
      if (name.startsWith('{}')) return { type: 'map', rest: this.named(name.slice(2)) };
      const fields = this.table.types[name];
      if (!fields) return { type: name as Shape['type'] };
      return { type: 'map', fields: new Map(Object.entries(fields).map(([key, type]) => [key, this.named(type)])) };
    });
  }
}

let loaded: BuiltInShapes | undefined;

export function builtInShapes(): BuiltInShapes {
  loaded ??= new BuiltInShapes(
    JSON.parse(readFileSync(join(packageFolder(), 'build/kubernetes-schemas.json'), 'utf8')),
  );
  return loaded;
}
