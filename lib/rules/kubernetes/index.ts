import type { Rule } from '../core/rule';
import { fieldRules } from './fields';
import { invalidKind } from './kinds';
import { objectRules } from './objects';
import { podRules } from './pods';

export const kubernetesRules: readonly Rule[] = [invalidKind, ...objectRules, ...podRules, ...fieldRules];
