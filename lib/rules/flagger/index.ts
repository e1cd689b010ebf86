import type { Rule } from '../rule';

export const flaggerRules: readonly Rule[] = [];
