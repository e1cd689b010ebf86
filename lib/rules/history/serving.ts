import { at, mapAt, numberAt } from '../../base/json';
import { stringifyJson } from '../../base/json-text';
import { PREFIX } from '../../base/names';
import { canaryObstacle, isDeleted, keepsPods, rolloutOf, runnersOf } from '../../diff/commits';
import { describe, type KubeObject, typeOf } from '../../kube/object';
import { STATEFUL_SET } from '../../kube/ordinals';
import { scalingOf } from '../../kube/scaling';
import { selects } from '../../kube/selectors';
import { workloadKind } from '../../protocol/workloads';
import { podLabelsOf } from '../../synth/gate/canary-objects';
import { apexOf, canariesOf, hasPrimary, TYPES_WITH_PRIMARY } from '../../systems/flagger/canary';
import { primaryOf } from '../../systems/flagger/names';
import { PRUNE } from '../../systems/flux/names';
import { isPutBack } from '../../systems/flux/policy';
import type { Snapshot } from '../../systems/flux/snapshot';
import { KNATIVE_SERVICE } from '../../systems/knative/names';
import type { Rule } from '../core/rule';
import { twoCommits, updateRule } from './history-rule';

// Changes that cost a live workload its pods or its traffic, such as adding or removing a rollout or a Canary.

const SCALED = ['apps/Deployment', 'apps/StatefulSet'];
const SERVICE = 'core/Service';

const replicasDropped = updateRule(
  {
    id: 'history/replicas-dropped',
    severity: 'error',
    summary: "'replicas' is removed from Git, which scales the live workload down to one pod.",
    types: SCALED,
  },
  function* (workload, before, context) {
    const replicas = numberAt(before, 'spec', 'replicas') ?? 0;
    if (replicas <= 1 || (at(workload, 'spec', 'replicas') ?? undefined) !== undefined) return;
    // The runner becomes a second owner of the field, and Flagger's idle target serves nothing.
    const rollout = rolloutOf(workload, context);
    if (
      (rollout && workloadKind(rollout.workload).keepsReplicas(rollout.workload)) ||
      canariesOf(context.base.index, before).length > 0
    )
      return;
    if (!isPutBack(workload, '/spec/replicas', context.appliedBy(workload))) return;

    const { autoscaler } = scalingOf(before, context.base.index);
    const [canary] = canariesOf(context.index, workload);
    const { kind, metadata } = workload;
    const manifest = {
      apiVersion: 'apps/v1',
      kind,
      metadata: { name: metadata.name, namespace: metadata.namespace },
      spec: { replicas },
    };
    yield {
      field: ['spec'],
      severity: autoscaler ? 'warning' : 'error',
      message:
        `Without 'replicas' it falls from ${replicas} pods to 1${autoscaler ? `, unless ${describe(autoscaler)} was the last to set them` : ''}.` +
        (canary ? ' Flagger then starts its primary with that one.' : ''),
      fix:
        `Keep it, or take two steps. First, give the field a second owner in each cluster: apply ${stringifyJson(manifest)} ` +
        "with 'kubectl apply --server-side --field-manager=handover -f -'. Then commit this, with this rule waived.",
    };
  },
);

function podOwners({ index }: Snapshot, namespace: string | undefined): KubeObject[] {
  return [...SCALED, 'apps/DaemonSet'].flatMap((type) => index.inNamespace(type, namespace));
}

const serviceLosesPods = updateRule(
  {
    id: 'history/service-loses-pods',
    severity: 'error',
    summary: "A Service's new selector matches no running pod.",
    types: [SERVICE],
  },
  function* (service, before, context) {
    const [old, selector] = [before, service].map((one) => mapAt(one, 'spec', 'selector'));
    if (!selector || Object.entries(selector).every(([key, value]) => old?.[key] === value)) return;
    const running = podOwners(context.base, service.metadata.namespace);
    if (running.some((one) => selects(selector, podLabelsOf(one)))) return;

    const served = running.find(
      (one) => selects(old, podLabelsOf(one)) && canariesOf(context.base.index, one).length === 0,
    );
    const next = podOwners(context, service.metadata.namespace).find((one) => selects(selector, podLabelsOf(one)));
    if (!served || !next) return;
    yield {
      field: ['spec', 'selector'],
      message: `No running pod of ${describe(served)} matches the new selector, so the Service has no endpoints until a new pod is ready.`,
      fix:
        `${PREFIX}service` in selector
          ? "Declare the Service as it was, and give it to the ReplicaRollout as 'service'."
          : twoCommits('start pods with the new labels, and leave the selector', 'change the selector'),
    };
  },
);

/** The canary of a Deployment is deleted with its runner, but these keep what the runner has changed. */
const WITHOUT_RUNNER: Readonly<Record<string, string>> = {
  [KNATIVE_SERVICE]: 'A template change in this commit may then send all traffic to the candidate for a moment.',
  [STATEFUL_SET]: 'A canary pod that is not ready then blocks the StatefulSet until you delete that pod.',
};

const rolloutRemoved = updateRule(
  {
    id: 'history/rollout-removed',
    severity: 'error',
    summary:
      'A commit removes a rollout, and also deletes its Service, changes its pods, or removes the runner that could roll it back.',
    types: [...SCALED, KNATIVE_SERVICE],
  },
  function* (workload, before, context) {
    const { base } = context;
    const rollout = rolloutOf(before, base);
    if (!rollout || rolloutOf(workload, context) || canariesOf(context.index, workload).length > 0) return;

    const service = base.index.get(SERVICE, before.metadata.namespace, before.metadata.name);
    if (service && at(service, 'spec', 'selector', `${PREFIX}service`) && isDeleted(service, base, context)) {
      yield {
        field: ['metadata', 'name'],
        message: `${describe(service)} came from the rollout '${rollout.name}' and is pruned with it, so no client reaches these pods.`,
        fix: 'Declare a Service of that name yourself in this commit, with a selector that the running pods match.',
      };
    }
    const { plan } = runnersOf(base).find((one) => one.plan.rollouts.includes(rollout)) ?? {};
    const hasRunner = runnersOf(context).some(
      (one) => one.plan.chart === plan?.chart && one.plan.namespace === plan.namespace,
    );
    const risk = WITHOUT_RUNNER[typeOf(workload)];
    if (risk && !hasRunner) {
      yield {
        field: ['metadata', 'name'],
        severity: 'warning',
        message: `The chart has no runner once '${rollout.name}' is removed, so nothing can roll back a rollout that is in progress. ${risk}`,
        fix: "Check with 'rollouts status' that no rollout is in progress before you merge this.",
      };
    }
    if (rollout.router.type === 'gateway-route' && !hasRunner) {
      const { namespace, name } = rollout.router.canaryService;
      yield {
        field: ['metadata', 'name'],
        severity: 'warning',
        message:
          `The chart has no runner once '${rollout.name}' is removed. If a rollout is in progress, Flux resets the ` +
          'routes, and nothing removes the canary pods.',
        fix: `Check with 'rollouts status' that none is before you merge this, or run 'kubectl -n ${namespace} delete service ${name}' after it.`,
      };
    }
    if (keepsPods(before, workload, base, context)) return;
    yield {
      field: ['spec', 'template'],
      severity: 'warning',
      message: `The rollout '${rollout.name}' is removed in the commit that changes these pods, so all of them change with no canary.`,
      fix: twoCommits('change the pods', 'remove the rollout'),
    };
  },
);

const statefulSetObstacle = updateRule(
  {
    id: 'history/statefulset-canary',
    severity: 'error',
    summary: "A StatefulSet's pods change together with a setting under which its canary could not be rolled back.",
    types: [STATEFUL_SET],
  },
  function* (set, before, context) {
    const obstacle = canaryObstacle(before, set, context.base, context);
    if (!obstacle) return;
    yield {
      field: ['spec', obstacle.change],
      message: `The runner refuses a canary of the serving ${describe(before)}: ${obstacle.why}.`,
      fix: twoCommits(`change '${obstacle.change}'`, 'change the pods'),
    };
  },
);

const canaryAdded = updateRule(
  {
    id: 'history/canary-added',
    severity: 'error',
    summary:
      'One commit adds a Canary to a live workload, and makes another change that is unsafe while Flagger takes over.',
    types: TYPES_WITH_PRIMARY,
  },
  function* (workload, before, context) {
    const { base } = context;
    const [canary] = canariesOf(context.index, workload);
    if (!canary || canariesOf(base.index, before).length > 0) return;

    const apex = base.index.get(SERVICE, canary.metadata.namespace, apexOf(canary) ?? '');
    if (apex && isDeleted(apex, base, context)) {
      yield {
        field: ['metadata', 'name'],
        message: `${describe(apex)} is pruned at once, and Flagger makes it again, with another address, only when its primary is ready.`,
        fix: twoCommits(
          `annotate the Service with '${PRUNE}: disabled'`,
          'add the Canary and drop the Service from Git',
        ),
      };
    }
    if (keepsPods(before, workload, base, context)) return;
    yield {
      field: ['spec', 'template'],
      severity: 'warning',
      message: `Flagger does not analyse the first version that ${describe(canary)} sees, so this change goes straight to production.`,
      fix: twoCommits('add the Canary', 'wait for the phase Initialized and change the pods'),
    };
  },
);

const canaryRemoved = updateRule(
  {
    id: 'history/canary-removed',
    severity: 'error',
    summary: 'A Canary is removed or renamed, which deletes the production pods.',
    types: TYPES_WITH_PRIMARY,
  },
  function* (workload, before, context) {
    const { base, index } = context;
    for (const canary of canariesOf(base.index, before).filter(hasPrimary)) {
      if (!isDeleted(canary, base, context)) continue;
      const apex = apexOf(canary) ?? '';
      const field = ['metadata', 'name'];
      if (at(canary, 'spec', 'revertOnDeletion') !== true) {
        yield {
          field,
          message: `${describe(canary)} is pruned, and with it ${primaryOf(workload.metadata.name)}, which runs the production pods. Flagger has scaled this ${workload.kind} to zero.`,
          fix: twoCommits("set 'revertOnDeletion' on the Canary", `remove it, and declare the Service '${apex}'`),
        };
      } else if (!index.get(SERVICE, canary.metadata.namespace, apex) && canariesOf(index, workload).length === 0) {
        yield {
          field,
          severity: 'warning',
          message: `If ${describe(canary)} made the Service '${apex}', that is deleted with it, and nothing here declares it.`,
          fix: 'Declare that Service in this commit.',
        };
      }
    }
  },
);

const canaryOutlivesTarget: Rule = {
  id: 'history/canary-removed-with-target',
  severity: 'warning',
  summary: 'A Canary is removed together with its target, and then never finishes deleting.',
  types: TYPES_WITH_PRIMARY,
  *checkRemoved(workload, context) {
    const { base } = context;
    if (!base || !isDeleted(workload, base, context)) return;
    for (const canary of canariesOf(base.index, workload)) {
      if (!isDeleted(canary, base, context) || at(canary, 'spec', 'revertOnDeletion') !== true) continue;
      yield {
        field: ['metadata', 'name'],
        message:
          `Flagger finishes deleting ${describe(canary)} only after it has scaled this ${workload.kind} up again. With both ` +
          `pruned at once, the Canary and the pods of ${primaryOf(workload.metadata.name)} stay for ever.`,
        fix: twoCommits('remove the Canary', `remove the ${workload.kind}`),
      };
    }
  },
};

export const servingRules: readonly Rule[] = [
  replicasDropped,
  serviceLosesPods,
  rolloutRemoved,
  statefulSetObstacle,
  canaryAdded,
  canaryRemoved,
  canaryOutlivesTarget,
];
