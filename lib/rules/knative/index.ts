import type { Rule } from '../rule';

export const knativeRules: readonly Rule[] = [];
