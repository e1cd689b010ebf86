// Staging and three regions. Every change passes staging, then Europe, and then America and Asia side by side.
// The regions pull from registries of their own, and share one database. docs/pipelines.md explains each part.
import { Chart, Duration } from 'cdk8s';
import * as kplus from 'cdk8s-plus-34';
import {
  addPreStopSleep,
  CommitStatuses,
  type FollowOptions,
  GitOpsApp,
  ImageAutomation,
  Metric,
  ReleaseJob,
  ReplicaRollout,
} from 'cdk8s-rollouts';

/** In the working hours of the region's own team, and never over the new year. */
function inWorkingHours(timeZone: string, follows: FollowOptions): FollowOptions {
  return {
    ...follows,
    timeZone,
    windows: [{ days: ['Mon', 'Tue', 'Wed', 'Thu'], from: '09:00', to: '16:00' }],
    freezes: [{ from: '2027-12-20', to: '2028-01-02', reason: 'Holidays' }],
  };
}

const afterEurope = { environments: ['prod-eu'], soak: Duration.hours(4) };
const stages: Record<string, FollowOptions | undefined> = {
  staging: undefined,
  'prod-eu': inWorkingHours('Europe/Berlin', {
    environments: ['staging'],
    soak: Duration.hours(1),
    registry: 'eu.registry.example.com',
  }),
  'prod-us': inWorkingHours('America/New_York', { ...afterEurope, registry: 'us.registry.example.com' }),
  'prod-ap': inWorkingHours('Asia/Singapore', { ...afterEurope, registry: 'ap.registry.example.com', approval: true }),
};

// With no tag. Flux keeps staging's tag current, and each region takes it from there.
const image = 'ghcr.io/acme/api';

for (const [environment, follows] of Object.entries(stages)) {
  const app = new GitOpsApp({ environment, follows, cluster: { prometheus: 'http://prometheus.monitoring:9090' } });
  const chart = new Chart(app, 'orders', { namespace: 'orders', disableResourceNameHashes: true });
  const database = kplus.Secret.fromSecretName(chart, 'database', 'database');

  // The regions share one database, so only the first of them migrates it. The migration is in the chart of the code
  // that needs it: that chart passes in Europe only after it has run, and the other regions wait for that.
  if (environment === 'staging' || environment === 'prod-eu') {
    const env = { DATABASE_URL: { secret: database, key: 'url' } };
    new ReleaseJob(chart, 'migrate', { container: { image, command: ['migrate', 'up'], env } });
  }

  const api = new kplus.Deployment(chart, 'api', {
    metadata: { name: 'api' },
    replicas: follows ? 9 : 3,
    containers: [{ image, portNumber: 8080, envVariables: { DATABASE_URL: database.envValue('url') } }],
  });
  addPreStopSleep(api);
  new ReplicaRollout(chart, 'rollout', {
    target: api,
    port: 80,
    targetPort: 8080,
    steps: [25, 50],
    analysis: { threshold: 3, metrics: [Metric.successRate({ min: 99 })], watch: Duration.minutes(30) },
  });

  if (!follows) new ImageAutomation(app, 'api', { repository: image, initialTag: '2.1.0', policy: { semver: '2.x' } });

  // CI reads each cluster's results from GitHub, and needs no access to any cluster.
  new CommitStatuses(app, 'statuses', {
    type: 'github',
    address: 'https://github.com/acme/deploy',
    secret: 'github-statuses',
    root: { name: 'apps' },
  });
  app.synth();
}
