import { afterEach, expect, test, vi } from 'vitest';
import { Patience } from '../../../../lib/commands/status/patience';
import { ago, scene } from './scene';

afterEach(() => vi.useRealTimers());

const pod = (status, uid = 'job-uid') => ({
  kind: 'Pod',
  metadata: { name: 'runner-pod', creationTimestamp: ago(0), ownerReferences: [{ uid }] },
  status: { phase: 'Pending', ...status },
});
const waiting = (reason, message = 'No.') => ({ containerStatuses: [{ state: { waiting: { reason, message } } }] });
const unschedulable = {
  conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: '0/3 nodes are available' }],
};
const event = (about, reason, message) => ({ about, type: 'Warning', reason, message, lastTimestamp: ago(0) });
const failed = (text) => ({ state: 'failed', detail: expect.stringContaining(text) });
const pass = (minutes: number) => vi.setSystemTime(Date.now() + minutes * 60_000);

test.each([
  ['ImagePullBackOff: No.', { pods: [pod(waiting('ImagePullBackOff'))] }],
  ['CreateContainerConfigError: No.', { pods: [pod(waiting('CreateContainerConfigError'))] }],
  ['ErrImagePull: No.', { pods: [pod({ initContainerStatuses: waiting('ErrImagePull').containerStatuses })] }],
  ['Unschedulable: 0/3 nodes are available.', { pods: [pod(unschedulable)] }],
  ['FailedCreate: exceeded quota.', { events: [event('Job', 'FailedCreate', 'exceeded quota')] }],
])('a runner that cannot start fails with "%s", and wait gives it five minutes', async (reason, cluster) => {
  const { state, look } = scene();
  Object.assign(state, cluster);
  const patience = new Patience();

  const status = await look();
  expect(status).toMatchObject(failed(`cannot start: ${reason} To release without it, see "Open the gate by hand"`));
  expect(patience.isOver(status)).toBe(false);
  pass(4.5);
  expect(patience.isOver(await look())).toBe(false);
  pass(0.6);
  expect(patience.isOver(await look())).toBe(true);
});

test('an image name that is not valid is final at once', async () => {
  const { state, look } = scene();
  state.pods = [pod(waiting('InvalidImageName'))];

  expect(new Patience().isOver(await look())).toBe(true);
});

test("a container that is still being created fails only after five minutes, with its pod's Event", async () => {
  const { state, look } = scene();
  state.pods = [pod(waiting('ContainerCreating'))];
  state.events = [event('Pod', 'FailedMount', 'secret "token" not found')];
  expect(await look()).toMatchObject({ state: 'running' });

  pass(6);
  expect(await look()).toMatchObject(failed('FailedMount: secret "token" not found'));
});

test.each([[['events']], [['events', 'pods']]])('with no right to list %j, silence is a failure', async (forbidden) => {
  const { state, job, look } = scene();
  Object.assign(state, { forbidden, events: [event('Job', 'FailedCreate', 'exceeded quota')] });
  expect(await look()).toMatchObject({ state: 'running' });

  pass(6);
  expect(await look()).toMatchObject(failed(`describe job ${job.metadata.name}`));
});

test("neither an earlier refusal nor an earlier Job's pod counts against a runner that runs", async () => {
  const { state, look } = scene();
  state.events = [event('Job', 'FailedCreate', 'exceeded quota')];
  state.pods = [pod(waiting('ImagePullBackOff'), 'earlier-uid'), pod({ phase: 'Running' })];

  expect(await look()).toMatchObject({ state: 'running' });
});

test('a pod that runs and is silent fails once Flux agrees, and recovers with its next mark', async () => {
  const { state, verdict, fails, mark, look } = scene();
  state.pods = [pod({ phase: 'Running' })];
  pass(6);
  expect(await look()).toMatchObject({ state: 'running' });

  fails(verdict, 'HealthCheckFailed', 'stalled');
  expect(await look()).toMatchObject(failed('has not reported for 5 minutes'));
  mark('Running');
  expect(await look()).toMatchObject({ state: 'running' });
});

test('an old runner whose pod was evicted gets five minutes from its last mark', async () => {
  const { state, job, mark, look } = scene();
  job.metadata.creationTimestamp = ago(600);
  mark('Running', '', { at: ago(3) });
  state.pods = [pod(unschedulable)];

  expect(await look()).toMatchObject({ state: 'failed', mayRecover: true });
});

test('a mark that is set by hand counts, and no Job is said to have run', async () => {
  const { state, markByHand, applied, release, look } = scene();
  state.pods = [pod(waiting('ImagePullBackOff'))];
  markByHand('Passed');
  expect(await look()).toMatchObject(failed('The gate has passed. To end the release without it'));

  markByHand('Succeeded');
  expect(await look()).toMatchObject({ state: 'running', detail: expect.stringContaining('applies the release next') });

  applied(release);
  expect(await look()).toMatchObject({
    state: 'promoted',
    detail: 'The gate was opened by hand.',
    parts: [{ name: 'migrate', state: 'pending' }, { detail: expect.stringContaining('let through by hand') }],
  });
});

test('wait gives a failed apply 90 seconds, across the tries that show no failure', () => {
  const patience = new Patience();
  const status = { chart: 'shop', state: 'failed', detail: '', mayRecover: true, parts: [] } as const;

  expect(patience.isOver(status)).toBe(false);
  pass(1);
  expect([patience.isOver({ ...status, state: 'running' }), patience.isOver(status)]).toEqual([false, false]);
  pass(0.6);
  expect(patience.isOver(status)).toBe(true);
});
