import { ApiObject, Chart } from 'cdk8s';
import { ReleaseJob, Task, Upgrade } from 'cdk8s-rollouts';
import { expect, test } from 'vitest';
import { configMap } from '../../constructs/gate/fixtures';
import { errorsOf, shop } from '../../support/app';

const image = 'ghcr.io/acme/db:1';
const RULE = 'gate/first-install-deadlock';

function database(chart) {
  new ApiObject(chart, 'service', {
    ...{ apiVersion: 'v1', kind: 'Service', metadata: { name: 'db' } },
    spec: { ports: [{ port: 5432 }] },
  });
  new ApiObject(chart, 'claim', {
    ...{ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'data' } },
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
  });
  configMap(chart, 'settings', { host: 'db', name: 'db' });
}

/** The rules that fire on a ReleaseJob, with the database in its own chart or in one before or after it. */
function rulesFor({ container = {}, ...options }, place = 'own', declare = database) {
  const { app, chart } = shop();
  const other = place === 'own' ? chart : new Chart(app, 'other', { namespace: 'shop' });
  if (place === 'before') chart.addDependency(other);
  if (place === 'after') other.addDependency(chart);
  declare(other);
  new ReleaseJob(chart, 'migrate', { container: { image, ...container }, ...options });
  return errorsOf(app).map(({ rule }) => rule);
}

const NEEDS = [
  { container: { env: { URL: 'postgres://app:secret@db:5432/shop' } } },
  { container: { env: { PGHOST: 'db' } } },
  { container: { env: { TARGET: 'db.shop.svc.cluster.local' } } },
  { container: { env: { PGHOST: { configMap: 'settings', key: 'host' } } } },
  { container: { command: ['psql', '-h', 'db'] } },
  { container: { args: ['--to=db.shop:5432'] } },
  { volumes: [{ name: 'data', persistentVolumeClaim: 'data' }] },
];

test.for(NEEDS)('a Job is refused when the gate holds back what it needs, and only then: %j', (needs) => {
  expect(rulesFor(needs)).toEqual([RULE]);
  expect(rulesFor(needs, 'after')).toEqual([RULE]);
  expect(rulesFor(needs, 'before')).toEqual([]);
  expect(rulesFor({ ...needs, when: 'after' })).toEqual([]);
});

test.for([
  { env: { PGDATABASE: 'db' } },
  { env: { URL: 'postgres://pg.example.com:5432/db' } },
  { env: { PGHOST: 'db.example.com' } },
  { env: { PGHOST: 'db.other-namespace.svc' } },
  { env: { PGDATABASE: { configMap: 'settings', key: 'name' } } },
  { envFrom: [{ configMap: 'settings' }] },
  { command: ['rake', 'db:migrate'] },
])('a word that is only spelt like the Service passes: %j', (container) => {
  expect(rulesFor({ container })).toEqual([]);
});

test('a Secret is held back only by a chart that waits for this one, and only if the pod cannot do without it', () => {
  const secret = (chart) => configMap(chart, 'login', {}, 'Secret');
  const uses = (optional) => ({ container: { envFrom: [{ secret: 'login', optional }] } });

  expect(rulesFor(uses(false), 'after', secret)).toEqual([RULE]);
  expect(rulesFor(uses(true), 'after', secret)).toEqual([]);
  expect(rulesFor(uses(false), 'own', secret)).toEqual([]);
});

test.for([
  [{ onInstall: 'run' }, [RULE]],
  [{ onInstall: 'skip' }, []],
  [{ onInstall: 'run', to: '1' }, []],
  [{ onInstall: 'run', baseline: '1' }, []],
])("an upgrade's task is refused only if a new cluster would run it: %j", ([props, rules]) => {
  const { app, chart } = shop();
  database(chart);
  const upgrade = Task.job({ image, env: { PGHOST: 'db' } });
  const versions = [{ version: '1' }, { version: '2', upgrade, down: { upgrade } }];
  new Upgrade(chart, 'schema', { to: '2', versions, ...props });

  expect(errorsOf(app).map(({ rule }) => rule)).toEqual(rules);
});
