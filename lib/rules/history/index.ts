import type { Rule } from '../core/rule';
import { immutableRules } from './immutable';
import { inUseRules } from './in-use';
import { knativeRules } from './knative';
import { ownershipRules } from './ownership';
import { renamedWithChange } from './renamed';
import { routeRules } from './routes';
import { servingRules } from './serving';
import { upgradeRules } from './upgrades';

/** The rules that compare a commit with the one before it. */
export const historyRules: readonly Rule[] = [
  ...immutableRules,
  ...ownershipRules,
  ...servingRules,
  renamedWithChange,
  ...routeRules,
  ...inUseRules,
  ...knativeRules,
  ...upgradeRules,
];
