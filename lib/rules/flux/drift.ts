import { at, listAt, mapAt, toText } from '../../base/json';
import { describe, typeOf } from '../../kube/object';
import { autoscalerOf } from '../../kube/scaling';
import { canariesOf } from '../../systems/flagger/canary';
import { FORCE, KUSTOMIZATION, POLICY_PREFIX } from '../../systems/flux/names';
import { isPutBack } from '../../systems/flux/policy';
import type { Rule } from '../core/rule';
import { objectsOf } from './owned';

const replicasUnderAutoscaler: Rule = {
  id: 'flux/replicas-under-autoscaler',
  severity: 'warning',
  summary: 'Git declares the replicas of a workload that an autoscaler scales, so Flux keeps resetting them.',
  types: ['apps/Deployment', 'apps/StatefulSet'],
  *check(workload, { index, appliedBy }) {
    const replicas = at(workload, 'spec', 'replicas') ?? undefined;
    const scaler = replicas === undefined ? undefined : autoscalerOf(workload, index);
    // An HPA leaves a workload at 0 alone, which is how one is switched off.
    if (!scaler || (replicas === 0 && scaler.kind !== 'ScaledObject') || canariesOf(index, workload)[0]) return;
    if (!isPutBack(workload, '/spec/replicas', appliedBy(workload))) return;
    yield {
      field: ['spec', 'replicas'],
      message: `Flux and ${describe(scaler)} both write 'replicas', so each reconcile sets it back to ${toText(replicas)}.`,
      fix: "Remove 'replicas', or list '/spec/replicas' in the Kustomization's 'ignore'.",
    };
  },
};

const HARD_TO_REPLACE = [
  'core/PersistentVolumeClaim',
  'core/Namespace',
  'apps/StatefulSet',
  'apps/Deployment',
  'apps/DaemonSet',
];

const forceDeletes: Rule = {
  id: 'flux/force-deletes',
  severity: 'warning',
  summary: 'With `force: true`, Flux deletes a volume claim, a Namespace or a workload when it cannot update it.',
  types: [KUSTOMIZATION],
  *check(kustomization, context) {
    if (at(kustomization, 'spec', 'force') !== true) return;
    const own = objectsOf(kustomization, context);
    const [object] = HARD_TO_REPLACE.flatMap((type) => own.find((one) => typeOf(one) === type) ?? []);
    if (!object) return;
    yield {
      field: ['spec', 'force'],
      message: `If the API server refuses a change to ${describe(object)}, even for a typo, Flux deletes it.`,
      fix: `Remove 'force', and annotate only the Jobs with '${FORCE}: enabled'.`,
    };
  },
};

/** The values that Flux acts on, and the words that mean its default. */
const POLICIES: Readonly<Record<string, readonly [acts: readonly string[], idle: readonly string[]]>> = {
  force: [['enabled'], ['disabled', 'false']],
  prune: [['disabled'], ['enabled', 'true']],
  reconcile: [['disabled'], ['enabled', 'true']],
  substitute: [['disabled'], ['enabled', 'true']],
  ssa: [['Merge', 'IfNotPresent', 'Ignore'], ['override']],
};

const annotationIgnored: Rule = {
  id: 'flux/annotation-value-ignored',
  severity: 'warning',
  summary: 'An annotation or a label for Flux has a value that Flux ignores, such as "true".',
  types: 'all',
  *check(object) {
    if (!object.metadata.annotations && !object.metadata.labels) return;
    for (const section of ['annotations', 'labels']) {
      for (const [key, value] of Object.entries(mapAt(object, 'metadata', section) ?? {})) {
        const name = key.startsWith(POLICY_PREFIX) ? key.slice(POLICY_PREFIX.length) : '';
        if (!Object.hasOwn(POLICIES, name)) continue;
        const [acts = [], idle = []] = POLICIES[name] ?? [];
        const given = name === 'substitute' ? toText(value) : toText(value).toLowerCase();
        if ([...acts, ...idle].some((word) => word.toLowerCase() === given)) continue;
        const fix = `Write ${acts.map((word) => `'${word}'`).join(' or ')}.`;
        yield {
          field: ['metadata', section, key],
          message: `Flux ignores the value '${toText(value)}' of '${name}'.`,
          fix,
        };
      }
    }
  },
};

const ignoreMisses: Rule = {
  id: 'flux/ignore-misses',
  severity: 'warning',
  summary: 'An entry of `ignore` covers every object, or has a path that matches no field.',
  types: [KUSTOMIZATION],
  *check(kustomization) {
    for (const [position, entry] of listAt(kustomization, 'spec', 'ignore').entries()) {
      const field = ['spec', 'ignore', position];
      if (!mapAt(entry, 'target')) {
        const message = 'With no target, Flux ignores these paths in every object, also when Git changes them.';
        yield { field, message, fix: "Add a 'target' with the kind and the name." };
      }
      for (const [inner, path] of listAt(entry, 'paths').map(toText).entries()) {
        const [, map, key = ''] = /^(.*?\/metadata\/(?:annotations|labels)\/)(.*\/.*)$/.exec(path) ?? [];
        const right = map ? map + key.replaceAll('/', '~1') : `/${path.replaceAll('.', '/')}`;
        if (!map && path.startsWith('/')) continue;
        const message = `'${path}' is not the JSON pointer of a field, so nothing is ignored.`;
        yield { field: [...field, 'paths', inner], message, fix: `Write '${right}'.` };
      }
    }
  },
};

export const driftRules: readonly Rule[] = [replicasUnderAutoscaler, forceDeletes, annotationIgnored, ignoreMisses];
