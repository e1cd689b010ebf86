import { Chart } from 'cdk8s';
import { ReleaseJob } from 'cdk8s-rollouts';
import { expect, test } from 'vitest';
import { renderGraph } from '../../../../lib/commands/plan/mermaid';
import { checkoutOf, type Define, declare, kustomization, manifest, planFolders, planOf, web } from './commits';

const outline = ({ clusters }: ReturnType<typeof planOf>) =>
  clusters
    .flatMap(({ stages }) => stages)
    .map(({ kustomization, waitsFor, consequences }) =>
      `${kustomization} [${waitsFor}] ${consequences.map(({ kind }) => kind)}`.replaceAll('flux-system/', ''),
    );

/** The charts shop, mail and news, each after the one before, and each with a Job and a Deployment. */
const chain =
  (job: string, pods: string, when: 'before' | 'after' = 'before', names = ['mail', 'news']): Define =>
  (first, app) => {
    const charts = [first, ...names.map((name) => new Chart(app, name, { namespace: name }))];
    for (const [position, chart] of charts.entries()) {
      new ReleaseJob(chart, 'job', { container: { image: job }, when });
      declare(chart, web({ image: pods }));
      if (position > 0) chart.addDependency(charts[position - 1]);
    }
  };

test('a chain of charts is a chain of stages, with one edge for each link', () => {
  const report = planOf(chain('db:1', 'web:1'), chain('db:2', 'web:2'));

  expect(outline(report)).toEqual([
    'shop-gate [] job',
    'shop [shop-gate] restarts',
    'mail-gate [shop] job',
    'mail [mail-gate] restarts',
    'news-gate [mail] job',
    'news [news-gate] restarts',
  ]);
  expect(renderGraph(report.clusters[0].stages).match(/s\d --> s\d/g)).toEqual(
    [0, 1, 2, 3, 4].map((stage) => `s${stage} --> s${stage + 1}`),
  );
  expect(report.findings).toEqual([]);
});

test('the runners and stamps that follow from a changed release are only counted', () => {
  const report = planOf(chain('db:1', 'web:1'), chain('db:1', 'web:2'));

  expect(outline(report)).toEqual(['shop [] restarts', 'mail [shop] restarts', 'news [mail] restarts']);
  expect(report.clusters[0].changes.map(({ object }) => object.kind)).toEqual(Array(3).fill('Deployment'));
  expect(report.clusters[0].derived).toBeGreaterThan(0);
});

test("an 'after' Job follows its release, and comes before the next chart", () => {
  const report = planOf(chain('db:1', 'web:1', 'after', ['mail']), chain('db:2', 'web:2', 'after', ['mail']));

  expect(outline(report)).toEqual(['shop [] restarts,job', 'mail [shop] restarts,job']);
});

test('what depends on a verdict comes after that release', () => {
  const commit = (version: number) => {
    const own = {
      'own.yaml': [kustomization('own', { dependsOn: [{ name: 'shop-verdict' }] })],
      'own/a.yaml': [manifest('v1/ConfigMap', 'own', { data: { version: `${version}` } })],
    };
    return checkoutOf(own, {}, checkoutOf(chain(`db:${version}`, `web:${version}`, 'before', [])));
  };

  expect(outline(planFolders(commit(1), commit(2)))).toEqual([
    'shop-gate [] job',
    'shop [shop-gate] restarts',
    'own [shop] updates',
  ]);
});
