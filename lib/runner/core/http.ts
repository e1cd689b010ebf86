import { type ClientRequest, Agent as PlainAgent, request as plainRequest, type RequestOptions } from 'node:http';
import { Agent as TlsAgent, type RequestOptions as TlsOptions, request as tlsRequest } from 'node:https';
import { isIP, type Socket } from 'node:net';
import { connect } from 'node:tls';
import type { Json } from '../../base/json';
import { parseJson } from '../../base/json-text';
import { type HttpProxy, hostOf } from './proxy';
import { CallRefused, type HttpReply, type HttpRequest } from './world';

/** Far above any object or list that the runner reads, and well inside its memory. */
const MAX_REPLY_BYTES = 8 * 1024 * 1024;

// Later versions of Node can be told to send all requests of their global agents to a proxy.
const POOL = { keepAlive: true, timeout: 5000 };
const [plainAgent, tlsAgent] = [new PlainAgent(POOL), new TlsAgent(POOL)];

/** One HTTP exchange. Unlike `fetch`, it takes a CA for each request, and needs some 20 MB less. */
export async function send(request: HttpRequest, proxy?: HttpProxy): Promise<HttpReply> {
  const { method, body, timeoutMs = 30_000, ca } = request;
  const url = new URL(request.url);
  const signal = AbortSignal.timeout(timeoutMs);
  const tls = { ca, rejectUnauthorized: !request.skipTlsVerify };
  // Node sends the body of a DELETE with no length unless told, which spoils the connection's next request.
  const length = body === undefined ? {} : { 'content-length': Buffer.byteLength(body) };
  const headers = { host: url.host, ...request.headers, ...length };
  const options = { method, headers, signal };
  try {
    if (!proxy) return await exchange(open(url, { ...options, ...tls }), body);
    if (url.protocol === 'http:') {
      const auth = url.username ? decodeURIComponent(`${url.username}:${url.password}`) : undefined;
      return await exchange(askProxy(proxy, url.origin + url.pathname + url.search, { ...options, auth }), body);
    }
    const socket = connect({ ...tls, ...tlsNames(url), socket: await tunnel(proxy, url, signal) });
    return await exchange(tlsRequest(url, { ...options, createConnection: () => socket }), body);
  } catch (error) {
    throw signal.aborted ? new Error(`no answer within ${timeoutMs / 1000}s`) : error;
  }
}

function open(url: URL, options: TlsOptions): ClientRequest {
  return url.protocol === 'https:'
    ? tlsRequest(url, { ...options, agent: tlsAgent })
    : plainRequest(url, { ...options, agent: plainAgent });
}

/** Left alone, Node would check a certificate against the `host` header, or against the socket's peer. */
function tlsNames(url: URL): { host: string; servername: string } {
  const host = hostOf(url);
  return { host, servername: isIP(host) ? '' : host };
}

function askProxy({ url, headers }: HttpProxy, path: string, options: RequestOptions): ClientRequest {
  return open(url, { ...options, ...tlsNames(url), path, headers: { ...options.headers, ...headers } });
}

function tunnel(proxy: HttpProxy, url: URL, signal: AbortSignal): Promise<Socket> {
  const host = `${url.hostname}:${url.port || 443}`;
  return new Promise((resolve, reject) => {
    askProxy(proxy, host, { method: 'CONNECT', headers: { host }, signal })
      .on('connect', ({ statusCode = 0 }, socket) => {
        if (statusCode === 200) return resolve(socket);
        socket.destroy();
        reject(new (isOutage(statusCode) ? Error : CallRefused)(`CONNECT ${host} was answered with ${statusCode}`));
      })
      .on('error', reject)
      .end();
  });
}

/** Whether a status says that the same request may work later. */
export function isOutage(status: number): boolean {
  return status >= 500 || status === 408 || status === 429;
}

function exchange(request: ClientRequest, body?: string): Promise<HttpReply> {
  return new Promise((resolve, reject) => {
    request.on('response', (response) => {
      const { statusCode: status = 0, headers } = response;
      const chunks: Buffer[] = [];
      let size = 0;
      response.on('error', reject);
      response.on('data', (chunk: Buffer) => {
        size += chunk.length;
        if (size > MAX_REPLY_BYTES) response.destroy(new CallRefused('the answer is larger than 8 MB'));
        else chunks.push(chunk);
      });
      response.on('end', () =>
        resolve({
          status,
          body: parse(Buffer.concat(chunks).toString()),
          headers,
          retryAfterMs: Number(headers['retry-after']) * 1000 || undefined,
        }),
      );
    });
    request.on('error', reject).end(body);
  });
}

function parse(text: string): Json {
  try {
    return parseJson(text);
  } catch {
    return text;
  }
}
