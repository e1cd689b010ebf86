import type { Rule } from '../core/rule';
import { referenceRules } from './references';
import { scalingRules } from './scaling';
import { triggerRules } from './triggers';

export const kedaRules: readonly Rule[] = [...triggerRules, ...scalingRules, ...referenceRules];
