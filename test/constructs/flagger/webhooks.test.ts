import { execFile, spawnSync } from 'node:child_process';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Duration } from 'cdk8s';
import { Metric, Webhook } from 'cdk8s-rollouts';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { synth } from '../../support/app';
import { appWith, faultsOf } from './fixtures';

const hooking = (...webhooks: Webhook[]) => ({ analysis: { threshold: 3, webhooks } });
const hookOf = (webhook: Webhook, props = {}) =>
  synth(appWith({ ...hooking(webhook), ...props })).one('Canary').spec.analysis.webhooks[0];

test("the helpers aim at the cluster's load tester and the canary's own Service, with no warning", () => {
  const helpers = [
    Webhook.smokeTest({ url: '/ready' }),
    Webhook.loadTest(),
    Webhook.manualGate(),
    Webhook.manualRollback(),
  ];
  const { one, warnings } = synth(appWith({ ...hooking(...helpers), service: { name: 'orders' } }));
  const url = 'http://tester.test/';
  expect(one('Canary').spec.analysis.webhooks).toEqual([
    {
      name: 'smoke-test',
      type: 'pre-rollout',
      url,
      timeout: '1m',
      metadata: { type: 'bash', cmd: 'curl -fsS --globoff http://orders-canary.shop:8080/ready' },
    },
    {
      name: 'load-test',
      type: 'rollout',
      url,
      metadata: { type: 'cmd', cmd: 'hey -z 1m -q 10 -c 2 http://orders-canary.shop:8080/' },
    },
    { name: 'confirm-promotion', type: 'confirm-promotion', url: `${url}gate/check` },
    { name: 'manual-rollback', type: 'rollback', url: `${url}rollback/check` },
  ]);
  expect(warnings).toBe('');
});

test('load lasts for the whole of a long round', () => {
  const analysis = { threshold: 3, interval: Duration.hours(1), webhooks: [Webhook.loadTest()] };
  expect(hookOf(Webhook.loadTest(), { analysis }).metadata.cmd).toContain('-z 60m ');
});

test('a helper needs a tester from somewhere', () => {
  expect(faultsOf(appWith(hooking(Webhook.manualGate()), {}))).toEqual(['props/missing analysis.webhooks[0].tester']);
  expect(faultsOf(appWith(hooking(Webhook.manualGate({ tester: 'http://mine' })), {}))).toEqual([]);
});

test('load cannot go around the ingress whose metrics are checked', () => {
  const on = (webhook: Webhook) =>
    appWith({
      provider: 'traefik',
      analysis: { threshold: 3, metrics: [Metric.successRate({ min: 99 })], webhooks: [webhook] },
    });
  expect(faultsOf(on(Webhook.loadTest()))).toEqual(['props/missing analysis.webhooks[0].url']);
  const [hook] = synth(
    on(Webhook.loadTest({ url: 'http://traefik.ingress/', headers: { Host: 'shop.example.com' } })),
  ).one('Canary').spec.analysis.webhooks;
  expect(hook.metadata.cmd).toMatch(/ -host shop\.example\.com http:\/\/traefik\.ingress\/$/);
});

test('on Knative, load goes to the Service, and a smoke test has nowhere to go', () => {
  expect(hookOf(Webhook.loadTest(), { provider: 'knative' }).metadata.cmd).toMatch(/ http:\/\/api\.shop\/$/);
  expect(faultsOf(appWith({ provider: 'knative', ...hooking(Webhook.smokeTest()) }))).toEqual([
    'props/missing analysis.webhooks[0].url',
  ]);
});

test('a gate before each step is refused where there are no steps', () => {
  const gate = hooking(Webhook.manualGate({ before: 'traffic-increase' }));
  expect(faultsOf(appWith({ ...gate, steps: undefined, iterations: 3 }))).toEqual([
    'props/unsupported analysis.webhooks[0]',
  ]);
  expect(faultsOf(appWith(gate))).toEqual([]);
});

const has = (program: string) => spawnSync(program, ['--version']).status === 0;

function bash(script: string): Promise<{ passed: boolean; stdout: string }> {
  return new Promise((resolve) => {
    const env = { PATH: process.env.PATH };
    execFile('bash', ['-c', script], { env }, (error, stdout) => resolve({ passed: !error, stdout }));
  });
}

describe.skipIf(!has('bash'))('in a real bash', () => {
  test("users' text reaches the program as it was given", async () => {
    const pieces = ["'", '"', '\\', '$(pwd)', '`pwd`', ';', '|', '&', '*', '~', '#', '{a,b}', '!', 'é', 'a', '-'];
    const word = fc.array(fc.constantFrom(...pieces), { minLength: 1, maxLength: 6 }).map((parts) => parts.join(''));
    await fc.assert(
      fc.asyncProperty(word, word, word, async (path, header, line) => {
        const body = `${line}\n ${line}`;
        const { cmd } = hookOf(Webhook.loadTest({ url: `/${path}`, headers: { 'X-A': header }, body })).metadata;
        const { stdout } = await bash(`hey() { printf '%s\\0' "$@"; }; ${cmd}`);
        const url = `http://api-canary.shop:8080/${path}`;
        expect(stdout.split('\0').slice(6)).toEqual(['-m', 'POST', '-d', body, '-H', `X-A: ${header}`, url, '']);
      }),
      { seed: 3, numRuns: 25 },
    );
  });

  test.each([
    ['true', true],
    ['false; true', false],
    ['false | cat', false],
  ])('the script `%s` passes: %s', async (command, passed) => {
    const { cmd } = hookOf(Webhook.command({ name: 'check', type: 'pre-rollout', command })).metadata;
    expect(await bash(cmd)).toMatchObject({ passed });
  });

  test.skipIf(!has('curl')).each([
    [200, undefined, true],
    [503, undefined, false],
    [200, "-it's [ok]", true],
    [200, 'o.', false],
    [500, 'ok', false],
  ])('a smoke test of a %i that has to hold %s passes: %s', async (status, contains, passed) => {
    const server = createServer((_, response) => response.writeHead(status).end("so -it's [ok]\n"));
    await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
    onTestFinished(() => void server.close());
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/?a[0]=1&b=2`;
    expect(await bash(hookOf(Webhook.smokeTest({ url, contains })).metadata.cmd)).toMatchObject({ passed });
  });
});
