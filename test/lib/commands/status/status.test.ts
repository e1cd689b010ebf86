import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { applying } from '../../../../lib/commands/status/applying';
import { canaryStatus, sourcesOf } from '../../../../lib/commands/status/canary';
import { byGit, byRevision } from '../../../../lib/commands/status/checkout';
import { formatStatus } from '../../../../lib/commands/status/format';
import { stepStatus } from '../../../../lib/commands/status/parts';
import { verdictOn } from '../../../../lib/commands/status/verdict';
import { tempFolder } from '../../../support/app';
import { commitAll, git } from '../../../support/git';

describe('a revision', () => {
  function origin() {
    const folder = tempFolder();
    git(folder, 'init');
    const commit = (chart: string, content: string) => {
      mkdirSync(join(folder, 'dist', chart), { recursive: true });
      writeFileSync(join(folder, 'dist', chart, 'a.yaml'), content);
      return commitAll(folder);
    };
    return { folder, commit };
  }

  test('is placed from a shallow clone that lacks it, and no branch moves', () => {
    const { folder, commit } = origin();
    const [earlier, own] = [commit('shop', '1'), commit('shop', '2')];
    const clone = tempFolder();
    git(clone, 'clone', '--depth=1', `file://${folder}`, '.');
    const [beside, over] = [commit('docs', '1'), commit('shop', '3')];
    const refs = git(clone, 'show-ref');

    const placeOf = byGit(join(clone, 'dist'), process.env);

    const revisions = [earlier, own, beside, over, `main@sha1:${'0'.repeat(40)}`, undefined];
    expect(revisions.map((one) => placeOf(one, 'shop')).join()).toBe('earlier,current,current,later,earlier,earlier');
    expect(git(clone, 'show-ref')).toBe(refs);
  });

  test('from before the checkout does not count, even with the same files', () => {
    const { folder, commit } = origin();
    const [first] = ['1', '2', '1'].map((content) => commit('shop', content));

    expect(byGit(join(folder, 'dist'), process.env)(first, 'shop')).toBe('earlier');
  });

  test('that changes only a stamp of a chart leaves that chart as it is', () => {
    const { folder, commit } = origin();
    commit('shop', '1');
    const later = commit('shop', '2');
    git(folder, 'checkout', 'HEAD~');
    const placeWith = (...stamps) => byGit(join(folder, 'dist'), process.env, new Set(stamps))(later, 'shop');

    expect([placeWith(), placeWith('shop/a.yaml')]).toEqual(['later', 'current']);
  });

  test('cannot be placed while the output is not committed', () => {
    const { folder, commit } = origin();
    commit('shop', '1');
    writeFileSync(join(folder, 'dist/shop/a.yaml'), '2');

    expect(() => byGit(join(folder, 'dist'), process.env)).toThrow('not committed');
    expect(() => byGit(tempFolder(), process.env)).toThrow('No Git commit');
  });

  test('is named by its tag or the start of its hash, and by no other part', () => {
    const places = ['v1.2', 'abcdef1', 'v1', 'bcdef12'].map((wanted) =>
      byRevision(wanted)('v1.2@sha256:abcdef123', ''),
    );

    expect(places).toEqual(['current', 'current', 'earlier', 'earlier']);
  });
});

describe('the verdict on a chart with no runner', () => {
  const at = (applied, attempted, reason = 'ReconciliationSucceeded', message = '', more = {}) => {
    const status = { ReconciliationSucceeded: 'True', Progressing: 'Unknown' }[reason] ?? 'False';
    const conditions = [{ type: 'Ready', status, reason, message }];
    const live = {
      metadata: {},
      status: { lastAppliedRevision: applied, lastAttemptedRevision: attempted, conditions, ...more },
    };
    return applying('shop', live as never, (revision = 'earlier') => revision as never);
  };
  const stalled = (kind, attempted = 'current') =>
    at(
      'earlier',
      attempted,
      'HealthCheckFailed',
      `failed early due to stalled resources: [${kind}/shop/a status: 'Failed']`,
    );
  const [old, passed, later] = ['earlier', 'current', 'later'].map((place) => at(place, place));
  const chart = { jobs: [], upstream: new Map() };
  const history = [{ lastReconciledStatus: 'ReconciliationSucceeded', metadata: { revision: 'current' } }];

  test.each([
    ['an earlier release that is ready', old, old, 'pending'],
    ["an earlier release's failure", old, stalled('Deployment', 'earlier'), 'pending'],
    ['a gate that is being applied', at('earlier', 'current', 'Progressing'), old, 'running'],
    ['a release that is ahead of its gate', old, passed, 'promoted'],
    ['a gate that has passed', passed, old, 'running'],
    ["Flux's word on a Canary", passed, stalled('Canary'), 'running'],
    ['a failed Deployment', passed, stalled('Deployment'), 'failed'],
    ['a build that fails', at('earlier', 'current', 'BuildFailed'), old, 'failed'],
    ['a release that is ready', passed, passed, 'promoted'],
    ['the same while a later gate runs', later, passed, 'promoted'],
    ['a health check that goes on under a later gate', later, at('earlier', 'current', 'Progressing'), 'running'],
    ['a later release that is ready', later, later, 'superseded'],
    ["the same, with a pass in Flux's history", later, at('later', 'later', undefined, '', { history }), 'promoted'],
  ])('on %s', (_, gate, release, state) => {
    expect(verdictOn({ chart, gate, release, parts: [] }).state).toBe(state);
  });

  test('on an apply that fails leaves room for the next try', () => {
    const release = at('earlier', 'current', 'ReconciliationFailed', 'webhook is down');

    expect(verdictOn({ chart, gate: passed, release, parts: [] })).toMatchObject({ state: 'failed', mayRecover: true });
  });
});

test('a Canary is not promoted while only its config has changed', () => {
  const status = { phase: 'Succeeded', trackedConfigs: { 'configmap/settings': 'x' } };
  const canary = {
    metadata: { name: 'web' },
    spec: { targetRef: { kind: 'DaemonSet', name: 'web' } },
    status,
  } as never;
  const workload = (suffix, more) => ({
    ...{ apiVersion: 'apps/v1', kind: 'DaemonSet', metadata: {} },
    spec: {
      template: {
        metadata: { labels: { app: `web${suffix}` } },
        spec: { volumes: [{ configMap: { name: `settings${suffix}` } }], ...more },
      },
    },
  });
  const stateWith = (promoted) => {
    const live = {
      web: workload('', { nodeSelector: { 'flagger.app/scale-to-zero': 'true' } }),
      'web-primary': workload('-primary', {}),
      settings: { data: { a: 'new' } },
      'settings-primary': { data: { a: promoted } },
    };
    return canaryStatus(canary, sourcesOf(canary, new Set(['configmap.settings.yaml'])), ({ name }) => live[name])
      .state;
  };

  expect([stateWith('old'), stateWith('new')]).toEqual(['running', 'promoted']);
});

test("an upgrade shows its position, and a cluster's text cannot steer the terminal", () => {
  const upgrades = { schema: { state: 'Upgrading', version: '1', hop: { direction: 'up', to: '2' } } };
  const part = stepStatus({ type: 'upgrade', name: 'schema', to: '3' } as never, { upgrades } as never, 'waiting');

  expect(formatStatus([{ chart: 'db', state: 'running', detail: 'a\x1b[2J\nb', parts: [part] }], false)).toBe(
    'db        running     a\\u001b[2J b\n  schema  running     at 1, target 3, now up to 2\n',
  );
});
