import { formatDuration } from '../../base/duration';
import { messageOf } from '../../base/errors';
import { type Json, type JsonObject, listAt, mapAt, textAt } from '../../base/json';
import { stringifyJson } from '../../base/json-text';
import { clip } from '../../base/text';
import type { KubeObject } from '../../kube/object';
import type { KindRef, ObjectRef } from '../../kube/object-ref';
import { replicasOf } from '../../kube/scaling';
import { FIELD_MANAGER } from '../../protocol/conventions';
import { Stopped } from './endings';
import type { HttpReply, HttpRequest, World } from './world';

/** An answer of the API server that trying again would not change. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export function hasStatus(error: unknown, ...statuses: readonly number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

/** The API server, or its admission, does not accept this object. */
export function isRefusal(error: unknown): error is ApiError {
  return hasStatus(error, 400, 403, 413, 422, 500);
}

type Query = Readonly<Record<string, string>>;

export interface ApplyOptions {
  readonly manager?: string;
  /** Take over fields that another manager has set, where the default is a 409. */
  readonly force?: boolean;
  readonly dryRun?: boolean;
  /** Write the `replicas` that the object has at that moment, since someone may have scaled it after the caller's look. */
  readonly keepsReplicas?: boolean;
}

/** A new Role takes time to reach an API server, as does every Role after a restart. A quota can answer 409. */
const REFUSAL_TRIES = 6;

/** How long a call is tried again: when the server answers 500, as with a webhook that is down, and when it is away. */
const SERVER_ERROR_MS = 300_000;
const OUTAGE_MS = 900_000;

/** Server-side apply answers 500 to an unknown field, a wrong type or a duplicate key in a list. */
const INVALID_OBJECT = /failed to create typed|field not declared in schema|duplicate entries for key/;

/** No live object has this version, so an apply that names it can only create. */
const ABSENT = { resourceVersion: '1' };

/**
 * The API server. It outlasts restarts, throttling and a rotated token by trying again up to a deadline, so
 * each write must be safe to repeat. `guard` runs before each try of a write, and throws to prevent it. A guarded patch
 * also names the version that it found before the guard ran: if it arrives late, it cannot undo another runner's work.
 */
export class Kube {
  constructor(
    private readonly world: World,
    private readonly guard?: () => Promise<void>,
  ) {}

  async get(ref: ObjectRef): Promise<KubeObject | undefined> {
    return (await this.call({ method: 'GET', url: pathOf(ref) }, 404)) as KubeObject | undefined;
  }

  /** Every object of a kind in a namespace. */
  async list(ref: KindRef): Promise<KubeObject[]> {
    const all: KubeObject[] = [];
    for await (const object of this.each(ref)) all.push(object);
    return all;
  }

  /** The same, a page at a time, so that any number fits the runner's memory. */
  async *each(ref: KindRef, options: Query = {}): AsyncIterable<KubeObject> {
    for (let from: string | undefined = ''; from !== undefined; ) {
      const search: URLSearchParams = new URLSearchParams({ ...options, limit: '100', continue: from });
      const page: Json | undefined = await this.call({ method: 'GET', url: `${pathOf(ref)}?${search}` }, 410);
      for (const item of listAt(page, 'items') as KubeObject[])
        yield { ...item, apiVersion: ref.apiVersion, kind: ref.kind };
      from = textAt(page, 'metadata', 'continue') || undefined;
    }
  }

  /** One try at something that only explains a failure, and so must not hold up its rollback. */
  async peek(ref: KindRef, options: Query, subresource = ''): Promise<Json | undefined> {
    const url = `${pathOf(ref)}${subresource}?${new URLSearchParams(options)}`;
    const reply = await this.world
      .api({ method: 'GET', url, timeoutMs: 2 * this.world.pollMs + 1000 })
      .catch(() => undefined);
    return reply?.status === 200 ? reply.body : undefined;
  }

  /** What every client may read: `/version`, or the resources of an API group. */
  discover(path: string): Promise<Json | undefined> {
    return this.call({ method: 'GET', url: path }, 404);
  }

  /** Server-side apply: the only way to create an object under a Role that limits names. */
  apply(
    ref: ObjectRef,
    object: JsonObject,
    { manager, force, dryRun, keepsReplicas }: ApplyOptions = {},
  ): Promise<KubeObject> {
    const { apiVersion, kind, name, namespace } = ref;
    const whole = { ...object, apiVersion, kind, metadata: { ...(object.metadata as JsonObject), name, namespace } };
    const bodyFor = (live?: KubeObject): JsonObject =>
      keepsReplicas && live ? { ...whole, spec: { ...mapAt(object, 'spec'), replicas: replicasOf(live) } } : whole;
    const options = `${query(manager)}&force=${Boolean(force)}${dryRun ? '&dryRun=All' : ''}`;
    return this.change(ref, options, 'apply-patch+yaml', bodyFor);
  }

  patch(ref: ObjectRef, patch: JsonObject, type: 'merge' | 'strategic-merge' = 'merge'): Promise<KubeObject> {
    return this.change(ref, query(), `${type}-patch+json`, () => patch);
  }

  /** Through the `scale` subresource, which a policy on the workload's images does not see. */
  async scale(ref: ObjectRef, replicas: number): Promise<void> {
    await this.change(ref, query(), 'merge-patch+json', () => ({ spec: { replicas } }), '/scale');
  }

  /** Fails with a 409 if the patch names a `resourceVersion` that is not the live one. */
  patchStatus(ref: ObjectRef, patch: JsonObject): Promise<KubeObject> {
    return this.write('PATCH', `${pathOf(ref)}/status?${query()}`, 'merge-patch+json', patch);
  }

  /** Fails with a 409 unless the object's `resourceVersion` is the live one. */
  replace(ref: ObjectRef, object: JsonObject): Promise<KubeObject> {
    return this.write('PUT', `${pathOf(ref)}?${query()}`, 'json', object);
  }

  /** Starts to delete an object and its pods. With a uid, a newer object of the same name is spared. */
  async delete(ref: ObjectRef, uid?: string): Promise<void> {
    // In the foreground the object stays until its pods are gone, so that its absence means theirs.
    const options = { propagationPolicy: 'Foreground', preconditions: { uid } };
    await this.call(withBody('DELETE', pathOf(ref), 'json', options), 404, ...(uid ? [409] : []));
  }

  private async change(
    ref: ObjectRef,
    options: string,
    type: string,
    bodyFor: (live?: KubeObject) => JsonObject,
    subresource = '',
  ): Promise<KubeObject> {
    let refused: { version?: Json; tries: number } = { tries: 0 };
    for (;;) {
      const live = this.guard && (await this.get(ref));
      const body = bodyFor(live);
      const fence = live ? { uid: live.metadata.uid, resourceVersion: live.metadata.resourceVersion } : ABSENT;
      const fenced = this.guard ? { ...body, metadata: { ...fence, ...mapAt(body, 'metadata') } } : body;
      try {
        return await this.write('PATCH', `${pathOf(ref)}${subresource}?${options}`, type, fenced);
      } catch (error) {
        if (!hasStatus(error, 409) || error.message.startsWith('Apply failed')) throw error;
        const version = fence.resourceVersion;
        refused = { version, tries: version === refused.version ? refused.tries + 1 : 0 };
        if (refused.tries >= REFUSAL_TRIES) throw error;
        if (refused.tries > 0) await this.backOff(refused.tries);
      }
    }
  }

  private async write(method: string, url: string, type: string, body: JsonObject): Promise<KubeObject> {
    return (await this.call(withBody(method, url, type, body))) as KubeObject;
  }

  private async call(request: HttpRequest, ...absent: readonly number[]): Promise<Json | undefined> {
    const started = this.world.now();
    for (let tries = 1, refusals = 0; ; tries++) {
      if (request.method !== 'GET') await this.guard?.();
      const reply = await this.world.api(request).catch((error): HttpReply => ({ status: 0, body: messageOf(error) }));
      const { status, body } = reply;
      if (status >= 200 && status < 300) return body;
      if (absent.includes(status)) return undefined;

      const message = clip((typeof body === 'string' ? body : textAt(body, 'message')) || `status ${status}`);
      const mayPass = status === 403 || (status === 409 && request.method === 'DELETE');
      const passes = [0, 401, 408, 429].includes(status) || status >= 500 || (mayPass && ++refusals < REFUSAL_TRIES);
      const waited = this.world.now() - started;
      const isFinal = status === 500 && (INVALID_OBJECT.test(message) || waited >= SERVER_ERROR_MS);
      if (!passes || isFinal) throw new ApiError(status, message);
      if (waited >= OUTAGE_MS)
        throw new Error(`The API server has been unavailable for ${formatDuration(OUTAGE_MS)}: ${message}`);
      if (tries % 10 === 2)
        this.world.log(
          `${request.method} ${request.url.split('?')[0]} failed (${status || 'no answer'}): ${message}; retrying.`,
        );
      await this.backOff(tries, reply.retryAfterMs);
    }
  }

  private async backOff(tries: number, askedMs = 0): Promise<void> {
    const { pollMs } = this.world;
    await this.world.sleep(Math.max(Math.min(askedMs, 60_000), pollMs * Math.min(2 ** tries / 8, 5)));
    if (this.world.isStopping()) throw new Stopped();
  }
}

export function groupPath(apiVersion: string): string {
  return apiVersion.includes('/') ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
}

function pathOf({ apiVersion, namespace, resource, name }: KindRef): string {
  const parts = [...(namespace === undefined ? [] : ['namespaces', namespace]), resource, ...(name ? [name] : [])];
  return `${groupPath(apiVersion)}/${parts.map(encodeURIComponent).join('/')}`;
}

// Without strict validation, a patch with a misspelt field succeeds and changes nothing.
function query(manager = FIELD_MANAGER): string {
  return `fieldManager=${manager}&fieldValidation=Strict`;
}

function withBody(method: string, url: string, type: string, body: JsonObject): HttpRequest {
  return { method, url, headers: { 'content-type': `application/${type}` }, body: stringifyJson(body) };
}
