import { at, isSet, mapAt, numberAt, textAt, toText } from '../../base/json';
import { MAX_LABEL } from '../../base/names';
import type { KubeObject } from '../../kube/object';
import { PRIMARY_SUFFIX } from '../../systems/flagger/names';
import { canaryOfScaler } from '../../systems/flagger/primary-scaler';
import {
  DEFAULT_MAX_REPLICAS,
  HPA_NAME,
  hpaNameOf,
  PAUSED,
  PAUSED_REPLICAS,
  triggersOf,
} from '../../systems/keda/scaled-object';
import type { Rule } from '../core/rule';
import { refusedSince, scaledObjectRule } from './keda-rule';

const MIN = ['spec', 'minReplicaCount'];
const IDLE = ['spec', 'idleReplicaCount'];
const MODIFIERS = ['spec', 'advanced', 'scalingModifiers'];

function hasOnlyResourceTriggers(scaler: KubeObject): boolean {
  const triggers = triggersOf(scaler);
  return triggers.length > 0 && triggers.every(({ isResource }) => isResource);
}

/** KEDA compares the idle count with 0 where no minimum is given, and with at least 1 where one is. */
function isIdleRefused(scaler: KubeObject): boolean {
  const [idle, min] = [numberAt(scaler, ...IDLE), at(scaler, ...MIN) ?? undefined];
  return idle !== undefined && (min === undefined || (typeof min === 'number' && idle >= Math.max(min, 1)));
}

const invalidReplicas = scaledObjectRule(
  'keda/invalid-replicas',
  'error',
  'KEDA rejects the minimum, maximum or idle number of pods of a ScaledObject.',
  function* (scaler, { index }) {
    const [min, max] = [at(scaler, ...MIN) ?? 0, at(scaler, 'spec', 'maxReplicaCount') ?? DEFAULT_MAX_REPLICAS];
    // Under a Canary, `flagger/autoscaler-bounds` reports this.
    if (typeof min === 'number' && typeof max === 'number' && min > max && !canaryOfScaler(scaler, index)) {
      const message = `KEDA refuses a minimum of ${min} with a maximum of ${max}.`;
      yield { field: MIN, message, fix: 'Raise the maximum or lower the minimum.' };
    }
    if (min === 0 && hasOnlyResourceTriggers(scaler)) {
      yield {
        field: MIN,
        message:
          'KEDA refuses cpu and memory triggers alone with a minimum of 0, which is the default: with no pods there is nothing to measure.',
        fix: 'Give a minimum of 1 or more, or add a trigger that can start the first pod.',
      };
    } else if (isIdleRefused(scaler)) {
      const message = `KEDA refuses an idle count that is not below the minimum, which is ${toText(min)}.`;
      yield { field: IDLE, message, fix: 'Remove it, or set it to 0 and give a minimum of 1 or more.' };
    }
  },
);

// https://github.com/kedacore/keda/issues/2314
const idleAboveZero = scaledObjectRule(
  'keda/idle-replicas-above-zero',
  'warning',
  '`idleReplicaCount` works only as 0.',
  function* (scaler) {
    const idle = numberAt(scaler, ...IDLE) ?? 0;
    if (idle <= 0 || isIdleRefused(scaler)) return;
    yield {
      field: IDLE,
      message: `'idleReplicaCount' works only as 0. KEDA scales down to ${idle} and its HPA scales back up to the minimum, so pods start and stop at each poll.`,
      fix: `Set it to 0, or remove it and set 'minReplicaCount' to ${idle}.`,
    };
  },
);

const nameTooLong = scaledObjectRule(
  'keda/name-too-long',
  'error',
  "The name of a ScaledObject or of its HPA is too long, as it is or in Flagger's copy for the primary.",
  function* (scaler, context) {
    const isCopied = canaryOfScaler(scaler, context.index) !== undefined;
    const suffix = isCopied ? PRIMARY_SUFFIX : '';
    const { name } = scaler.metadata;
    const effect = isCopied ? ' Flagger cannot create its copy, and the Canary never gets past Initializing.' : '';
    const hpa = hpaNameOf(scaler) + suffix;
    const isNamed = Boolean(textAt(scaler, ...HPA_NAME));
    const shorten = (length: number): string =>
      `Shorten the name to ${MAX_LABEL - length + name.length} characters, or give a shorter one for the HPA as '${HPA_NAME.join('.')}'.`;
    if (name.length + suffix.length > MAX_LABEL) {
      yield {
        field: ['metadata', 'name'],
        message: `KEDA puts '${name}${suffix}' in a label, which holds at most ${MAX_LABEL} characters.${effect}`,
        fix: `Shorten the name to ${MAX_LABEL - (isNamed ? suffix.length : hpa.length - name.length)} characters.`,
      };
    } else if (hpa.length > MAX_LABEL) {
      yield {
        field: isNamed ? HPA_NAME : ['metadata', 'name'],
        severity: refusedSince(20, context),
        message: `KEDA 2.20 and later refuse the HPA name '${hpa}', which is longer than ${MAX_LABEL} characters.${effect}`,
        fix: isNamed ? `Shorten it to ${MAX_LABEL - suffix.length} characters.` : shorten(hpa.length),
      };
    }
  },
);

const invalidFallback = scaledObjectRule(
  'keda/invalid-fallback',
  'error',
  'A ScaledObject has a fallback that none of its triggers can use.',
  function* (scaler, context) {
    const field = ['spec', 'fallback'];
    if (textAt(scaler, ...field, 'behavior') === 'scalingModifiers' && !isSet(at(scaler, ...MODIFIERS))) {
      const message = "KEDA refuses this behavior without a formula in 'advanced.scalingModifiers'.";
      yield { field: [...field, 'behavior'], message, fix: 'Add a formula, or use another behavior.' };
    } else if (mapAt(scaler, ...field) && hasOnlyResourceTriggers(scaler) && !isSet(at(scaler, ...MODIFIERS))) {
      const message =
        'A fallback does not apply to cpu and memory triggers, and KEDA 2.17 and later refuse one with no other trigger.';
      yield { field, message, fix: 'Remove it.', severity: refusedSince(17, context, 'warning') };
    }
  },
);

const FORMULA_WORDS = 'and or not in if else nil true false matches contains startsWith endsWith'.split(' ');

/** The variables that a formula of the `expr` language reads. One that declares its own is not looked into. */
function variablesIn(formula: string): string[] {
  if (/\blet\b|["'`#]|\/[/*]|\$/.test(formula)) return [];
  const words = formula.match(/(?<![\w.])[A-Za-z_]\w*\b(?!\s*[(:])/g) ?? [];
  return [...new Set(words)].filter((word) => !FORMULA_WORDS.includes(word));
}

const invalidModifiers = scaledObjectRule(
  'keda/invalid-formula',
  'error',
  'The scaling modifiers of a ScaledObject lack a formula or a target, or read a trigger that does not exist.',
  function* (scaler) {
    if (!isSet(at(scaler, ...MODIFIERS))) return;
    const [formula, target] = [textAt(scaler, ...MODIFIERS, 'formula'), at(scaler, ...MODIFIERS, 'target')];
    if (typeof target !== 'string' || !(Number(target) > 0)) {
      const message = 'KEDA refuses scaling modifiers with no target above 0.';
      yield { field: [...MODIFIERS, 'target'], message, fix: "Give a number in quotes, such as '10'." };
    }
    const field = [...MODIFIERS, 'formula'];
    if (!formula) {
      yield { field, message: 'KEDA refuses scaling modifiers with no formula.', fix: 'Add one, or remove them.' };
      return;
    }
    const names = triggersOf(scaler).flatMap(({ entry, isResource }) => (isResource ? [] : textAt(entry, 'name')));
    const unknown = variablesIn(formula).find((word) => !names.includes(word));
    if (!unknown || triggersOf(scaler).length === 0 || names.some((name) => name?.includes('${'))) return;
    const dashed = names.find((name) => name?.includes('-') && formula.includes(name));
    yield {
      field,
      message: dashed
        ? `KEDA reads '${dashed}' as a subtraction, and refuses the formula.`
        : `KEDA refuses the formula: '${unknown}' is not the name of a trigger that it can read.`,
      fix: "Name each trigger in the formula with letters, digits and '_'. A cpu or memory trigger cannot be in it.",
    };
  },
);

const invalidPause = scaledObjectRule(
  'keda/invalid-pause',
  'error',
  'A pause annotation has a value that KEDA cannot read, or reads as the opposite.',
  function* (scaler) {
    const fieldOf = (key: string) => ['metadata', 'annotations', key];
    const [count = '0', paused = ''] = [PAUSED_REPLICAS, PAUSED].map((key) => textAt(scaler, ...fieldOf(key)));
    if (!/^\+?\d+$/.test(count)) {
      const message = `KEDA cannot read '${count}' as a number of pods, and stops scaling.`;
      yield {
        field: fieldOf(PAUSED_REPLICAS),
        message,
        fix: 'Give a whole number, or remove the annotation to resume.',
      };
    }
    if (/^(no|off|disabled?)$/i.test(paused)) {
      const message = `KEDA takes '${paused}' for true, and stops scaling.`;
      yield { field: fieldOf(PAUSED), message, fix: "Write 'false', or remove it.", severity: 'warning' };
    }
  },
);

export const scalingRules: readonly Rule[] = [
  invalidReplicas,
  idleAboveZero,
  nameTooLong,
  invalidFallback,
  invalidModifiers,
  invalidPause,
];
