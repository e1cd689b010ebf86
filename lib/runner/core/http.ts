import { request as plainRequest } from 'node:http';
import { request as tlsRequest } from 'node:https';
import type { Json } from '../../base/json';
import type { HttpReply, HttpRequest } from './world';

/** Far above any object or list that the runner reads, and well inside its memory. */
const MAX_REPLY_BYTES = 8 * 1024 * 1024;

/** One HTTP exchange. Unlike `fetch`, it takes a CA for each request, and needs some 20 MB less. */
export function send({
  method,
  url,
  headers,
  body,
  timeoutMs = 30_000,
  ca,
  skipTlsVerify,
}: HttpRequest): Promise<HttpReply> {
  return new Promise((resolve, reject) => {
    const signal = AbortSignal.timeout(timeoutMs);
    const fail = (error: Error): void =>
      reject(signal.aborted ? new Error(`no answer within ${timeoutMs / 1000}s`) : error);
    // Node sends the body of a DELETE with no length unless told, which spoils the connection's next request.
    const length = body === undefined ? {} : { 'content-length': Buffer.byteLength(body) };
    const options = { method, headers: { ...headers, ...length }, signal, ca, rejectUnauthorized: !skipTlsVerify };

    const request = (url.startsWith('https:') ? tlsRequest : plainRequest)(url, options, (response) => {
      const chunks: Buffer[] = [];
      let size = 0;
      response.on('error', fail);
      response.on('data', (chunk: Buffer) => {
        size += chunk.length;
        if (size > MAX_REPLY_BYTES) response.destroy(new Error('the answer is larger than 8 MB'));
        else chunks.push(chunk);
      });
      response.on('end', () =>
        resolve({
          status: response.statusCode ?? 0,
          body: parse(Buffer.concat(chunks).toString()),
          retryAfterMs: Number(response.headers['retry-after']) * 1000 || undefined,
        }),
      );
    });
    request.on('error', fail).end(body);
  });
}

function parse(text: string): Json {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
