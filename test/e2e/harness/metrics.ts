import type { Metric } from 'cdk8s-rollouts';
import { afterAll, beforeAll, inject } from 'vitest';
import { type KubeObject, kube, type Prometheus, type Series, startPrometheus } from '../../cluster/harness';
import { CURRENT, type Library } from './library';

/**
 * Runs a real Prometheus for one file. It has a gauge for each Deployment and Revision, which is 1 where an image's name
 * holds `bad`, and otherwise 0. The metric that this gives reads it for `target` or `route`.
 */
export function useErrorGauge(): (
  subject: 'target' | 'route',
  options?: { noData?: 'wait'; query?: string },
  library?: Library,
) => Metric {
  let prometheus: Prometheus;
  const watches: (() => void)[] = [];
  beforeAll(async () => {
    const series = new Map<string, Series>();
    const note = ({ metadata: { name, namespace = '' }, spec }: KubeObject): void => {
      const value = Number(/"image":"[^"]*bad/.test(JSON.stringify(spec)));
      series.set(`${namespace}/${name}`, { name: 'errors', labels: { namespace, name }, value });
    };
    const types = ['apps/v1/Deployment', ...(inject('present').knative ? ['serving.knative.dev/v1/Revision'] : [])];
    watches.push(...types.map((type) => kube.watch(type, {}, note)));
    prometheus = await startPrometheus();
    prometheus.expose(() => [...series.values()]);
  });
  afterAll(async () => {
    for (const stop of watches) stop();
    await prometheus?.stop();
  });
  return (subject, options, library = CURRENT) =>
    library.Metric.promql({
      name: 'errors',
      // A scrape can fail while a synth keeps this process busy.
      query: `max(last_over_time(errors{namespace="{{ namespace }}",name="{{ ${subject} }}"}[5m]))`,
      max: 0,
      prometheus: { address: prometheus.url },
      ...options,
    });
}
