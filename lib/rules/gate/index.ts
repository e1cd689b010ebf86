import type { Rule } from '../core/rule';
import { firstInstallDeadlock } from './deadlock';
import { bucketSource } from './source';
import { verdictNotAwaited } from './verdict';

export const gateRules: readonly Rule[] = [firstInstallDeadlock, verdictNotAwaited, bucketSource];
