import type { Construct } from 'constructs';
import { report } from '../core/check';
import { apiObjectOf } from '../core/values';

/**
 * Flagger refers to these objects by name alone, so one in another namespace could not be detected by a rule.
 *
 * @internal
 */
export function checkSameNamespace(
  scope: Construct,
  namespace: string | undefined,
  references: Readonly<Record<string, unknown>>,
): void {
  for (const [prop, value] of Object.entries(references)) {
    const other = apiObjectOf(value)?.metadata.namespace;
    if (other === undefined || namespace === undefined || other === namespace) continue;
    const message = `This is in the namespace '${other}', and Flagger looks for it only in '${namespace}'.`;
    report(scope, { rule: 'props/invalid', prop, value, message, fix: `Declare it in '${namespace}'.` });
  }
}
