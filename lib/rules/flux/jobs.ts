import type { Fault } from '../../base/fault';
import { at, listAt, textAt, toText } from '../../base/json';
import { append } from '../../base/maps';
import { parseImage } from '../../kube/image';
import { describe, type KubeObject } from '../../kube/object';
import type { ObjectIndex } from '../../kube/object-index';
import { containersOf } from '../../kube/pod-template';
import { ROLE } from '../../protocol/conventions';
import { awaits } from '../../systems/flux/kustomization';
import { SSA } from '../../systems/flux/names';
import { hasPolicy, isForcedBy } from '../../systems/flux/policy';
import { KNATIVE_SERVICE } from '../../systems/knative/names';
import type { Rule, RuleContext } from '../core/rule';
import { dependentOf } from './owned';

const POD = ['spec', 'template', 'spec'];

/** A warning on a Job of a Kustomization that another depends on. Our templates are started by the gate. */
function gatingJobRule(
  id: string,
  summary: string,
  check: (job: KubeObject, owner: KubeObject, dependent: string) => Iterable<Fault>,
): Rule {
  return {
    id,
    severity: 'warning',
    summary,
    types: ['batch/Job'],
    check(job, { index, appliedBy }) {
      const owner = appliedBy(job);
      const dependent = dependentOf(owner, index);
      const isTemplate = textAt(job, 'metadata', 'labels', ROLE) === 'template';
      return owner && dependent && !isTemplate ? check(job, owner, `'${dependent.metadata.name}'`) : [];
    },
  };
}

const notAwaited = gatingJobRule(
  'flux/job-not-awaited',
  'A Kustomization depends on one that does not wait for its Job.',
  function* (job, owner, dependent) {
    if (awaits(owner, job)) return;
    yield {
      field: [],
      message: `'${owner.metadata.name}' is ready once this Job is created, so ${dependent} is applied while it runs or has failed.`,
      fix: `Set 'wait: true' on '${owner.metadata.name}', or name the Job in its 'healthChecks'.`,
    };
  },
);

const passesUnfinished = gatingJobRule(
  'flux/job-passes-unfinished',
  'Flux treats a suspended Job as healthy, and does not wait for one that it has skipped.',
  function* (job, owner, dependent) {
    if (at(job, 'spec', 'suspend') === true && awaits(owner, job)) {
      const message = `Flux treats a suspended Job as healthy, so ${dependent} is applied before the Job has run.`;
      yield { field: ['spec', 'suspend'], message, fix: "Remove 'suspend'." };
    }
    if (hasPolicy(job, 'ssa', 'ifnotpresent') && at(owner, 'spec', 'wait') === true) {
      yield {
        field: ['metadata', 'annotations', SSA],
        message: `From the second reconcile on Flux does not wait for this Job, so ${dependent} is applied even if the Job failed.`,
        fix: "Remove 'IfNotPresent', or name the Job in 'healthChecks' instead of 'wait'.",
      };
    }
  },
);

const notPruned = gatingJobRule(
  'flux/job-not-pruned',
  'Flux does not prune the old Jobs, so after a revert it finds a completed Job and runs nothing.',
  function* (job, owner, dependent) {
    // A Job that keeps its name is replaced, and leaves nothing behind.
    const isReplaced = isForcedBy(job, owner);
    if (at(owner, 'spec', 'prune') !== false || !awaits(owner, job) || isReplaced) return;
    yield {
      field: [],
      message: `'${owner.metadata.name}' does not prune. A revert finds the earlier Job complete, and ${dependent} is applied although no Job ran.`,
      fix: `Set 'prune: true' on '${owner.metadata.name}'.`,
    };
  },
);

function repositoriesOf(workload: KubeObject): string[] {
  return [...containersOf(at(workload, ...POD))].map(
    ([container]) => `${workload.metadata.namespace} ${parseImage(textAt(container, 'image') ?? '')?.repository}`,
  );
}

/** By namespace, and by namespace and image. */
function workloads(index: ObjectIndex): Map<string, KubeObject[]> {
  const found = new Map<string, KubeObject[]>();
  for (const type of ['apps/Deployment', KNATIVE_SERVICE]) {
    for (const one of index.ofType(type)) {
      for (const key of [`${one.metadata.namespace}`, ...repositoriesOf(one)]) append(found, key, one);
    }
  }
  return found;
}

function workloadBeside(job: KubeObject, { index, appliedBy }: RuleContext): KubeObject | undefined {
  const owner = appliedBy(job);
  return [...repositoriesOf(job), `${job.metadata.namespace}`]
    .flatMap((key) => index.derive(workloads).get(key)?.slice(0, 100) ?? [])
    .find((one) => owner && appliedBy(one) === owner);
}

const migrationUnordered: Rule = {
  id: 'flux/migration-beside-workload',
  severity: 'warning',
  summary: 'A migration Job is applied with its workload, and Flux starts both at once.',
  types: ['batch/Job'],
  *check(job, context) {
    if (textAt(job, 'metadata', 'labels', ROLE) || at(job, 'spec', 'suspend') === true) return;
    const words = listAt(job, ...POD, 'containers').flatMap((one) => [at(one, 'command'), at(one, 'args')]);
    if (!/migrat|flyway|liquibase|alembic/i.test(`${job.metadata.name} ${words.map(toText)}`)) return;
    const workload = workloadBeside(job, context);
    // An init container is the usual way to wait for a Job.
    if (!workload || listAt(workload, ...POD, 'initContainers').length > 0) return;
    yield {
      field: [],
      message: `Flux applies ${describe(workload)} first and this Job right after, whatever the files are called. New code starts before the migration ends.`,
      fix: "Use a ReleaseJob, or move the Job to a Kustomization with 'wait: true' that the workload's depends on.",
    };
  },
};

export const jobRules: readonly Rule[] = [notAwaited, passesUnfinished, notPruned, migrationUnordered];
