import { randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../base/errors';
import { parseJson } from '../base/json-text';
import { SIGTERM_EXIT_CODE, VERDICT_EXIT_CODE } from '../protocol/conventions';
import { withVariables } from '../protocol/variables';
import { steadyClock } from './core/clock';
import { send } from './core/http';
import { callOutside } from './core/outside';
import type { World } from './core/world';
import { run } from './run';

/** The kubelet keeps no more of a termination message. */
const MAX_MESSAGE = 4000;

function setting(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set. The runner only runs as the Job that synth writes.`);
  return value;
}

function log(line: string): void {
  process.stdout.write(`${new Date().toISOString().slice(0, 19)}Z ${line}\n`);
}

function realWorld(stopping: AbortSignal): World {
  const host = setting('KUBERNETES_SERVICE_HOST');
  const server = `https://${host.includes(':') ? `[${host}]` : host}:${setting('KUBERNETES_SERVICE_PORT')}`;
  const account = (file: string): string => readFileSync(join(setting('ROLLOUTS_ACCOUNT_DIR'), file), 'utf8');
  const ca = account('ca.crt');
  return {
    // The token is read for each call, since the kubelet replaces it.
    api: async ({ url, headers, ...request }) =>
      send({
        ...request,
        ca,
        url: server + url,
        headers: { ...headers, authorization: `Bearer ${account('token').trim()}` },
      }),
    http: (request) => callOutside(request, process.env),
    secret(file) {
      try {
        return readFileSync(join(setting('ROLLOUTS_SECRETS_DIR'), file), 'utf8');
      } catch {
        return undefined;
      }
    },
    file: (path) => readFileSync(path, 'utf8'),
    env: process.env,
    now: steadyClock(Date.now, () => performance.now()),
    date: () => new Date().toISOString(),
    sleep: (ms) => sleep(ms, undefined, { signal: stopping }).catch(() => {}),
    log,
    isStopping: () => stopping.aborted,
    pollMs: Number(process.env.ROLLOUTS_POLL_MS) || 2000,
    job: setting('ROLLOUTS_JOB'),
    identity: `${setting('ROLLOUTS_JOB')}/${randomBytes(4).toString('hex')}`,
  };
}

function exit(code: number, message?: string): void {
  const file = process.env.ROLLOUTS_MESSAGE_FILE;
  try {
    if (message && file) writeFileSync(file, message.slice(0, MAX_MESSAGE));
  } catch {
    // The log has the same message.
  }
  process.stdout.write('', () => process.exit(code));
}

async function main(): Promise<void> {
  const stopping = new AbortController();
  process.once('SIGTERM', () => {
    log('Received SIGTERM. The next runner continues from the ledger.');
    stopping.abort();
    setTimeout(() => exit(SIGTERM_EXIT_CODE), 10_000);
  });

  const file = setting('ROLLOUTS_PLAN');
  const plan = withVariables(parseJson(readFileSync(file, 'utf8')), (key) =>
    readFileSync(join(dirname(file), key), 'utf8'),
  );
  log(`This is the runner of ${plan.chart}.`);
  const ending = await run(realWorld(stopping.signal), plan);
  if (ending.outcome === 'failed') exit(VERDICT_EXIT_CODE, ending.reason);
  else exit(ending.outcome === 'passed' ? 0 : SIGTERM_EXIT_CODE);
}

main().catch((error) => {
  const message = `The runner crashed. A new pod will continue from the ledger: ${messageOf(error)}`;
  log(message);
  exit(1, message);
});
