import { compareText } from '../lib/base/names';
import { CATALOG } from '../lib/commands/check/catalog';
import { subjectOf } from '../lib/commands/check/explain';

const INTRO = `# Rules

<!-- Written by \`npm run docs\`. Edit the rules, not this file. -->

What [\`rollouts check\`](check.md) looks for. Synth runs the same rules, but for those that need files or an earlier commit.
An \`error\` will fail, a \`warning\` can, and a \`note\` is worth knowing. A single finding may differ from its rule's severity,
by how certain it is.
`;

/** The text of docs/rules.md. */
export function rulesPage(): string {
  const rules = CATALOG.toSorted((a, b) => compareText(a.id, b.id));
  const sections = [...new Set(rules.map(({ id }) => id.slice(0, id.indexOf('/'))))].map((subject) => {
    const rows = rules
      .filter(({ id }) => id.startsWith(`${subject}/`))
      .map(
        (rule) =>
          `| \`${rule.id}\` | ${rule.severity} | ${subjectOf(rule)} | ${rule.summary.replaceAll('|', '\\|')} |\n`,
      );
    return `\n## ${subject}\n\n| Rule | Severity | Checks | What is wrong |\n|---|---|---|---|\n${rows.join('')}`;
  });
  return INTRO + sections.join('');
}
