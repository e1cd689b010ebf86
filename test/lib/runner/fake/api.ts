import { isDeepStrictEqual } from 'node:util';
import { parseJson, stringifyJson } from '../../../../lib/base/json-text';
import type { HttpReply, HttpRequest } from '../../../../lib/runner/core/world';
import { fieldsV1, leafAt, leavesOf, merged, without } from './fields';

const PATH = /^\/(?:api|apis\/([^/]+))\/[^/]+\/namespaces\/([^/]+)\/([^/]+)(?:\/([^/]+))?(\/scale|\/status|\/log)?$/;
const CONFLICT = refusal(409, 'Operation cannot be fulfilled: the object has been modified');

export function refusal(status: number, message: string): HttpReply {
  return { status, body: { kind: 'Status', message } };
}

export function keyOf({ apiVersion, kind, metadata }) {
  const group = apiVersion.includes('/') ? apiVersion.split('/')[0] : '';
  return `${group}/${kind.toLowerCase()}s/${metadata.namespace}/${metadata.name}`;
}

/** Knows `key=value`, `!key` and `key in (a,b)`. */
function matches(selector: string | null, { metadata: { labels = {} } }) {
  return (selector?.match(/[^,(]+(\(.*?\))?/g) ?? []).every((term) => {
    if (term.startsWith('!')) return !(term.slice(1) in labels);
    const [, key, values] = /^(.+?)(?:=| in \()(.*?)\)?$/.exec(term);
    return values.split(',').includes(labels[key]);
  });
}

/** The API server's storage, preconditions, apply, deletion and RBAC. Stored objects are replaced and never changed. */
export class FakeApi {
  private readonly objects = new Map();
  /** By uid, then by manager: the paths that it owns. */
  private readonly owners = new Map<string, Map<string, Set<string>>>();
  private version = 1;
  onChange = (_before, _after) => {};
  /** Admission, for what a runner writes. It does not see subresources. */
  admit = (_object): HttpReply | undefined => undefined;

  logs = (_pod, _options: URLSearchParams) => '';

  constructor(private readonly now: () => number) {}

  copyFrom(other: FakeApi) {
    for (const [key, object] of other.objects) this.objects.set(key, object);
    for (const { metadata } of other.all())
      this.owners.set(metadata.uid, structuredClone(other.owners.get(metadata.uid)));
    this.version = other.version;
  }

  get(key: string) {
    return this.objects.get(key);
  }

  all(kind?: string) {
    return [...this.objects.values()].filter((object) => !kind || object.kind === kind);
  }

  /** Serves a request of a ServiceAccount. */
  handle({ method, url, headers, body }: HttpRequest, account: string): HttpReply {
    const [path, search] = url.split('?');
    const [, group = '', namespace, resource, name, subresource = ''] = PATH.exec(path) ?? [];
    if (!resource) return refusal(404, 'no such path');
    const key = `${group}/${resource}/${namespace}/${name}`;
    const live = this.get(key);
    const type = headers?.['content-type'];
    const isApply = type === 'application/apply-patch+yaml';

    const verb = { GET: name ? 'get' : 'list', PUT: 'update', POST: 'create' }[method] ?? method.toLowerCase();
    for (const needed of isApply && !live ? [verb, 'create'] : [verb]) {
      if (!this.allows(account, needed, group, resource + subresource, namespace, name))
        return refusal(403, `${account} cannot ${needed} ${key}`);
    }
    if (method === 'POST') return { status: 201 };
    const options = new URLSearchParams(search);
    if (verb === 'list') return this.list(`${group}/${resource}/${namespace}/`, options);
    if (subresource === '/log') return { status: 200, body: this.logs(live, options) };
    if (!live && !isApply) return refusal(404, `${key} not found`);
    if (method === 'GET') return this.reply(live);

    const given = parseJson(body);
    const { uid, resourceVersion } = (method === 'DELETE' ? given.preconditions : given.metadata) ?? {};
    if (live && resourceVersion && resourceVersion !== live.metadata.resourceVersion) return CONFLICT;
    if (uid && uid !== live?.metadata.uid)
      return live && method === 'PATCH' ? refusal(422, 'metadata.uid: field is immutable') : CONFLICT;
    if (method === 'DELETE') {
      if (given.propagationPolicy === 'Foreground') this.update(key, { metadata: { deletionTimestamp: 'now' } });
      else this.remove(key);
      return { status: 200 };
    }
    const denial = subresource ? undefined : this.admit(merged(isApply ? {} : live, given));
    if (denial) return denial;
    if (options.has('dryRun')) return this.reply(merged(live, given));
    if (method === 'PUT' && body.length > 2 ** 20) return refusal(422, 'Too long: may not be more than 1048576 bytes');
    if (subresource === '/status') return this.reply(this.update(key, { status: given.status }));
    if (method === 'PUT') return this.reply(this.store(key, without(given, 'metadata\nmanagedFields')));

    const manager = options.get('fieldManager');
    if (isApply) return this.apply(given, manager, options.get('force') === 'true');
    if (type.includes('strategic') && group.includes('.')) return refusal(415, 'unsupported media type');
    return this.write(key, merged(live, given), given, `${manager} (update)`);
  }

  apply(manifest, manager: string, force = true): HttpReply {
    const key = keyOf(manifest);
    const live = this.get(key);
    const leaves = leavesOf(manifest);
    const owners = this.owners.get(live?.metadata.uid) ?? new Map<string, Set<string>>();
    const isOthers = (path) => [...owners].some(([owner, paths]) => owner !== manager && paths.has(path));
    for (const [path, value] of force ? [] : leaves) {
      if (isOthers(path) && !isDeepStrictEqual(leafAt(live, path), value))
        return refusal(409, `Apply failed with 1 conflict: ${path}`);
    }
    const dropped = [...(owners.get(manager) ?? [])].filter((path) => !leaves.has(path) && !isOthers(path));
    return this.write(key, merged(dropped.reduce(without, live), manifest), manifest, manager);
  }

  /** A write by a controller or by hand, which takes over no field. */
  update(key: string, patch) {
    return this.store(key, merged(this.get(key), patch));
  }

  remove(key: string) {
    const before = this.get(key);
    if (this.objects.delete(key)) this.onChange(before, undefined);
  }

  private list(prefix: string, options: URLSearchParams): HttpReply {
    const uid = options.get('fieldSelector')?.replace('involvedObject.uid=', '');
    const all = [...this.objects]
      .flatMap(([key, object]) => (key.startsWith(prefix) ? object : []))
      .filter((object) => matches(options.get('labelSelector'), object) && (!uid || object.involvedObject.uid === uid));
    const from = Number(options.get('continue'));
    const to = from + Number(options.get('limit') ?? Infinity);
    return {
      status: 200,
      body: { items: all.slice(from, to), metadata: { continue: to < all.length ? String(to) : '' } },
    };
  }

  private write(key: string, next, given, manager: string): HttpReply {
    const live = this.get(key);
    if (live?.kind === 'Job' && !isDeepStrictEqual(live.spec.template, next.spec.template))
      return refusal(422, 'spec.template: field is immutable');
    const stored = this.store(key, next);

    const owners = this.owners.get(stored.metadata.uid) ?? new Map<string, Set<string>>();
    const paths = [...leavesOf(given).keys()];
    const changed = paths.filter((path) => !isDeepStrictEqual(leafAt(live, path), leafAt(stored, path)));
    for (const owned of owners.values()) for (const path of changed) owned.delete(path);
    owners.set(manager, new Set(manager.endsWith('(update)') ? [...(owners.get(manager) ?? []), ...changed] : paths));
    this.owners.set(stored.metadata.uid, owners);
    return this.reply(stored);
  }

  private store(key: string, next) {
    const live = this.get(key);
    const { uid = `uid-${this.version}`, generation = 0, resourceVersion } = live?.metadata ?? {};
    const creationTimestamp = live?.metadata.creationTimestamp ?? new Date(this.now()).toISOString();
    const stored = { ...next, metadata: { ...next.metadata, uid, generation, resourceVersion, creationTimestamp } };
    if (isDeepStrictEqual(stored, live)) return live;
    stored.metadata.resourceVersion = String(++this.version);
    const isDeleted = live?.metadata.deletionTimestamp !== next.metadata.deletionTimestamp;
    if (!live || isDeleted || !isDeepStrictEqual(live.spec, next.spec)) stored.metadata.generation++;
    this.objects.set(key, stored);
    this.onChange(live, stored);
    return stored;
  }

  private reply(object): HttpReply {
    const body = parseJson(stringifyJson(object));
    // The runner looks at these on its targets alone, and they are slow to build.
    if (
      /^(Deployment|StatefulSet|Service|ConfigMap|\w+Route|Horizontal\w+)$/.test(object.kind) &&
      !object.metadata.ownerReferences
    ) {
      body.metadata.managedFields = [...(this.owners.get(object.metadata.uid) ?? [])].map(([manager, paths]) => ({
        manager,
        operation: manager.endsWith('(update)') ? 'Update' : 'Apply',
        fieldsV1: fieldsV1(paths),
      }));
    }
    return { status: 200, body };
  }

  private allows(account, verb, group, resource, namespace, name) {
    const covers = ({ verbs, apiGroups, resources, resourceNames }) =>
      verbs.includes(verb) &&
      apiGroups.includes(group) &&
      resources.includes(resource) &&
      (resourceNames?.includes(name) ?? true);
    return this.all('RoleBinding').some(
      ({ metadata, subjects, roleRef }) =>
        metadata.namespace === namespace &&
        subjects.some((subject) => subject.name === account) &&
        this.get(`rbac.authorization.k8s.io/roles/${namespace}/${roleRef.name}`)?.rules.some(covers),
    );
  }
}
