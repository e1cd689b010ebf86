// A schema that each cluster walks to version 4 from wherever it is, before the API that needs it is applied.
import { Chart, Duration } from 'cdk8s';
import * as kplus from 'cdk8s-plus-34';
import { GitOpsApp, ReleaseJob, Task, Upgrade } from 'cdk8s-rollouts';

const app = new GitOpsApp();
const orders = new Chart(app, 'orders', { namespace: 'orders' });

// The database runs elsewhere. In this chart the gate would hold it back, and no task could reach it on a new cluster.
const database = kplus.Secret.fromSecretName(orders, 'database', 'database');
const image = 'ghcr.io/acme/orders:4.0.0';

const api = new kplus.Deployment(orders, 'api', {
  metadata: { name: 'api' },
  replicas: 3,
  containers: [{ image, portNumber: 8080, envVariables: { DATABASE_URL: database.envValue('url') } }],
});
api.exposeViaService({ name: 'api' });

function sql(statement: string): Task {
  return Task.job({
    image: 'postgres:17-alpine',
    command: ['psql', '$(DATABASE_URL)', '--set=ON_ERROR_STOP=1', '--single-transaction', '--command', statement],
    env: { DATABASE_URL: { secret: database, key: 'url' } },
    timeout: Duration.minutes(30),
  });
}

// The release brings `replicas: 3` back, together with the new image.
const stopApi = [
  Task.patch(api, { spec: { replicas: 0 } }),
  Task.waitFor(api, { field: 'status.replicas', equals: 0 }),
];

new Upgrade(orders, 'schema', {
  to: '4',
  onInstall: 'run',
  versions: [
    { version: '1', upgrade: sql('CREATE TABLE orders (id bigint PRIMARY KEY, total numeric)') },
    {
      version: '2',
      upgrade: sql('ALTER TABLE orders ADD COLUMN currency text'),
      post: sql("UPDATE orders SET currency = 'EUR' WHERE currency IS NULL"),
      down: { upgrade: sql('ALTER TABLE orders DROP COLUMN currency') },
    },
    {
      version: '3',
      upgrade: sql('CREATE INDEX orders_currency ON orders (currency)'),
      down: { upgrade: sql('DROP INDEX orders_currency') },
    },
    {
      version: '4',
      pre: stopApi,
      upgrade: sql('ALTER TABLE orders RENAME COLUMN total TO amount'),
      post: sql('ANALYZE orders'),
      down: { pre: stopApi, upgrade: sql('ALTER TABLE orders RENAME COLUMN amount TO total') },
    },
  ],
});

new ReleaseJob(orders, 'smoke', {
  when: 'after',
  container: { image, command: ['smoke-test', 'http://api:8080'] },
  triggers: [api],
});

app.synth();
