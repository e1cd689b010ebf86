import type { Rule } from '../rule';
import { appliedObjectRules } from './applied-objects';
import { dependencyRules } from './dependencies';

export const fluxRules: readonly Rule[] = [...dependencyRules, ...appliedObjectRules];
