import fc from 'fast-check';
import { expect, test } from 'vitest';
import { tasksOf } from '../../../lib/protocol/plan';
import { readPlan } from '../../../lib/protocol/read-plan';
import { rolloutTimeline } from '../../../lib/protocol/timeline';
import { releasedExamples, releasedPlan } from '../../support/released';

const read = (text: string) => Object(readPlan(text)).plan;

test.each([
  ['rollout-knative', 'knative-service', 'knative-traffic'],
  ['rollout-replica', 'deployment', 'pod-share'],
  ['rollout-worker', 'deployment', 'none'],
])("0.1.0's plan of %s is read as a workload, a router and metric sources", (example, workload, router) => {
  const [old] = JSON.parse(releasedPlan(example)).rollouts;

  const [rollout] = read(releasedPlan(example)).rollouts;

  expect([rollout.workload.type, rollout.router.type]).toEqual([workload, router]);
  expect(rollout.workload.canary ?? rollout.workload.candidate).toEqual(old.canary ?? old.candidate);
  expect(rollout.router.maxPods ?? rollout.router.maxCanaryPods).toBe(old.cap);
  expect(rollout.metrics[0].source).toEqual({ type: 'prometheus', ...old.metrics[0].prometheus });
});

test.each(releasedExamples)('the migrated plan of %s reads the same when it is written again', (example) => {
  const plan = read(releasedPlan(example));

  expect(read(JSON.stringify(plan))).toEqual(plan);
});

test('a plan that has lost any one field is refused, or can still be walked', () => {
  let refused = 0;
  const property = fc.property(fc.constantFrom(...releasedExamples), fc.nat(), (example, place) => {
    let fields = 0;
    const text = releasedPlan(example);
    JSON.parse(text, (_, value) => (fields++ >= 0 ? value : undefined));
    let seen = 0;
    const damaged = JSON.parse(text, (key, value) => (seen++ === place % fields && key !== '' ? undefined : value));

    const reading = readPlan(JSON.stringify(damaged));

    if (!reading.ok) return void refused++;
    expect(tasksOf(reading.plan)).not.toContain(undefined);
    for (const rollout of reading.plan.rollouts) rolloutTimeline(rollout, { min: 1, max: 2 });
  });
  fc.assert(property, { seed: 13, numRuns: 300 });
  expect(refused).toBeGreaterThan(30);
});
