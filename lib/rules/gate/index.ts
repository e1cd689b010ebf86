import type { Rule } from '../rule';
import { firstInstallDeadlock } from './deadlock';

export const gateRules: readonly Rule[] = [firstInstallDeadlock];
