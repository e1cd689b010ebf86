import { readdirSync, readFileSync } from 'node:fs';
import { Chart, Duration } from 'cdk8s';
import { Canary, GitOpsApp, Metric, Webhook } from 'cdk8s-rollouts';
import { describe, expect, test } from 'vitest';
import { parseDuration } from '../../lib/base/duration';
import { synth } from '../support/app';
import { findingsIn } from '../support/rules';
import { hasShared, readShared, sharedPath } from '../support/shared';

const PATCHES = {
  'aws-samples-flux-eks-gitops-config/apps/production/podinfo-values.yaml':
    'aws-samples-flux-eks-gitops-config/apps/base/podinfo/canary.yaml',
};

function yamlFiles(...folder: string[]): string[] {
  const files = readdirSync(sharedPath(...folder), { recursive: true, encoding: 'utf8' });
  return files.filter((file) => /\.ya?ml$/.test(file)).sort();
}

const isCanary = ({ apiVersion, kind }) => apiVersion === 'flagger.app/v1beta1' && kind === 'Canary';

/** Each Canary of the corpus. One that is a kustomize patch is laid over its base. */
function canaries() {
  const files = yamlFiles('corpus').filter((file) =>
    /^kind: Canary/m.test(readFileSync(sharedPath('corpus', file), 'utf8')),
  );
  return files.flatMap((file) =>
    readShared('corpus', file)
      .filter(isCanary)
      .map((canary) => {
        const base = PATCHES[file] && readShared('corpus', PATCHES[file]).find(isCanary);
        return { file, canary: { ...canary, spec: { ...base?.spec, ...canary.spec } } };
      }),
  );
}

/** Each way in which our output differs from an original, as a change to its spec. */
const DIFFERENCES: Record<string, (spec, file: string) => void> = {
  "the provider is written out, so that it does not depend on a flag of Flagger's": (spec, file) => {
    spec.provider ??= file.includes('kuma') ? 'kuma' : 'istio';
  },
  'revertOnDeletion is on, so that removing the Canary leaves pods': (spec) => {
    spec.revertOnDeletion ??= true;
  },
  'an HPA is named by the version that Flagger reads': ({ autoscalerRef }) => {
    if (autoscalerRef) autoscalerRef.apiVersion = 'autoscaling/v2';
  },
  'the deprecated threshold of a metric is a range': ({ analysis }) => {
    for (const metric of analysis.metrics?.filter(({ threshold }) => threshold !== undefined) ?? []) {
      metric.thresholdRange = { [metric.name === 'request-success-rate' ? 'min' : 'max']: metric.threshold };
      delete metric.threshold;
    }
  },
  'App Mesh has no rewrite, which Flagger would ignore': (spec) => {
    if (spec.provider.startsWith('appmesh')) delete spec.service.rewrite;
  },
};

const durationOf = (text?: string) => text && Duration.millis(parseDuration(text));

function metricOf({ name, interval, thresholdRange, templateRef }) {
  const options = { interval: durationOf(interval), ...thresholdRange };
  if (templateRef) return Metric.fromTemplate({ ...options, name, template: templateRef });
  return name === 'request-duration'
    ? Metric.latency({ ...options, max: Duration.millis(options.max) })
    : Metric.successRate(options);
}

function propsOf({ name, annotations }, spec) {
  const { port, timeout, retries, ...service } = spec.service;
  const { stepWeights, stepWeight, maxWeight, iterations, match, ...analysis } = spec.analysis;
  return {
    name,
    annotations,
    provider: spec.provider,
    target: { kind: spec.targetRef.kind, name: spec.targetRef.name },
    autoscaler: spec.autoscalerRef?.name,
    ingress: spec.ingressRef?.name,
    progressDeadline: spec.progressDeadlineSeconds && Duration.seconds(spec.progressDeadlineSeconds),
    skipAnalysis: spec.skipAnalysis,
    port,
    service: {
      ...service,
      timeout: durationOf(timeout),
      retries: retries && { ...retries, perTryTimeout: durationOf(retries.perTryTimeout) },
    },
    steps: stepWeights ?? (stepWeight && { stepWeight, maxWeight }),
    iterations,
    match,
    analysis: {
      ...analysis,
      interval: durationOf(analysis.interval),
      metrics: analysis.metrics?.map(metricOf),
      webhooks: analysis.webhooks?.map((hook) => Webhook.http({ ...hook, timeout: durationOf(hook.timeout) })),
      alerts: analysis.alerts?.map(({ providerRef, ...alert }) => ({ ...alert, provider: providerRef })),
    },
  };
}

describe.skipIf(!hasShared)('real Canaries', () => {
  test('each can be written with props alone, and differs only in the named ways', () => {
    const needed = new Set<string>();
    for (const { file, canary } of canaries()) {
      const { metadata, spec } = canary;
      for (const [difference, change] of Object.entries(DIFFERENCES)) {
        const before = JSON.stringify(spec);
        change(spec, file);
        if (JSON.stringify(spec) !== before) needed.add(difference);
      }

      const app = new GitOpsApp();
      const namespace = metadata.namespace ?? 'apps';
      new Canary(new Chart(app, 'app', { namespace }), 'canary', propsOf(metadata, spec));
      expect(synth(app).one('Canary'), file).toEqual({ ...canary, metadata: { ...metadata, namespace } });
    }
    expect(needed).toEqual(new Set(Object.keys(DIFFERENCES)));
    expect(canaries().length).toBeGreaterThanOrEqual(16);
  });

  test.each([
    ['canary-target-has-replicas', 'error flagger/replicas-in-git'],
    ['two-targets-share-a-label', 'error flagger/shared-pod-label'],
    ['metric-without-a-query', 'error flagger/metric-without-query'],
    ['config-under-two-canaries', 'warning flagger/shared-config'],
    ['hook-that-cannot-fail', 'warning flagger/hook-cannot-fail'],
  ])('the case %s gets its finding, and no other of Flagger', (name, verdict) => {
    const objects = yamlFiles('cases', name, 'now').flatMap((file) => readShared('cases', name, 'now', file));
    const findings = findingsIn(objects).filter(({ rule }) => rule.startsWith('flagger/'));
    expect([...new Set(findings.map(({ severity, rule }) => `${severity} ${rule}`))]).toEqual([verdict]);
  });
});
