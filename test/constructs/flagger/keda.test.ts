import { ApiObject } from 'cdk8s';
import { WorkerRollout } from 'cdk8s-rollouts';
import { expect, test } from 'vitest';
import { errorsOf, shop, synth } from '../../support/app';
import { appWith, CLUSTER, faultsOf, workload } from './fixtures';

const queue = { type: 'rabbitmq', metadata: { host: 'amqp://broker', queueName: 'jobs' } };
const cpu = { type: 'cpu', metricType: 'Utilization', metadata: { value: '70' } };
const named = (length: number) =>
  appWith((chart) => ({ target: workload(chart, 'a'.repeat(length)), autoscaler: { triggers: [queue] } }));

test.each([
  [{ triggers: [cpu] }, 'keda/invalid-replicas autoscaler.minReplicas'],
  [{ triggers: [{ ...cpu, type: 'memory' }], minReplicas: 0 }, 'keda/invalid-replicas autoscaler.minReplicas'],
  [
    { triggers: [queue, { ...cpu, metricType: undefined }] },
    'keda/invalid-metric-type autoscaler.triggers[1].metricType',
  ],
  [
    { triggers: [{ ...queue, metricType: 'Utilization' }] },
    'keda/invalid-metric-type autoscaler.triggers[0].metricType',
  ],
  [
    { triggers: [queue, cpu].map((one) => ({ ...one, name: 'a' })) },
    'keda/duplicate-trigger-name autoscaler.triggers[1].name',
  ],
  [{ triggers: [queue], minReplicas: 101 }, 'flagger/autoscaler-bounds autoscaler'],
])('what KEDA refuses is refused at synth, at its prop: %j', (autoscaler, fault) => {
  expect(faultsOf(appWith({ autoscaler }))).toEqual([fault]);
});

test("a target's name has to leave room for the name of the primary's HPA", () => {
  expect(errorsOf(named(47))).toMatchObject([
    { rule: 'keda/name-too-long', prop: 'target', fix: expect.stringContaining('46 characters') },
  ]);
  expect(synth(named(46)).warnings).toBe('');
});

test("the ScaledObject of a rollout's target is held to the same rules", () => {
  const { app, chart } = shop({ cluster: CLUSTER });
  new WorkerRollout(chart, 'rollout', { target: workload(chart), steps: [{ pods: 1 }], analysis: { threshold: 3 } });
  const spec = { scaleTargetRef: { name: 'api' }, triggers: [cpu] };
  new ApiObject(chart, 'scaler', { apiVersion: 'keda.sh/v1alpha1', kind: 'ScaledObject', spec });

  expect(faultsOf(app)).toEqual(['keda/invalid-replicas spec.minReplicaCount']);
});
