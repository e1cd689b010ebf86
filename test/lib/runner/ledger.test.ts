import { ReleaseJob } from 'cdk8s-rollouts';
import { expect, test } from 'vitest';
import { emptyLedger } from '../../../lib/protocol/ledger';
import { LEDGER } from './fake/cluster';
import { commitOf } from './fake/commit';
import { SWEEP } from './faults';
import { clusterAt, play, schemaAt, upgrades } from './scenarios';
import { container, ran } from './workloads';

const [one, two] = [schemaAt(1), schemaAt(2)];
const withJson = (fields) => ({ 'ledger.json': JSON.stringify({ ...emptyLedger(), ...fields }) });

test.each([
  ['in a newer format', { format: '2' }, /format 2, from a newer cdk8s-rollouts/],
  ['with no format', { format: null }, /is damaged/],
  ['that is cut short', { 'ledger.json': '{"tasks": {' }, /is damaged/],
  ['with no JSON', { 'ledger.json': null }, /is damaged/],
  ['with a section missing', withJson({ upgrades: undefined }), /is damaged/],
  ['with a broken lock', withJson({ lock: 7 }), /is damaged/],
  ['with a broken running task', withJson({ running: { owner: 'job/backup' } }), /is damaged/],
  ['with a broken list of tasks', withJson({ tasks: { 'job/backup': { done: [null] } } }), /is damaged/],
  ['with a broken rollout', withJson({ rollouts: { web: { rejected: [], open: true } } }), /is damaged/],
])('a ledger %s fails the gate, and is left untouched', async (_, data, reason) => {
  const cluster = await clusterAt(one);
  const damaged = cluster.api.update(LEDGER, { data });
  expect(await cluster.deliver(two)).toMatch(reason);
  expect(cluster.api.get(LEDGER)).toBe(damaged);
  expect(cluster.trace).toEqual([]);
});

async function inMidTask() {
  const cluster = await clusterAt(one);
  cluster.push(two);
  await cluster.until(() => cluster.trace.includes('start pre 2'));
  return cluster;
}

test('a ledger that is damaged in mid-run is left untouched, and no further task starts', async () => {
  const cluster = await inMidTask();
  const damaged = cluster.api.update(LEDGER, { data: { 'ledger.json': '{' } });
  expect(await cluster.deliver()).toMatch(/is damaged/);
  expect(cluster.api.get(LEDGER)).toBe(damaged);
  expect(cluster.trace).toEqual(ran('backup 2', 'pre 2'));
});

test('a ledger that is deleted in mid-run fails the gate, which does not start over as on a new cluster', async () => {
  const cluster = await inMidTask();
  cluster.api.remove(LEDGER);
  expect(await cluster.deliver()).toMatch(/shop-ledger, was deleted in mid-run/);
  expect(cluster.api.get(LEDGER)).toBeUndefined();
  expect(cluster.trace).toEqual([...ran('backup 2'), 'start pre 2', 'interrupt pre 2']);
});

test("another tool's labels on the ledger are kept, and do not cost the lock", async () => {
  const { api, log } = await play(upgrades[1], '', (cluster) => {
    let edits = 0;
    cluster.network = ({ send }) => {
      const reply = send();
      if (++edits % 3 === 0) cluster.api.update(LEDGER, { metadata: { labels: { backup: `${edits}` } } });
      return reply;
    };
  });
  expect(api.get(LEDGER).metadata.labels).toHaveProperty('backup');
  expect(log.join('\n')).not.toContain('lock');
});

test('the ledger stops growing, however many releases it has seen', SWEEP, async () => {
  const cluster = await clusterAt();
  const sizes = [];
  for (let release = 10; release < 25; release++) {
    const commit = commitOf((chart) => {
      for (const name of 'abcdefghij') new ReleaseJob(chart, name, { container: container(`${name} ${release}`) });
    });
    expect(await cluster.deliver(commit)).toBe('released');
    sizes.push(cluster.api.get(LEDGER).data['ledger.json'].length);
    if (release !== 20) continue;
    // As after many more releases.
    const { ledger } = cluster;
    ledger.outcomes = [...Array(149).fill(ledger.outcomes.at(-2)), ledger.outcomes.at(-1)];
    cluster.api.update(LEDGER, { data: { 'ledger.json': JSON.stringify(ledger) } });
  }
  expect(cluster.ledger.outcomes).toHaveLength(150);
  expect(cluster.ledger.history).toHaveLength(100);
  expect(new Set(sizes.slice(-4)).size).toBe(1);
});
