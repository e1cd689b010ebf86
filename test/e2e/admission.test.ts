import fc from 'fast-check';
import { expect } from 'vitest';
import { ApiError } from '../cluster/harness';
import { findingsIn } from '../support/rules';
import { freshNamespace, kube, ref, removeNamespace, scenario } from './harness';
import { anyService } from './knative-services';

/** Knative admits what these rules refuse, and then never serves it, or refuses the second apply. */
const STRICTER_ON_PURPOSE = [
  'knative/named-revision-lacks-defaults',
  'knative/repeated-target',
  'knative/revision-not-owned',
  'knative/tag-host-too-long',
  'knative/name-clash',
];
const isStricterOnPurpose = ({ rule, field }) =>
  STRICTER_ON_PURPOSE.includes(rule) ||
  // A template's labels are first checked when its Revision is made.
  (rule === 'kubernetes/invalid-metadata' && field.includes('template') && field.includes('labels'));

/** A cluster can make the HPA its default autoscaler, so a metric that only the HPA takes is a warning. */
const dependsOnDefaultClass = ({ rule, field }) =>
  rule === 'knative/invalid-autoscaling' && field.at(-1) === 'autoscaling.knative.dev/metric';

const COUNT = 1000;

scenario(
  `on ${COUNT} seeded Services, the rules refuse what Knative refuses and nothing else`,
  ['knative'],
  async (context) => {
    const namespace = await freshNamespace('e2e');
    context.onTestFinished(() => removeNamespace(namespace));
    await kube.create(ref('v1/ServiceAccount', 'web', namespace));
    // What a user states of a cluster with Knative's stock settings.
    const cluster = { knative: { version: '1.23', features: {}, limits: {} } };
    const tally = { admitted: 0, refused: 0, stricter: 0, warned: 0 };
    const disagreements = new Set<string>();

    for (const { service, changes } of fc.sample(anyService(namespace), { seed: 1, numRuns: COUNT })) {
      // As Flux does first. Knative then tries the pod too.
      const refusal = await kube.apply(service, { dryRun: true }).then(
        () => undefined,
        (error) => {
          const isVerdict = error instanceof ApiError && !error.message.includes('failed calling webhook');
          if (!isVerdict) throw error;
          return error.message.replace(/^PATCH \S+ /, '');
        },
      );
      const findings = findingsIn([service], cluster);
      const errors = findings.filter(({ severity }) => severity === 'error');
      const unexplained = errors.filter((finding) => !isStricterOnPurpose(finding));

      if (refusal && unexplained.length === 0 && findings.some(dependsOnDefaultClass)) tally.warned++;
      else if (refusal && unexplained.length === 0) disagreements.add(`Only Knative refuses ${changes}: ${refusal}`);
      else if (!refusal && unexplained.length > 0) disagreements.add(`Only ${unexplained[0].rule} refuses ${changes}`);
      else tally[refusal ? 'refused' : errors.length > 0 ? 'stricter' : 'admitted']++;
    }

    await context.annotate(JSON.stringify(tally));
    expect([...disagreements]).toEqual([]);
    expect(Math.min(tally.admitted, tally.refused)).toBeGreaterThan(COUNT / 5);
  },
);
