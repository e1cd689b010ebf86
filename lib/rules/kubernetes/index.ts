import type { Rule } from '../rule';
import { objectRules } from './objects';
import { podRules } from './pods';

export const kubernetesRules: readonly Rule[] = [...objectRules, ...podRules];
