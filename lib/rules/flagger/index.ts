import type { Rule } from '../core/rule';
import { autoscalingRules } from './autoscaling';
import { healthRules } from './health';
import { hookRules } from './hooks';
import { knativeTargetRules } from './knative';
import { labelRules } from './labels';
import { metricRules } from './metrics';
import { ownershipRules } from './ownership';
import { placementRules } from './placement';
import { portRules } from './ports';
import { primaryRules } from './primary';
import { providerRules } from './providers';
import { routingRules } from './routing';
import { scalerCopyRules } from './scaler-copy';
import { stoppingRules } from './stopping';
import { strategyRules } from './strategy';
import { targetRules } from './target';

export const flaggerRules: readonly Rule[] = [
  ...targetRules,
  ...primaryRules,
  ...portRules,
  ...placementRules,
  ...stoppingRules,
  ...labelRules,
  ...ownershipRules,
  ...autoscalingRules,
  ...scalerCopyRules,
  ...strategyRules,
  ...routingRules,
  ...knativeTargetRules,
  ...metricRules,
  ...providerRules,
  ...hookRules,
  ...healthRules,
];
