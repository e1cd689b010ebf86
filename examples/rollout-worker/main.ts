// Two queue workers that pass or roll back together: one shares its topic with its canary, one gives it a queue.
import { Chart, Duration } from 'cdk8s';
import * as kplus from 'cdk8s-plus-34';
import { GitOpsApp, Metric, Task, WorkerRollout } from 'cdk8s-rollouts';

const app = new GitOpsApp({ cluster: { prometheus: 'http://prometheus.monitoring:9090' } });
const chart = new Chart(app, 'mail', { namespace: 'mail', disableResourceNameHashes: true });
const image = 'ghcr.io/acme/mailer:3.2.0';

const worker = (name: string, replicas: number): kplus.Deployment =>
  new kplus.Deployment(chart, name, {
    metadata: { name },
    replicas,
    containers: [{ image, args: [name], envVariables: { QUEUE: kplus.EnvValue.fromValue(name) } }],
  });

const jobs = (filter = ''): string =>
  `sum(rate(mail_jobs_total{namespace="{{ namespace }}",pod=~"{{ pods }}"${filter}}[{{ interval }}]))`;
const analysis = {
  threshold: 2,
  hold: Duration.minutes(5),
  metrics: [
    Metric.promql({
      name: 'failed jobs',
      query: `100 * (${jobs(',result="failed"')} or vector(0)) / ${jobs()}`,
      max: 1,
      // On a quiet night the step waits for work.
      noData: 'wait',
    }),
  ],
};

// The topic has six partitions, so a seventh pod would idle. Each canary pod takes a stable pod's place.
new WorkerRollout(chart, 'bounces-rollout', {
  target: worker('bounces', 6),
  steps: { add: 1, upTo: 3 },
  maxPods: 6,
  replaceStable: true,
  analysis,
});

// The canary reads a queue of its own, which gets a twentieth of the mail for as long as the analysis runs.
new WorkerRollout(chart, 'sender-rollout', {
  target: worker('sender', 4),
  steps: [{ pods: 1 }, { pods: 2 }],
  canaryEnv: { QUEUE: 'sender-canary' },
  feed: {
    start: Task.job({ image, args: ['route', 'sender-canary', '--percent=5'] }),
    stop: Task.job({ image, args: ['route', 'sender-canary', '--percent=0', '--drain-to=sender'] }),
  },
  analysis,
});

app.synth();
