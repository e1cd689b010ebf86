import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { type KubeObject, type Ref, ref } from './objects';

export interface Connection {
  /** Such as `https://127.0.0.1:40123`. */
  readonly server: string;
  /** The certificates to trust, as PEM. */
  readonly ca: string;
  readonly token: string;
}

export interface WriteOptions {
  /** Validate, but store nothing. */
  readonly dryRun?: boolean;
  /** @default 'test' */
  readonly fieldManager?: string;
  /** Such as `status` or `scale`. */
  readonly subresource?: string;
  /** The server's warnings are appended to this list. */
  readonly warnings?: string[];
}

export interface ListOptions {
  /** @default - all namespaces */
  readonly namespace?: string;
  /** A label selector, such as `app=web,track!=canary`. */
  readonly labels?: string;
}

/** The server's refusal. */
export class ApiError extends Error {
  constructor(
    readonly code: number,
    message: string,
  ) {
    super(message);
  }
}

/** For `.catch()`: lets the given HTTP codes pass as `undefined`. */
export function ignoring(...codes: number[]): (error: unknown) => undefined {
  return (error) => {
    if (error instanceof ApiError && codes.includes(error.code)) return undefined;
    throw error;
  };
}

interface Resource {
  readonly name: string;
  readonly kind: string;
  readonly namespaced: boolean;
}

/** A small Kubernetes client. Every write is validated strictly, and a refusal throws an `ApiError`. */
export class Client {
  private readonly agent = new Agent({ keepAlive: true });
  private readonly resources = new Map<string, Resource>();

  constructor(private readonly connect: () => Connection) {}

  get<T = KubeObject>(target: Ref): Promise<T> {
    return this.call('GET', target);
  }

  /** Like `get`, but `undefined` for an object that does not exist. */
  find<T = KubeObject>(target: Ref): Promise<T | undefined> {
    return this.get<T>(target).catch(ignoring(404));
  }

  /** The objects of a type, such as `apps/v1/Deployment`. */
  async list<T = KubeObject>(type: string, options: ListOptions = {}): Promise<T[]> {
    const target = ref(type, '', options.namespace);
    const query = new URLSearchParams({ labelSelector: options.labels ?? '' });
    const { items } = await this.request<{ items: T[] }>('GET', `${await this.path(target)}?${query}`);
    return items.map((item) => ({ apiVersion: target.apiVersion, kind: target.kind, ...item }));
  }

  create<T = KubeObject>(object: Ref, options: WriteOptions = {}): Promise<T> {
    const collection = { ...object, metadata: { ...object.metadata, name: '' } };
    return this.call('POST', collection, object, options);
  }

  /** POSTs to a subresource of an object, such as `token` or `eviction`. */
  post<T = KubeObject>(target: Ref, subresource: string, body: object): Promise<T> {
    return this.call('POST', target, body, { subresource });
  }

  /** Server-side apply. Conflicts are forced, as Flux does it, unless `force` is false. */
  apply<T = KubeObject>(object: Ref, options: WriteOptions & { readonly force?: boolean } = {}): Promise<T> {
    return this.call('PATCH', object, object, { force: true, ...options }, 'application/apply-patch+yaml');
  }

  /** A JSON patch if `patch` is a list, and otherwise a merge patch. */
  patch<T = KubeObject>(target: Ref, patch: object, options: WriteOptions = {}): Promise<T> {
    return this.call(
      'PATCH',
      target,
      patch,
      options,
      `application/${Array.isArray(patch) ? 'json' : 'merge'}-patch+json`,
    );
  }

  /** Merges `status` into the object's status. */
  patchStatus<T = KubeObject>(target: Ref, status: object, options: WriteOptions = {}): Promise<T> {
    return this.patch(target, { status }, { ...options, subresource: 'status' });
  }

  /** Deletes in the background, dependents included. `options` are DeleteOptions. A missing object is no error. */
  async delete(target: Ref, options: object = {}): Promise<void> {
    await this.call('DELETE', target, { propagationPolicy: 'Background', ...options }).catch(ignoring(404));
  }

  /** A client with the rights of a ServiceAccount and no others. */
  async asServiceAccount(name: string, namespace: string): Promise<Client> {
    const account = ref('v1/ServiceAccount', name, namespace);
    const { status } = await this.post<{ status: { token: string } }>(account, 'token', { spec: {} });
    return new Client(() => ({ ...this.connect(), token: status.token }));
  }

  /**
   * Reports every object of a type, and then each change, until the returned function is called.
   * After a lost connection it reports every object again.
   */
  watch<T = KubeObject>(
    type: string,
    options: ListOptions,
    listener: (object: T, event: 'ADDED' | 'MODIFIED' | 'DELETED') => void,
  ): () => void {
    const stop = new AbortController();
    const query = new URLSearchParams({ watch: 'true', labelSelector: options.labels ?? '' });
    const follow = async (): Promise<void> => {
      const path = `${await this.path(ref(type, '', options.namespace))}?${query}`;
      const response = await this.open('GET', path, { signal: stop.signal });
      const lines = createInterface({ input: response });
      lines.on('line', (line) => {
        if (stop.signal.aborted || response.statusCode !== 200 || response.destroyed) return;
        const event = JSON.parse(line);
        if (event.type !== 'ERROR') listener(event.object, event.type);
      });
      await new Promise((done) => lines.on('close', done).on('error', done));
    };
    void (async () => {
      while (!stop.signal.aborted)
        await follow().then(
          () => sleep(200),
          () => sleep(200),
        );
    })();
    return () => stop.abort();
  }

  /** Looks a kind up by discovery. An unknown kind is a 404. */
  async resource({ apiVersion, kind }: Omit<Ref, 'metadata'>): Promise<Resource> {
    const key = `${apiVersion}/${kind}`;
    if (!this.resources.has(key)) {
      const found = await this.request<{ resources: Resource[] }>('GET', root(apiVersion)).catch(ignoring(404));
      for (const entry of found?.resources ?? []) {
        if (!entry.name.includes('/')) this.resources.set(`${apiVersion}/${entry.kind}`, entry);
      }
    }
    const resource = this.resources.get(key);
    if (!resource) throw new ApiError(404, `no matches for kind "${kind}" in version "${apiVersion}"`);
    return resource;
  }

  /** Any request, by path. */
  async request<T = unknown>(
    method: string,
    path: string,
    options: { body?: object; contentType?: string; warnings?: string[] } = {},
  ): Promise<T> {
    const response = await this.open(method, path, options);
    const raw = await text(response);
    for (const warning of response.headersDistinct.warning ?? []) {
      options.warnings?.push(warning.replace(/^299 - "(.*)"$/, '$1').replace(/\\(.)/g, '$1'));
    }
    const body = response.headers['content-type']?.startsWith('application/json') ? JSON.parse(raw) : raw;
    const code = response.statusCode ?? 0;
    if (code >= 400) throw new ApiError(code, `${method} ${path.split('?')[0]}: ${code} ${body.message ?? raw}`);
    return body;
  }

  private async call<T>(
    method: string,
    target: Ref,
    body?: object,
    options: WriteOptions & { readonly force?: boolean } = {},
    contentType?: string,
  ): Promise<T> {
    const { namespaced } = await this.resource(target);
    if (namespaced && !target.metadata.namespace) {
      throw new ApiError(400, `${target.kind}/${target.metadata.name} namespace not specified`);
    }
    const query = new URLSearchParams({ fieldManager: options.fieldManager ?? 'test', fieldValidation: 'Strict' });
    if (options.dryRun) query.set('dryRun', 'All');
    if (options.force) query.set('force', 'true');
    const path = `${await this.path(target, options.subresource)}?${query}`;
    return this.request(method, path, { body, contentType, warnings: options.warnings });
  }

  private async path(target: Ref, subresource?: string): Promise<string> {
    const resource = await this.resource(target);
    const { name, namespace } = target.metadata;
    const scope = resource.namespaced && namespace && `namespaces/${namespace}`;
    return [root(target.apiVersion), scope, resource.name, encodeURIComponent(name), subresource]
      .filter(Boolean)
      .join('/');
  }

  private open(
    method: string,
    path: string,
    options: { body?: object; contentType?: string; signal?: AbortSignal },
  ): Promise<IncomingMessage> {
    const { server, ca, token } = this.connect();
    const payload = options.body ? JSON.stringify(options.body) : '';
    const headers = {
      authorization: `Bearer ${token}`,
      'content-type': options.contentType ?? 'application/json',
      'content-length': Buffer.byteLength(payload),
    };
    return new Promise((resolve, reject) => {
      request(server + path, { method, ca, headers, agent: this.agent, signal: options.signal }, resolve)
        .on('error', reject)
        .end(payload);
    });
  }
}

function root(apiVersion: string): string {
  return `${apiVersion.includes('/') ? '/apis' : '/api'}/${apiVersion}`;
}
