import type { Rule } from '../core/rule';
import { applyingRules } from './applying';
import { autoscalingRules } from './autoscaling';
import { exampleEdited, flagValueIgnored } from './cluster-settings';
import { containerRules } from './containers';
import { frontEndRules } from './front-ends';
import { hostRules } from './hosts';
import { metricRules } from './metrics';
import { podFieldRules } from './pod-fields';
import { revisionRules } from './revisions';
import { trafficRules } from './traffic';

export const knativeRules: readonly Rule[] = [
  ...trafficRules,
  ...revisionRules,
  ...hostRules,
  ...containerRules,
  ...podFieldRules,
  ...autoscalingRules,
  ...applyingRules,
  ...frontEndRules,
  ...metricRules,
  flagValueIgnored,
  exampleEdited,
];
