import { describe, expect, onTestFinished, test } from 'vitest';
import { evidenceOf } from '../../../../lib/cli/evidence-flags';
import { type HostKind, startGitHost, TOKEN } from '../../../support/git-host';
import { ago, repository } from './repository';

const [SHOP, VERDICT, ROOT] = ['rollouts/staging/shop', 'rollouts/staging/shop-verdict', 'rollouts/staging'];
const range = (from: number, to: number) => Array.from({ length: from - to + 1 }, (_, i) => from - i);

async function scene(kind: HostKind = 'github', options = {}) {
  const host = await startGitHost();
  onTestFinished(host.stop);
  const repo = repository(options);
  const post = (state) => (sha: string, name: string, minutes: number, description?: string) => {
    description ??= state === 'success' ? 'reconciliation succeeded' : 'health check failed';
    host.statuses[kind].push({ sha, name, state, description, time: ago(minutes) });
  };
  /** One run of a command: gives the outcome of a chart's release, counted back from the newest. */
  const run = (env = {}, flags: Record<string, string[]> = { 'commit-statuses': [kind] }) => {
    const history = repo.history();
    const call = { value: (flag) => flags[flag]?.[0], values: (flag) => flags[flag] ?? [] };
    const io = { cwd: repo.folder, env: { PATH: process.env.PATH, ...host.env, ...env } };
    const evidence = evidenceOf(call as never, io as never, history);
    return (back = 0, chart = 'shop') => evidence.outcomeOf([...history.releases('staging', chart)][back]);
  };
  return { ...repo, host, pass: post('success'), fail: post('failure'), run };
}

describe.each(['github', 'gitlab'] as const)('on %s', (kind) => {
  test('a release is healthy since its first success after its last failure, on whatever page', async () => {
    const { commit, host, pass, fail, run } = await scene(kind);
    const sha = commit(60, { shop: { tag: 1 } });
    expect(await run()()).toMatchObject({ state: 'unknown', detail: expect.stringContaining(`no status ${SHOP}`) });
    pass(sha, SHOP, 59);
    expect(await run()()).toMatchObject({ state: 'passed', since: ago(59), seenUntil: undefined });
    fail(sha, SHOP, 40);
    expect(await run()()).toMatchObject({ state: 'failed', detail: expect.stringContaining('health check failed') });

    pass(sha, SHOP, 30);
    for (let i = 0; i < 230; i++) pass(sha, `other/${i}`, 25);
    // Flux posts it again once it is not among the latest 50.
    pass(sha, SHOP, 20);
    host.requests.length = 0;
    expect(await run()()).toMatchObject({ state: 'passed', since: ago(30) });
    expect(host.requests).toHaveLength(3);
  });

  test('a refused token is an error that does not show it', async () => {
    const { commit, run } = await scene(kind);
    commit(60, { shop: { tag: 1 } });
    const outcome = await run({ GITHUB_TOKEN: 'wrong-one', GITLAB_TOKEN: 'wrong-one' })();
    expect(outcome).toMatchObject({
      state: 'unknown',
      isError: true,
      detail: expect.stringMatching(/answers 401.*_TOKEN/),
    });
    expect(outcome.detail).not.toContain('wrong-one');
  });
});

test("with a runner only the verdict counts, and not a wait that Flux posts as a success, nor another environment's", async () => {
  const { commit, pass, fail, run } = await scene();
  const sha = commit(10, { shop: { tag: 1, runner: true } });
  pass(sha, ROOT, 9);
  pass(sha, SHOP, 9);
  fail(sha, 'rollouts/staging/shop-gate', 9);
  pass(sha, VERDICT, 9, 'dependency not ready');
  pass(sha, 'rollouts/production/shop-verdict', 9);
  expect(await run()()).toMatchObject({ state: 'running' });
  pass(sha, VERDICT, 5);
  expect(await run()()).toMatchObject({ state: 'passed', since: ago(5) });
});

test('a commit that Flux never fetched passes on a later one with the same content, and not with other content', async () => {
  const { commit, idle, pass, run } = await scene();
  commit(30, { shop: { tag: 1 } });
  commit(20, { shop: { tag: 2 } });
  const [, later] = idle(19, 18, 1);
  pass(later, SHOP, 17);
  const outcome = run();
  expect(await outcome(0)).toMatchObject({ state: 'passed', since: ago(17) });
  expect(await outcome(1)).toEqual({ state: 'unknown', detail: `It was replaced with no status ${SHOP}.` });
});

test('a release on which Flux has gone silent, as 2.8 does on a failure, is no longer a pass', async () => {
  const { commit, idle, pass, run } = await scene();
  pass(commit(60, { shop: { tag: 1 } }), SHOP, 59);
  const [first, second] = idle(40, 5);
  pass(second, ROOT, 5);
  expect(await run()()).toMatchObject({ state: 'passed' });
  pass(first, ROOT, 40);
  expect(await run()()).toMatchObject({ state: 'running', detail: expect.stringContaining('has posted no') });
});

test('a replaced release was seen until Flux reported on the next', async () => {
  const { commit, pass, run } = await scene();
  pass(commit(90, { shop: { tag: 1 } }), SHOP, 88);
  const next = commit(30, { shop: { tag: 2 } });
  expect(await run()(1)).toMatchObject({ state: 'passed', seenUntil: undefined });
  pass(next, ROOT, 29);
  expect(await run()(1)).toMatchObject({ state: 'passed', since: ago(88), seenUntil: ago(29) });
});

test('a failed apply is a failure only once it has lasted, and a source that was away is none', async () => {
  const { commit, pass, fail, run } = await scene();
  const sha = commit(60, { shop: { tag: 1 }, mail: { tag: 1 }, docs: { tag: 1 } });
  fail(sha, SHOP, 0, 'reconciliation failed');
  fail(sha, 'rollouts/staging/mail', 5, 'reconciliation failed');
  pass(sha, 'rollouts/staging/docs', 50);
  fail(sha, 'rollouts/staging/docs', 5, 'artifact failed');
  const outcome = run();
  const states = await Promise.all(['shop', 'mail', 'docs'].map(async (chart) => (await outcome(0, chart)).state));
  expect(states).toEqual(['running', 'failed', 'passed']);
});

test("a deletion passes on the root Kustomization's status", async () => {
  const { commit, pass, run } = await scene();
  pass(commit(60, { shop: { tag: 1 }, mail: { tag: 1 } }), ROOT, 59);
  const sha = commit(30, { mail: { tag: 1 } });
  expect(await run()()).toMatchObject({ state: 'unknown' });
  pass(sha, ROOT, 29);
  expect(await run()()).toMatchObject({ state: 'passed', since: ago(29) });
});

test("a chart with a Canary is judged by a runner's verdict, and not by Flux's apply", async () => {
  const { commit, pass, run } = await scene();
  const sha = commit(60, { shop: { tag: 1, canary: true } });
  pass(sha, SHOP, 59);
  expect(await run()()).toMatchObject({ state: 'unknown' });
  pass(sha, VERDICT, 40);
  expect(await run()()).toMatchObject({ state: 'passed', since: ago(40) });
});

test('an environment that declares no CommitStatuses is an error that says so', async () => {
  const { commit, run } = await scene('github', { statuses: false });
  commit(60, { shop: { tag: 1 } });
  expect(await run()()).toMatchObject({ isError: true, detail: expect.stringContaining('new CommitStatuses') });
});

test('four hours with a commit every minute take under 50 requests for all charts, and show an outage of 10 minutes', async () => {
  const { commit, idle, host, pass, fail, run } = await scene();
  const minutes = range(240, 1);
  const shas = [commit(240, { shop: { tag: 1 }, mail: { tag: 1 } }), ...idle(...minutes.slice(1))];
  minutes.forEach((minute, i) => {
    pass(shas[i], 'rollouts/staging/mail', minute);
    if (minute === 131) fail(shas[i], SHOP, 126);
    else if (minute > 131 || minute <= 120) pass(shas[i], SHOP, minute);
  });
  const outcome = run();
  expect(await outcome(0, 'mail')).toMatchObject({ state: 'passed', since: ago(240) });
  expect(host.requests.length).toBeLessThan(40);
  const { since } = (await outcome()) as { since: number };
  expect(since).toBeGreaterThanOrEqual(ago(120));
  expect(since).toBeLessThanOrEqual(ago(110));
  expect(host.requests.length).toBeLessThan(50);
});

describe('a host that does not answer', () => {
  async function passed() {
    const all = await scene();
    const sha = all.commit(60, { shop: { tag: 1 }, mail: { tag: 1 } });
    all.pass(sha, SHOP, 59);
    return all;
  }

  test('is asked again after a short rate limit or a server error', async () => {
    const { host, run } = await passed();
    host.interruptions.push({ status: 429, headers: { 'retry-after': '0' } }, { status: 502, body: '<html>' });
    expect(await run()()).toMatchObject({ state: 'passed' });
  });

  test('gets no further request once its limit is used up', async () => {
    const { host, idle, run } = await passed();
    idle(3, 2);
    const reset = String(Math.ceil(Date.now() / 1000) + 1800);
    host.interruptions.push({ status: 403, headers: { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': reset } });
    const outcome = run();
    for (const chart of ['shop', 'mail'])
      expect(await outcome(0, chart)).toMatchObject({ isError: true, detail: expect.stringContaining('limits') });
    expect(host.requests).toHaveLength(1);
  });

  test.each([
    [{ status: 200, body: '<html>Sign in</html>' }, /not with a list of statuses/],
    [{ status: 404, body: { message: 'Not Found' } }, /answers 404 \(Not Found\)/],
    [{ status: 400, body: { message: `Bad header Bearer ${TOKEN}` } }, /Bad header Bearer \*\*\*/],
  ])('with %j is an error', async (answer, message) => {
    const { host, run } = await passed();
    host.interruptions.push(answer);
    expect(await run()()).toEqual({ state: 'unknown', isError: true, detail: expect.stringMatching(message) });
  });

  test('for a commit that is not pushed is no error', async () => {
    const { host, idle, run } = await passed();
    idle(1);
    host.interruptions.push({ status: 404, body: { message: '404 Commit Not Found' } });
    expect(await run()()).toMatchObject({ state: 'passed' });
  });

  test('cannot send the token elsewhere by a redirect or a link', async () => {
    const [{ host, run }, other] = [await passed(), await startGitHost()];
    onTestFinished(other.stop);
    host.interruptions.push({ status: 301, headers: { location: other.address } });
    expect(await run()()).toMatchObject({ isError: true, detail: expect.stringContaining('redirect') });
    host.interruptions.push({ status: 200, body: [], headers: { link: `<${other.address}>; rel="next"` } });
    await run()();
    expect(host.requests.at(-1).url).toContain('page=2');
    expect(other.requests).toEqual([]);
  });

  test('at all is an error', async () => {
    const { host, run } = await passed();
    host.stop();
    expect(await run()()).toMatchObject({ isError: true, detail: expect.stringContaining('cannot be reached') });
  });
});

test('wrong flags and variables are refused before any request, without their values', async () => {
  const { commit, host, run } = await scene();
  commit(60, { shop: { tag: 1 } });
  expect(() => run({ GITHUB_API_URL: '' })).toThrow('needs the variable GITHUB_API_URL');
  expect(() => run({ GITHUB_API_URL: host.address.replace('//', '//me:secret@') })).toThrow(
    /^GITHUB_API_URL is not [^@]*$/,
  );
  expect(() => run({ GITHUB_TOKEN: 'two\nlines' })).toThrow(
    /^GITHUB_TOKEN or GH_TOKEN holds a character that no token has.$/,
  );
  expect(() => run({ GITHUB_REPOSITORY: 'acme/..' })).toThrow('not OWNER/NAME');
  expect(() => run({}, { 'commit-statuses': ['gitea'] })).toThrow("cannot be read from 'gitea'");
  expect(() => run({}, { context: ['stagin=a'] })).toThrow("'stagin', which is no environment");
  expect(() => run({}, { context: ['staging=a', 'staging=b'] })).toThrow('twice');
  expect(await run({}, {})()).toMatchObject({
    isError: true,
    detail: expect.stringContaining('--context staging=CONTEXT'),
  });
  expect(host.requests).toEqual([]);
});
