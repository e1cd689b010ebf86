import { messageOf } from '../../base/errors';
import type { Sample } from '../../base/sample';
import type { PrometheusPlan } from '../../protocol/metrics/prometheus';
import { sampleOf } from '../../systems/prometheus/reply';
import type { World } from '../core/world';

/** Runs an instant query. */
export async function queryPrometheus(world: World, server: PrometheusPlan, query: string): Promise<Sample> {
  const { secret, skipTlsVerify } = server;
  const [token, username, password] = ['token', 'username', 'password'].map(
    (key) => secret && world.secret(`${secret}.${key}`),
  );
  const ca = server.ca && world.secret(server.ca);
  if (secret && !token && !(username && password)) {
    return {
      problem: 'unusable',
      why: `the Secret ${secret} is missing, or has neither 'token' nor 'username' and 'password'`,
    };
  }
  if (server.ca && !ca) return { problem: 'unusable', why: `the CA for Prometheus is missing (${server.ca})` };

  const headers: Record<string, string> = { ...server.headers, 'content-type': 'application/x-www-form-urlencoded' };
  if (token) headers.authorization = `Bearer ${token.trim()}`;
  else if (username)
    headers.authorization = `Basic ${Buffer.from(`${username.trim()}:${password?.trim()}`).toString('base64')}`;
  try {
    const url = `${server.address.replace(/\/+$/, '')}/api/v1/query`;
    const body = new URLSearchParams({ query }).toString();
    const reply = await world.http({ method: 'POST', url, headers, body, ca, skipTlsVerify, timeoutMs: 15_000 });
    return sampleOf(reply.status, reply.body);
  } catch (error) {
    return { problem: 'unreachable', why: `Prometheus cannot be reached (${messageOf(error)})` };
  }
}
