import { CliError } from '../../base/errors';
import { suggest } from '../../base/suggest';
import { waiverKey } from '../../rules/engine';
import { KNATIVE_SERVICE } from '../../systems/knative/names';
import { CATALOG, SEVERITY_MEANS } from './catalog';

type Entry = (typeof CATALOG)[number];

/** What a rule checks, in words. */
export function subjectOf({ types }: Entry): string {
  if (types === undefined) return 'files';
  if (types === 'all') return 'any object';
  const kinds = types.map((type) => `${type === KNATIVE_SERVICE ? 'Knative ' : ''}${type.split('/')[1]}`);
  return [...new Set(kinds)].join(', ');
}

export function explain(id: string, format: string): string {
  const rule = CATALOG.find((one) => one.id === id);
  if (!rule) {
    const ids = CATALOG.map((one) => one.id);
    const meant = ids.find((one) => one.endsWith(`/${id}`)) ?? suggest(id, ids);
    throw new CliError(`There is no rule '${id}'.`, meant ? `Did you mean '${meant}'?` : 'docs/rules.md lists them.');
  }

  const { severity, summary } = rule;
  const [checks, waiver] = [subjectOf(rule), waiverKey(id)];
  if (format === 'json') return `${JSON.stringify({ rule: id, severity, summary, checks, waiver }, undefined, 2)}\n`;
  return `${id}

${summary}

Severity: ${severity} (${SEVERITY_MEANS[severity]}); a finding may have another severity, depending on how certain it is.
Checks:   ${checks}

To waive it for one object, annotate that object with the reason:
  ${waiver}: WHY
`;
}
