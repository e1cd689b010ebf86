import { compareText } from '../lib/base/names';
import { CATALOG } from '../lib/commands/check/catalog';
import { subjectOf } from '../lib/commands/check/explain';

const INTRO = `# Rules

<!-- Written by \`npm run docs\`. Edit the rules, not this file. -->

These are the mistakes that [\`rollouts check\`](check.md) finds in Kubernetes YAML. Synth runs the same rules on your app,
except those that need files or an earlier commit. Synth's own ids are in [Synth errors and warnings](errors.md).

An \`error\` will fail in the cluster, a \`warning\` can fail, and a \`note\` is worth knowing. One finding can have a different
severity than its rule, depending on how certain it is. Each finding prints its own fix. If a rule does not apply to you,
[waive it](errors.md#waive-a-warning) in code, or run \`rollouts check --explain RULE\` to see the annotation for YAML.

In the \`flagger\` rules, the *target* is your own workload, which Flagger uses as the canary. The *primary* is Flagger's copy
of it, which runs production.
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
