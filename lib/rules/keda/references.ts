import { at, type Json, listAt, mapAt, textAt } from '../../base/json';
import { append } from '../../base/maps';
import { suggest } from '../../base/suggest';
import { describe, type KubeObject } from '../../kube/object';
import type { ObjectIndex } from '../../kube/object-index';
import { requestsResource } from '../../kube/requests';
import { HPA_TYPE, SCALED_OBJECT_TYPE } from '../../kube/scaling';
import { canariesOf } from '../../systems/flagger/canary';
import {
  CLUSTER_TRIGGER_AUTHENTICATION,
  HPA_NAME,
  HPA_OWNERSHIP,
  hpaNameOf,
  SCALE_TARGET,
  scaledIdentityOf,
  scaledWorkloadOf,
  TRANSFER_HPA,
  TRIGGER_AUTHENTICATION,
  takesOver,
  triggersOf,
} from '../../systems/keda/scaled-object';
import type { Rule } from '../core/rule';
import { scaledObjectRule, triggerRule } from './keda-rule';

const ENV_SOURCE = [...SCALE_TARGET, 'envSourceContainerName'];

function scaledContainers(scaler: KubeObject, index: ObjectIndex): Json[] {
  return listAt(scaledWorkloadOf(scaler, index), 'spec', 'template', 'spec', 'containers');
}

const named = (containers: readonly Json[], name: string): Json | undefined =>
  containers.find((container) => textAt(container, 'name') === name);

const invalidTarget = scaledObjectRule(
  'keda/invalid-target',
  'error',
  'A ScaledObject names a workload that cannot be scaled, or the wrong kind or container.',
  function* (scaler, { index }) {
    const field = [...SCALE_TARGET, 'kind'];
    const kind = textAt(scaler, ...field);
    const name = textAt(scaler, ...SCALE_TARGET, 'name') ?? '';
    const set =
      !kind && !scaledWorkloadOf(scaler, index) && index.get('apps/StatefulSet', scaler.metadata.namespace, name);
    if (kind === 'DaemonSet' && scaledIdentityOf(scaler).startsWith('apps/')) {
      yield {
        field,
        message: 'A DaemonSet runs one pod on each node, and cannot be scaled.',
        fix: 'Remove the ScaledObject.',
      };
    } else if (set) {
      const message = `With no kind, KEDA looks for a Deployment, and does not find ${describe(set)}.`;
      yield { field, message, fix: "Set the kind to 'StatefulSet'.", severity: 'warning' };
    }

    const [source, containers] = [textAt(scaler, ...ENV_SOURCE), scaledContainers(scaler, index)];
    if (!source || containers.length === 0 || named(containers, source)) return;
    yield {
      field: ENV_SOURCE,
      message: `The workload has no container called '${source}', so KEDA starts none of its triggers.`,
      fix: `Use one of: ${containers.map((container) => textAt(container, 'name')).join(', ')}.`,
    };
  },
);

const hpaKey = (scaler: KubeObject): string => `${scaler.metadata.namespace}/${hpaNameOf(scaler)}`;

/** HPAs come first, so that a ScaledObject is always the one at fault. */
function scalersByClaim(index: ObjectIndex): Map<string, KubeObject[]> {
  const scalers = new Map<string, KubeObject[]>();
  for (const hpa of index.ofType(HPA_TYPE)) {
    if (textAt(hpa, 'metadata', 'annotations', HPA_OWNERSHIP) !== 'false') append(scalers, scaledIdentityOf(hpa), hpa);
  }
  for (const scaler of index.ofType(SCALED_OBJECT_TYPE)) {
    for (const claim of [scaledIdentityOf(scaler), hpaKey(scaler)]) append(scalers, claim, scaler);
  }
  return scalers;
}

const twoAutoscalers = scaledObjectRule(
  'keda/two-autoscalers',
  'error',
  'A ScaledObject has the same workload as another autoscaler, or the same HPA name as another ScaledObject.',
  function* (scaler, { index }) {
    const rivalFor = (claim: string): KubeObject | undefined => {
      const [first] = index.derive(scalersByClaim).get(claim) ?? [];
      if (!first) return undefined;
      const isOwn =
        first.kind === scaler.kind
          ? first.metadata.name === scaler.metadata.name
          : takesOver(scaler, first.metadata.name);
      return isOwn ? undefined : first;
    };
    const workload = scaledIdentityOf(scaler);
    // Under a Canary, `flagger/autoscaler-not-named` reports the one that is too many.
    const byWorkload = canariesOf(index, workload).length === 0 && rivalFor(workload);
    const byName = rivalFor(hpaKey(scaler));
    if (byWorkload) {
      yield {
        field: [...SCALE_TARGET, 'name'],
        message: `${describe(byWorkload)} already scales this workload, so KEDA refuses the ScaledObject.`,
        fix:
          byWorkload.kind === scaler.kind
            ? 'Put all triggers in one ScaledObject.'
            : `Remove the HPA. To take it over, annotate this with '${TRANSFER_HPA}: "true"' and give its name as '${HPA_NAME.join('.')}'.`,
      };
    } else if (byName) {
      const message = `${describe(byName)} also calls its HPA '${hpaNameOf(scaler)}', so KEDA refuses this one.`;
      yield { field: HPA_NAME, message, fix: 'Give each HPA its own name.' };
    }
  },
);

const missingRequests = scaledObjectRule(
  'keda/missing-requests',
  'warning',
  'A cpu or memory trigger measures a container that requests none, or that does not exist.',
  function* (scaler, { index }) {
    const containers = scaledContainers(scaler, index);
    if (containers.length === 0) return;
    for (const { entry, path, type } of triggersOf(scaler).filter(({ isResource }) => isResource)) {
      const only = textAt(entry, 'metadata', 'containerName');
      const measured = only ? containers.filter((container) => textAt(container, 'name') === only) : containers;
      const bare = measured.find((container) => !requestsResource(container, type, scaler.metadata.namespace, index));
      const meant =
        only &&
        measured.length === 0 &&
        suggest(
          only,
          containers.flatMap((one) => textAt(one, 'name') ?? []),
        );
      if (bare) {
        yield {
          field: [...path, 'type'],
          message: `The container '${textAt(bare, 'name')}' requests no ${type}, so KEDA refuses this trigger unless a LimitRange gives it a default.`,
          fix: `Give the container a ${type} request, or name the one to measure as 'containerName' in the trigger's metadata.`,
        };
      } else if (meant) {
        // Any other name may be that of an injected sidecar.
        const message = `The workload has no container called '${only}', so this trigger has no data.`;
        yield { field: [...path, 'metadata', 'containerName'], message, fix: `Did you mean '${meant}'?` };
      }
    }
  },
);

const variablesOf = (container: Json | undefined): string[] =>
  listAt(container, 'env').flatMap((variable) => textAt(variable, 'name') ?? []);

const unreadVariable = triggerRule(
  'keda/variable-not-found',
  'warning',
  'A trigger reads an environment variable that KEDA cannot see.',
  function* ({ entry, path }, scaler, { index }) {
    const containers = scaledContainers(scaler, index);
    const sourceName = textAt(scaler, ...ENV_SOURCE);
    const source = sourceName ? named(containers, sourceName) : containers[0];
    if (!source) return;
    for (const [key, name] of Object.entries(mapAt(entry, 'metadata') ?? {})) {
      if (!key.endsWith('FromEnv') || typeof name !== 'string') continue;
      const field = [...path, 'metadata', key];
      const variable = named(listAt(source, 'env'), name);
      if (at(variable, 'valueFrom', 'fieldRef') || at(variable, 'valueFrom', 'resourceFieldRef')) {
        const message = `'${name}' comes from a field of the pod, which KEDA cannot read, so it is empty.`;
        yield { field, message, fix: 'Write the value into the trigger.' };
      }
      if (variable || at(source, 'envFrom')) continue;
      const holder = containers.find((container) => variablesOf(container).includes(name));
      const meant = suggest(name, variablesOf(source));
      if (!holder && !meant) continue;
      yield {
        field,
        message: `KEDA reads variables only from the container '${textAt(source, 'name')}', which has no '${name}'.`,
        fix: holder ? `Set '${ENV_SOURCE.join('.')}' to '${textAt(holder, 'name')}'.` : `Did you mean '${meant}'?`,
      };
    }
  },
);

const wrongAuthentication = triggerRule(
  'keda/authentication-not-found',
  'warning',
  "A trigger's `authenticationRef` seems to have the wrong kind, or to name an object in another namespace.",
  function* ({ entry, path }, { metadata: { namespace } }, { index }) {
    const name = textAt(entry, 'authenticationRef', 'name');
    if (!name || !namespace) return;
    const find = (type: string) => index.ofType(type).find(({ metadata }) => metadata.name === name);
    const local = index.get(TRIGGER_AUTHENTICATION, namespace, name);
    const isClusterWide = textAt(entry, 'authenticationRef', 'kind') === 'ClusterTriggerAuthentication';
    if (local && !isClusterWide) return;
    const clusterWide = find(CLUSTER_TRIGGER_AUTHENTICATION);
    const other = isClusterWide ? !clusterWide && local : (clusterWide ?? find(TRIGGER_AUTHENTICATION));
    if (!other) return;
    const wanted = isClusterWide ? 'a ClusterTriggerAuthentication' : `a TriggerAuthentication in '${namespace}'`;
    yield {
      field: [...path, 'authenticationRef'],
      message: `There is a ${describe(other)}, but KEDA looks for ${wanted}, and goes on with no credentials.`,
      fix:
        isClusterWide || clusterWide
          ? `Set the reference's kind to '${other.kind}'.`
          : `Declare it in '${namespace}', or make it a ClusterTriggerAuthentication.`,
    };
  },
);

export const referenceRules: readonly Rule[] = [
  invalidTarget,
  twoAutoscalers,
  missingRequests,
  unreadVariable,
  wrongAuthentication,
];
