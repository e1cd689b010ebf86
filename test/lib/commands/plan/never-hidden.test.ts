import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Chart } from 'cdk8s';
import { KnativeRollout, KnativeService, ReleaseJob, ReplicaRollout } from 'cdk8s-rollouts';
import { describe, expect, test } from 'vitest';
import { headline } from '../../../../lib/commands/plan/headline';
import { renderMarkdown } from '../../../../lib/commands/plan/markdown';
import { planAgainst } from '../../../../lib/commands/plan/plan-against';
import { renderText } from '../../../../lib/commands/plan/text';
import { runnersOf } from '../../../../lib/diff/commits';
import { LOCK_FILE } from '../../../../lib/lock';
import { NEW_LOCK } from '../../../../lib/lock/format';
import type { Hold } from '../../../../lib/protocol/hold';
import { candidateOf } from '../../../../lib/protocol/rollout-plan';
import { readRepository } from '../../../../lib/sources/read-repository';
import { composeTree } from '../../../../lib/synth/stored/compose';
import { restore } from '../../../../lib/synth/stored/restore';
import { splitTree } from '../../../../lib/synth/stored/split';
import { readTree } from '../../../../lib/synth/tree/write';
import { analysis } from '../../../constructs/rollout/fixtures';
import { tempFolder } from '../../../support/app';
import {
  type Commit,
  canary,
  checkoutOf,
  consequencesOf,
  type Define,
  declare,
  findingsOf,
  kustomization,
  manifest,
  planFolders,
  planOf,
  service,
  web,
} from './commits';
import { writeFiles } from './repository';

const screen = { hasColor: false, width: Infinity };
const said = (report: ReturnType<typeof planOf>) => consequencesOf(report).map(({ kind, text }) => `${kind}: ${text}`);
const shop =
  (image: string, name = 'web', pod = {}): Define =>
  (chart) =>
    new ReplicaRollout(chart, 'rollout', {
      target: declare(chart, web({ image, name, labels: { app: name }, pod })),
      port: 80,
      steps: [
        { percent: 10, pause: true },
        { percent: 50, pause: true },
      ],
      analysis,
    });

test('the environment that changes is named, with or without a path', () => {
  const at = (changed?: string) => {
    const folder = tempFolder();
    for (const environment of ['staging', 'production'])
      checkoutOf(shop(environment === changed ? 'web:2' : 'web:1'), { environment }, folder);
    return folder;
  };
  const before = at();
  for (const environment of ['staging', 'production']) {
    const cwd = at(environment);
    for (const path of ['.', 'dist', `dist/${environment}`]) {
      const report = planAgainst(before, path, { cwd, env: {} }, { cluster: {} });
      expect(report.clusters).toMatchObject([{ environment: `dist/${environment}` }]);
      for (const output of [renderMarkdown(report), renderText(report, screen)])
        expect(output.split('\n')[0]).toContain(`1 canary in dist/${environment}`);
    }
  }
});

describe('a promotion', () => {
  const promoted = (define: Define, promotion: object) => {
    const folder = checkoutOf(define);
    const [{ plan }] = runnersOf(readRepository(['.'], { cwd: folder }).views[0]);
    const promotions = { 'shop/rollout': { candidate: candidateOf(plan.rollouts[0]), steps: 0, ...promotion } };
    writeFiles(folder, { [LOCK_FILE]: `${NEW_LOCK}environments: ${JSON.stringify({ default: { promotions } })}\n` });
    const cwd = process.cwd();
    process.chdir(folder);
    try {
      return checkoutOf(define, {}, folder);
    } finally {
      process.chdir(cwd);
    }
  };

  test.each([
    ['with the new image', 'web:1'],
    ['after it', 'web:2'],
  ])('in full, %s, is in the headline and has no steps', (_, image) => {
    const report = planFolders(checkoutOf(shop(image)), promoted(shop('web:2'), { full: true }));

    expect(headline(report)).toBe('1 promotion with no analysis');
    expect(renderText(report, screen)).toMatch(/! promotes Deployment shop\/web.* in full/);
    expect(consequencesOf(report).filter(({ timeline, tasks }) => timeline || tasks)).toEqual([]);
    expect(said(report).join()).not.toContain('that passed');
  });

  test('of an earlier candidate skips nothing', () => {
    expect(headline(planFolders(promoted(shop('web:1'), { full: true }), checkoutOf(shop('web:2'))))).toBe('1 canary');
  });

  test('of a pause is in the headline, or in the steps of the canary that the commit starts', () => {
    const after = promoted(shop('web:2'), { steps: 1 });
    expect(headline(planFolders(checkoutOf(shop('web:2')), after))).toBe('1 released pause');
    const [{ timeline }] = consequencesOf(planFolders(checkoutOf(shop('web:1')), after));
    expect(timeline?.steps.map(({ note }) => note)).toEqual(['pause released', 'then pauses']);
  });

  test('that is withdrawn is shown', () => {
    const report = planFolders(promoted(shop('web:2'), { full: true }), checkoutOf(shop('web:2')));
    expect(said(report)).toEqual([expect.stringMatching(/^updates: withdraws a promotion/)]);
  });
});

test('a rollback is in the headline, and has no canary and no Job', () => {
  const at = (image: string) =>
    checkoutOf((chart, app) => {
      shop(image)(chart, app);
      for (const when of ['before', 'after'] as const) new ReleaseJob(chart, when, { container: { image }, when });
    });
  const [good, bad, after] = [at('web:1'), at('web:2'), tempFolder()];
  const [earlier, current] = [good, bad].map((folder) => splitTree(readTree(join(folder, 'dist'))));
  const hold = { to: 'abcdef1234' } as Hold;
  const { chart } = restore(earlier.charts.get('shop'), current.charts.get('shop'), hold);
  writeFiles(join(after, 'dist'), Object.fromEntries(composeTree({ ...current, charts: new Map([['shop', chart]]) })));

  const report = planFolders(bad, after);
  expect(headline(report)).toBe('1 rollback, 1 restart with no canary');
  expect(said(report)).toContainEqual(expect.stringContaining('back to its version of abcdef1'));
});

describe('a workload that is renamed', () => {
  const flagged = (image: string, name: string, metadata = {}) => {
    const one = canary(undefined, { targetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name } }, name);
    return [web({ image, name, metadata }), { ...one, metadata: { ...one.metadata, ...metadata } }];
  };
  const knative =
    (image: string, name: string): Define =>
    (chart) => {
      const target = new KnativeService(chart, name, { container: { image } });
      new KnativeRollout(chart, 'rollout', { target, steps: [10], analysis });
    };

  test.each<[string, Commit, Commit]>([
    ['with a new image', shop('web:1'), shop('web:2', 'site')],
    ['with another repository', shop('web:1'), shop('site:1', 'site')],
    ['with other pods', shop('web:1'), shop('web:1', 'site', { priorityClassName: 'high' })],
    ['under Knative', knative('web:1', 'web'), knative('web:2', 'site')],
    ['under Flagger', flagged('web:1', 'web'), flagged('web:2', 'site')],
    ['or moved to another namespace', flagged('web:1', 'web'), flagged('web:2', 'web', { namespace: 'store' })],
  ])('%s gets a warning, since it gets no canary', (_, before, after) => {
    const report = planOf(before, after);
    expect(report.findings).toMatchObject([{ rule: 'history/renamed-with-change', severity: 'warning' }]);
    expect(said(report)).toContainEqual(expect.stringMatching(/^restarts: creates .* in place of .*, with no canary/));
  });

  test('gets none with the same pods, with no rollout, or beside an unrelated removal', () => {
    const named = (name: string) => shop('app:1', name, { hostname: name });
    expect(findingsOf(named('web'), named('site'))).toEqual([]);
    expect(findingsOf([web()], [web({ image: 'web:2', name: 'site' })])).toEqual([]);
    expect(findingsOf(flagged('web:1', 'web'), flagged('mail:2', 'mail'))).toEqual([]);
  });
});

describe('a Kustomization that is deleted', () => {
  test('with its chart deletes its objects, and renews no runner', () => {
    const both: Define = (chart, app) => {
      shop('web:1')(chart, app);
      shop('db:1', 'db')(new Chart(app, 'db', { namespace: 'db' }), app);
    };
    const lines = said(planOf(both, shop('web:1')));
    expect(lines).toContain('prunes: deletes Deployment db/db');
    expect(lines.filter((line) => !/^(prunes|leaves):/.test(line))).toEqual([]);
  });

  test.each(['shop', 'shop-gate', 'shop-verdict'])('by hand, as %s, is a deletion and nothing else', (name) => {
    const [before, after] = [checkoutOf(shop('web:1')), tempFolder()];
    cpSync(before, after, { recursive: true });
    const [file, list] = [`kustomization.${name}.yaml`, join(after, 'dist/flux/kustomization.yaml')];
    rmSync(join(after, 'dist/flux', file));
    writeFileSync(list, readFileSync(list, 'utf8').replace(new RegExp(`.*${file}\n`), ''));

    const lines = said(planFolders(before, after));
    expect(lines).toContainEqual(expect.stringMatching(new RegExp(`^prunes: .* Kustomization flux-system/${name}$`)));
    expect(lines.filter((line) => !/^(prunes|leaves):/.test(line))).toEqual([]);
  });
});

describe('what Flagger has taken over', () => {
  const applied = (...objects: object[]) => ({
    'flux/app.yaml': [kustomization('app')],
    'app/all.yaml': [web(), ...objects],
  });
  const route = (type: string) => manifest(type, 'web', { spec: { hosts: ['web'] } });

  test.each([service(), route('networking.istio.io/v1/VirtualService')])('a $kind stays when it leaves Git', (one) => {
    const report = planOf(applied(canary(), one), applied(canary()));
    expect(report.clusters[0].changes).toMatchObject([{ action: 'leave' }]);
    expect(said(report)).toEqual([expect.stringMatching(/^leaves: .*Flagger manages it for Canary shop\/web/)]);
  });

  test('an edit of the Service is not applied', () => {
    const report = planOf(applied(canary(), service()), applied(canary(), service({ app: 'web', a: 'b' })));
    expect(said(report)).toEqual([expect.stringMatching(/^leaves: does not apply the change/)]);
  });

  test("a Service that leaves as the Canary arrives, and another provider's route, are deleted", () => {
    const other = route('gateway.networking.k8s.io/v1/HTTPRoute');
    expect(said(planOf(applied(service()), applied(canary())))).toContain('prunes: deletes Service shop/web');
    expect(said(planOf(applied(canary(), other), applied(canary())))).toEqual(['prunes: deletes HTTPRoute shop/web']);
  });
});
