import { messageOf } from '../../base/errors';
import type { Json } from '../../base/json';

export interface HostAnswer {
  readonly status: number;
  readonly headers: Headers;
  /** Absent if it is not JSON. */
  readonly body?: Json;
}

const TIMEOUT_MS = 30_000;

/** One request to the API of GitHub or GitLab. It follows no redirect, so that the token can go nowhere else. */
export async function askHost(
  url: URL,
  token: string,
  method = 'GET',
  body?: object,
): Promise<HostAnswer | { unreachable: string }> {
  try {
    const response = await fetch(url, {
      method,
      body: body && JSON.stringify(body),
      headers: {
        authorization: `Bearer ${token}`,
        accept: 'application/json',
        'user-agent': 'cdk8s-rollouts',
        ...(body && { 'content-type': 'application/json' }),
      },
      redirect: 'manual',
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    // Before anything is cut short or quoted.
    const text = (await response.text()).replaceAll(token, '***');
    return { status: response.status, headers: response.headers, body: jsonIn(text) };
  } catch (error) {
    return { unreachable: messageOf((error instanceof Error && error.cause) || error) };
  }
}

function jsonIn(text: string): Json | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
