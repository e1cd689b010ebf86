import { formatDuration } from '../../base/duration';
import { listAt, mapAt, textAt } from '../../base/json';
import type { KubeObject } from '../../kube/object';
import { KNATIVE_SERVICE } from '../knative/names';
import { MIN_INTERVAL_MILLIS, targetTypeOf } from './canary';

/** The webhooks that only hear of a release. Any other can hold or fail one, some even with `skipAnalysis`. */
const LISTENING_HOOKS = ['event', 'post-rollout'];

/** A Canary that promotes whatever its target has as soon as Flagger can, and measures nothing. */
export function withoutAnalysis(canary: KubeObject): KubeObject {
  const { suspend: _suspend, ...spec } = mapAt(canary, 'spec') ?? {};
  const given = mapAt(spec, 'analysis');
  const hooks = listAt(given, 'webhooks').filter((hook) => LISTENING_HOOKS.includes(textAt(hook, 'type') ?? ''));
  const common = { interval: formatDuration(MIN_INTERVAL_MILLIS), webhooks: hooks.length > 0 ? hooks : undefined };
  if (targetTypeOf(canary) !== KNATIVE_SERVICE)
    return { ...canary, spec: { ...spec, analysis: { ...given, ...common }, skipAnalysis: true } };

  // With `skipAnalysis`, Flagger reports success and leaves all traffic on the old revision. One full step moves it.
  const analysis = { ...common, threshold: given?.threshold, stepWeights: [100], alerts: given?.alerts };
  return { ...canary, spec: { ...spec, analysis, skipAnalysis: undefined } };
}
