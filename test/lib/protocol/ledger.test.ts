import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { ledgerData, parseLedger } from '../../../lib/protocol/ledger';
import { checkout } from '../../support/shared';

// A runner wrote this file in a cluster. Clusters hold ledgers like it for good, so it never changes.
const { data } = parse(readFileSync(join(checkout, 'test/fixtures/ledger-v1.yaml'), 'utf8'));

test('a ledger of format 1 opens whole, and is written back as it was', () => {
  const ledger = parseLedger(data);

  expect(ledger).toMatchObject({
    upgrades: { schema: { state: 'Stable', version: '4', baseline: '1', passed: [{}, {}, {}] } },
    tasks: { 'job/migrate': { done: [{}, {}, {}] } },
    released: { migrate: expect.any(String) },
    rollouts: { rollout: { rejected: [{ reason: expect.any(String) }], open: { type: 'knative', paused: true } } },
  });
  expect(ledgerData(ledger)).toEqual(data);
});

test.for([
  ['a newer format', { format: '2' }, /from a newer cdk8s-rollouts/],
  ['no format', { format: undefined }, /is damaged/],
  ['text that is cut short', { 'ledger.json': data['ledger.json'].slice(0, 500) }, /is damaged/],
  ['a section that is missing', { 'ledger.json': data['ledger.json'].replace('"upgrades"', '"other"') }, /is damaged/],
])('a ledger with %s is not taken for an empty one', ([, change, why]) => {
  expect(parseLedger({ ...data, ...change })).toEqual({ unreadable: expect.stringMatching(why) });
});
