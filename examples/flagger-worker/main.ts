// A queue worker under Flagger, with no mesh. The canary reads a queue of its own, which is fed only during a release.
import { Chart, Duration } from 'cdk8s';
import * as kplus from 'cdk8s-plus-34';
import { Canary, GitOpsApp, Metric, Webhook } from 'cdk8s-rollouts';

const prometheus = 'http://prometheus.monitoring:9090';
const app = new GitOpsApp({ cluster: { prometheus } });
const chart = new Chart(app, 'mail', { namespace: 'mail' });

// Both versions have one pod template. Only the label `app` differs: `mailer` on the canary, `mailer-primary` in
// production. So the pods take the name of their queue from it.
const mailer = new kplus.Deployment(chart, 'mailer', {
  metadata: { name: 'mailer' },
  containers: [
    {
      image: 'ghcr.io/acme/mailer:3.2.0',
      portNumber: 9090,
      envVariables: { QUEUE: kplus.EnvValue.fromFieldRef(kplus.EnvFieldPaths.POD_LABEL, { key: 'app' }) },
    },
  ],
});

const backlog = (queue: string): string => `sum(rabbitmq_queue_messages_ready{queue="${queue}"})`;
const jobs = (filter = ''): string =>
  `sum(rate(mail_jobs_total{namespace="{{ namespace }}",app="{{ target }}"${filter}}[{{ interval }}]))`;

// Your own service, which puts jobs on the queues. Flagger may call `start` more than once, and calls `stop` whether
// the release passed or not. `stop` should move what is left back to the primary's queue.
const dispatcher = 'http://dispatcher.mail/canary';

new Canary(chart, 'canary', {
  target: mailer,
  provider: 'kubernetes',
  port: 9090,
  iterations: 10,
  autoscaler: {
    // The canary's queue is empty until its pod is ready, so KEDA must not scale that pod away.
    minReplicas: 1,
    maxReplicas: 2,
    triggers: [
      {
        type: 'prometheus',
        name: 'backlog',
        metadata: { serverAddress: prometheus, query: backlog('mailer'), threshold: '100' },
      },
    ],
  },
  primaryScalerReplicas: { minReplicas: 2, maxReplicas: 20 },
  primaryScalerQueries: { backlog: backlog('mailer-primary') },
  analysis: {
    interval: Duration.minutes(1),
    threshold: 3,
    metrics: [
      // A canary that has done no job has no figure, which fails the round.
      Metric.promql({
        name: 'failed-jobs',
        query: `100 * (${jobs(',result="failed"')} or vector(0)) / ${jobs()}`,
        max: 1,
      }),
    ],
    webhooks: [
      Webhook.http({
        name: 'start-feeding',
        type: 'pre-rollout',
        url: `${dispatcher}/start`,
        metadata: { percent: '5' },
      }),
      Webhook.http({ name: 'stop-feeding', type: 'post-rollout', url: `${dispatcher}/stop`, retries: 3 }),
    ],
  },
});

app.synth();
