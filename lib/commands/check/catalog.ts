import type { RuleInfo } from '../../rules/core/rule';
import { RULES } from '../../rules/engine';
import { FILE_RULES } from '../../rules/flux/files';

/** Every rule that `check` can report, with the kinds that it checks. */
export const CATALOG: readonly (RuleInfo & { readonly types?: readonly string[] | 'all' })[] = [
  ...FILE_RULES,
  ...RULES,
];

export const SEVERITY_MEANS = { error: 'it will fail', warning: 'it can fail', note: 'worth knowing' } as const;
