import { parseDuration } from '../../base/duration';
import { at, type FieldPath, listAt, mapAt, numberAt, textAt } from '../../base/json';
import { entriesOf, MIN_INTERVAL_MILLIS, providerOf } from '../../systems/flagger/canary';
import { CANARY, FLAGGER_API } from '../../systems/flagger/names';
import { strategyFaults } from '../../systems/flagger/support';
import { objectRule } from '../core/object-rule';
import type { Rule } from '../core/rule';
import { ANALYSIS, canaryRule, SERVICE } from './canary-rule';

const STRATEGIES = ['iterations', 'stepWeight', 'stepWeights'];

const oldVersion = objectRule(
  'flagger/old-api-version',
  'warning',
  'A Canary has an API version from before Flagger 1.0.',
  [CANARY],
  function* ({ apiVersion }) {
    if (!apiVersion.includes('alpha')) return;
    const fix = `Use ${FLAGGER_API}, in which 'canaryAnalysis' is called 'analysis'.`;
    yield { field: ['apiVersion'], message: "Flagger's current CRD does not serve this version.", fix };
  },
);

const incomplete = canaryRule(
  'flagger/incomplete-analysis',
  'error',
  'An analysis lacks an interval or a threshold, or does not have exactly one strategy.',
  function* (canary) {
    const analysis = mapAt(canary, ...ANALYSIS);
    if (!analysis) {
      const isOld = mapAt(canary, 'spec', 'canaryAnalysis');
      const fix = isOld ? "Rename 'canaryAnalysis' to 'analysis'." : "Add one, even with 'skipAnalysis'.";
      yield { field: ANALYSIS, message: 'The API server refuses a Canary with no analysis.', fix };
      return;
    }
    for (const key of ['interval', 'threshold'].filter((one) => analysis[one] === undefined)) {
      yield {
        field: [...ANALYSIS, key],
        message: `The API server refuses an analysis with no '${key}'.`,
        fix: 'Add it.',
      };
    }
    const given = STRATEGIES.filter((key) => (analysis[key] ?? undefined) !== undefined);
    if (given.length === 1) return;
    yield {
      field: [...ANALYSIS, ...given.slice(1, 2)],
      message: `The API server refuses an analysis with ${given.length === 0 ? 'no strategy' : given.join(' and ')}.`,
      fix: `Give exactly one of ${STRATEGIES.join(', ')}.`,
    };
  },
);

const invalidSteps = canaryRule(
  'flagger/invalid-steps',
  'error',
  'The step weights of a release do not increase, or never reach the maximum.',
  function* (canary, { cluster }) {
    const analysis = mapAt(canary, ...ANALYSIS);
    const provider = providerOf(canary, cluster);
    const never = 'The release never advances, and never ends.';
    for (const key of STRATEGIES) {
      const value = analysis?.[key];
      if (!(Array.isArray(value) ? value.length === 0 : typeof value === 'number' && value <= 0)) continue;
      const field = [...ANALYSIS, key];
      const fix = key === 'stepWeights' ? 'Give at least one weight.' : 'Give 1 or more.';
      if (provider !== 'kubernetes') yield { field, message: never, fix };
      else yield { field, message: 'Flagger ignores this and runs ten rounds.', fix, severity: 'warning' };
    }
    if (provider === 'kubernetes') return;

    const weights = listAt(analysis, 'stepWeights');
    for (const [position, weight] of weights.entries()) {
      const before = numberAt(weights, position - 1) ?? 0;
      if (typeof weight !== 'number' || weight > before) continue;
      yield {
        field: [...ANALYSIS, 'stepWeights', position],
        message: `This step is not above ${before}, so the release gets stuck there or is promoted early.`,
        fix: 'Give weights that start above 0 and rise. For more rounds, add steps or lengthen the interval.',
      };
    }

    const [step = 0, max] = [numberAt(analysis, 'stepWeight'), numberAt(analysis, 'maxWeight')];
    const field = [...ANALYSIS, 'maxWeight'];
    if (!max) return;
    if (weights.length > 0 && max !== weights.at(-1)) {
      const message = "With 'stepWeights' set, this is ignored: the last weight is the maximum.";
      yield { field, message, fix: 'Remove it.', severity: 'warning' };
    } else if (step > 0 && max > 100) {
      yield { field, message: 'The canary gets all traffic, and is never promoted.', fix: 'Give 100 at most.' };
    } else if (step > 0 && max < 100 && max % step !== 0) {
      const message = `Steps of ${step} go past this, to ${Math.min(Math.ceil(max / step) * step, 100)} percent.`;
      yield { field, message, fix: 'Give a multiple of the step, or list the weights.', severity: 'warning' };
    }
  },
);

const COUNTS = [
  ...['iterations', 'threshold', 'maxWeight', 'stepWeight', 'stepWeightPromotion', 'mirrorWeight'],
  ...['primaryReadyThreshold', 'canaryReadyThreshold'],
].map((key) => [...ANALYSIS, key]);

const fraction = canaryRule(
  'flagger/fraction',
  'error',
  'A weight, count or port is not a whole number.',
  function* (canary) {
    const fields: FieldPath[] = [
      ...COUNTS,
      [...SERVICE, 'port'],
      ['spec', 'progressDeadlineSeconds'],
      ...listAt(canary, ...ANALYSIS, 'stepWeights').map((_, i) => [...ANALYSIS, 'stepWeights', i]),
      ...entriesOf(canary, 'webhooks').map(([, path]) => [...path, 'retries']),
    ];
    for (const field of fields.filter((path) => !Number.isInteger(numberAt(canary, ...path) ?? 0))) {
      const message = 'The CRD accepts a fraction here, but Flagger cannot read one, and then reads no Canary at all.';
      yield { field, message, fix: 'Give a whole number.' };
    }
  },
);

const unsupportedStrategy = canaryRule(
  'flagger/unsupported-strategy',
  'error',
  'The provider cannot move traffic in the way that the analysis asks for.',
  (canary, { cluster }) => strategyFaults(canary, providerOf(canary, cluster)),
);

const sameCookie = canaryRule(
  'flagger/same-cookie',
  'error',
  'Session affinity uses one cookie for both versions.',
  function* (canary) {
    const affinity = [...ANALYSIS, 'sessionAffinity'];
    const field = [...affinity, 'primaryCookieName'];
    if (!at(canary, ...field) || at(canary, ...field) !== at(canary, ...affinity, 'cookieName')) return;
    const message = 'Flagger never starts a Canary whose two cookies have one name, and reports that only in its log.';
    yield { field, message, fix: 'Give them different names.' };
  },
);

const CRD_DURATION = /^[0-9]+(m|s)/;

const invalidDuration = canaryRule(
  'flagger/invalid-duration',
  'error',
  'Flagger rejects an interval or a timeout, or reads it as a different duration.',
  function* (canary) {
    const interval = [...ANALYSIS, 'interval'];
    const fields = [
      interval,
      ...entriesOf(canary, 'metrics').map(([, path]) => [...path, 'interval']),
      ...entriesOf(canary, 'webhooks').map(([, path]) => [...path, 'timeout']),
    ];
    const fix = "Write whole seconds or minutes, such as '30s' or '60m'.";
    for (const field of fields) {
      const text = textAt(canary, ...field) ?? numberAt(canary, ...field)?.toString();
      if (text === undefined) continue;
      const millis = parseDuration(text);
      if (!CRD_DURATION.test(text)) {
        yield { field, message: "Flagger's CRD refuses this duration.", fix };
      } else if (millis === undefined && field.at(-1) === 'timeout') {
        yield { field, message: 'Flagger cannot read this duration, so every call of the hook fails.', fix };
      } else if (millis === undefined) {
        // Some query languages have units of their own, such as Graphite's `min`.
        const effect = field === interval ? 'and uses one minute' : 'and neither can Prometheus';
        yield { field, message: `Flagger cannot read this duration, ${effect}.`, fix, severity: 'warning' };
      } else if (field === interval && millis < MIN_INTERVAL_MILLIS) {
        const message = 'Flagger runs a round every ten seconds at most.';
        yield { field, message, fix: 'Give ten seconds or more.', severity: 'warning' };
      }
    }
  },
);

export const strategyRules: readonly Rule[] = [
  oldVersion,
  incomplete,
  invalidSteps,
  fraction,
  unsupportedStrategy,
  sameCookie,
  invalidDuration,
];
