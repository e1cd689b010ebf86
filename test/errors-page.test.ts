import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Chart } from 'cdk8s';
import { dryRun, GitOpsApp, waive } from 'cdk8s-rollouts';
import { expect, test } from 'vitest';
import { CATALOG } from '../lib/commands/check/catalog';
import { checkout } from './support/shared';
import { textsIn } from './support/source-texts';

const page = readFileSync(join(checkout, 'docs/errors.md'), 'utf8');
const entries = [...page.matchAll(/^\| `(.+?)` \| (\w+) \| (\w+) \|/gm)].map(([, id, severity, waive]) => ({
  id,
  severity,
  waive,
}));

/** Paths and prefixes that look like ids. */
const NOT_IDS = [
  'flux/dependency',
  'flux/images',
  'flux/records',
  'flux/runner',
  'flux/verdict',
  'gate/check',
  'rollback/check',
];

test('docs/errors.md has each id in the source that is not a rule, and no other', () => {
  const rules = CATALOG.map(({ id }) => id);
  const subjects = new Set([...rules, ...entries.map(({ id }) => id)].map((id) => id.split('/')[0]));
  const ids = textsIn('constructs', 'lib')
    .filter(({ text }) => /^[a-z]+\/[a-z-]+$/.test(text) && !rules.includes(text) && !NOT_IDS.includes(text))
    .filter(({ text, node }) => subjects.has(text.split('/')[0]) || /^(rule|code)\b/i.test(node.parent.getText()))
    .map(({ text }) => text);

  expect(entries.map(({ id }) => id).sort()).toEqual([...new Set(ids)].sort());
});

test('docs/errors.md says which ids can be waived, and those are warnings', () => {
  const isAccepted = (id: string) => {
    const app = new GitOpsApp();
    waive(new Chart(app, 'shop'), id, 'A reason');
    try {
      return dryRun(app).findings.length === 0;
    } catch {
      return false;
    }
  };
  const waivable = entries.filter(({ waive }) => waive === 'yes');

  expect(entries.filter(({ id }) => isAccepted(id))).toEqual(waivable);
  expect(new Set(waivable.map(({ severity }) => severity))).toEqual(new Set(['warning']));
});
