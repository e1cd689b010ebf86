import type { Sample } from '../../base/sample';
import { judgeMetric, type Reading } from '../../protocol/judge-metric';
import type { MetricPlan } from '../../protocol/rollout-plan';
import type { Session } from '../core/session';
import { sampleFrom } from '../metrics';
import type { Subject, Subjects } from '../workloads/workload';

/** Reads one metric for the canary, and for the stable version where its bounds are relative. */
export async function measure(session: Session, metric: MetricPlan, subjects: Subjects): Promise<Reading> {
  // Names from the cluster are DNS names, which need no escaping in a query.
  const sample = (subject: Subject): Promise<Sample> => {
    const query = metric.query.replace(/\{\{ (target|pods|revision) \}\}/g, (_, key: keyof Subject) => subject[key]);
    return session.during(sampleFrom(session.world, metric.source, query));
  };
  const canary = await sample(subjects.canary);
  return judgeMetric(metric, canary, metric.ofStable && (await sample(subjects.stable)));
}
