import type { Rule } from '../core/rule';
import { firstInstallDeadlock } from './deadlock';

export const gateRules: readonly Rule[] = [firstInstallDeadlock];
