import { at, listAt, numberAt, textAt } from '../../base/json';
import { describe } from '../../kube/object';
import { TYPES_WITH_PRIMARY, targetOf } from '../../systems/flagger/canary';
import { CANARY, CONFIG_TRACKING } from '../../systems/flagger/names';
import { objectRule } from '../core/object-rule';
import type { Rule } from '../core/rule';
import { canaryRule } from './canary-rule';
import { targetRule } from './target';

const POD = ['spec', 'template', 'spec'];

// https://github.com/fluxcd/flagger/issues/1898
const recreate = targetRule(
  'flagger/recreate-strategy',
  'warning',
  'The primary inherits a strategy that stops all its pods before the new ones are ready.',
  ['apps/Deployment'],
  function* (target, canary) {
    for (const [path, value] of [
      [['type'], 'Recreate'],
      [['rollingUpdate', 'maxUnavailable'], '100%'],
    ] as const) {
      const field = ['spec', 'strategy', ...path];
      if (at(target, ...field) !== value) continue;
      yield {
        field,
        message: `${describe(canary)} copies '${value}' to the primary, which then stops all its pods at each promotion. A failed promotion leaves no working pod.`,
        fix: "Use 'RollingUpdate' with a low 'maxUnavailable'. If two versions cannot run at once, remove the Canary.",
      };
    }
  },
);

const sharedVolume = targetRule(
  'flagger/single-writer-volume',
  'warning',
  'The canary and the primary mount one volume that only one node or pod can have.',
  ['apps/Deployment'],
  function* (target, canary, { index }) {
    const pod = at(target, ...POD);
    const isOnOneNode =
      at(pod, 'nodeName') ?? at(pod, 'nodeSelector', 'kubernetes.io/hostname') ?? at(pod, 'affinity', 'podAffinity');
    for (const [position, volume] of listAt(pod, 'volumes').entries()) {
      const name = textAt(volume, 'persistentVolumeClaim', 'claimName');
      const claim = name ? index.get('core/PersistentVolumeClaim', target.metadata.namespace, name) : undefined;
      const [mode, ...others] = listAt(claim, 'spec', 'accessModes');
      const isForOnePod = mode === 'ReadWriteOncePod';
      if (!claim || others.length > 0 || !(isForOnePod || (mode === 'ReadWriteOnce' && !isOnOneNode))) continue;
      yield {
        field: [...POD, 'volumes', position, 'persistentVolumeClaim', 'claimName'],
        message: `${describe(canary)} runs the canary and the primary on the same claim, which is ${mode}. So the second pod cannot start${isForOnePod ? '' : ' on another node'}.`,
        fix: 'Use a ReadWriteMany claim or an ephemeral volume, or remove the Canary.',
      };
    }
  },
);

const DEFAULT_DEADLINE = 600;

const shortDeadline = canaryRule(
  'flagger/deadline-too-short',
  'warning',
  "The target's pods cannot become available within the Canary's progress deadline.",
  function* (canary, { index }) {
    const target = targetOf(canary, index);
    if (target?.kind !== 'Deployment') return;
    const delays = listAt(target, ...POD, 'containers').flatMap((container) =>
      ['startupProbe', 'readinessProbe'].map((probe) => numberAt(container, probe, 'initialDelaySeconds') ?? 0),
    );
    const needed = Math.max(0, ...delays) + (numberAt(target, 'spec', 'minReadySeconds') ?? 0);
    const field = ['spec', 'progressDeadlineSeconds'];
    const deadline = numberAt(canary, ...field) ?? DEFAULT_DEADLINE;
    if (needed === 0 || needed < deadline) return;
    yield {
      field,
      message: `The probe delay and 'minReadySeconds' of ${describe(target)} come to ${needed} seconds, and Flagger rolls back pods that are not available after ${deadline}.`,
      fix: `Give a deadline well above ${needed} seconds.`,
    };
  },
);

const CONFIG_TYPES = ['core/ConfigMap', 'core/Secret'];

const trackingIgnored = objectRule(
  'flagger/config-tracking-ignored',
  'warning',
  'The annotation that turns config tracking off has the wrong value, or is on the wrong object.',
  [...CONFIG_TYPES, ...TYPES_WITH_PRIMARY, CANARY],
  function* (object) {
    const isConfig = object.apiVersion === 'v1';
    for (const path of [['metadata'], ['spec', 'template', 'metadata']]) {
      const field = [...path, 'annotations', CONFIG_TRACKING];
      const value = textAt(object, ...field);
      if (value === undefined || /^(enabled?|true)$/i.test(value) || (isConfig && value.startsWith('disable')))
        continue;
      yield isConfig
        ? {
            field,
            message: `Flagger ignores the value '${value}', and still copies this ${object.kind}.`,
            fix: "Write 'disabled'.",
          }
        : {
            field,
            message: `Flagger does not read this on a ${object.kind}.`,
            fix: 'Move it to each ConfigMap or Secret that should not be tracked.',
          };
    }
  },
);

export const primaryRules: readonly Rule[] = [recreate, sharedVolume, shortDeadline, trackingIgnored];
