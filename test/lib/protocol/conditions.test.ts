import { expect, test } from 'vitest';
import { progressOf } from '../../../lib/protocol/conditions';

const object = (type, status, spec = {}, annotations = {}) => {
  const cut = type.lastIndexOf('/');
  const metadata = { name: 'a', generation: 2, annotations };
  return { apiVersion: type.slice(0, cut), kind: type.slice(cut + 1), metadata, spec, status };
};
const is = (type, more = {}) => ({ conditions: [{ type, status: 'True', ...more }] });
const PODS = { observedGeneration: 2, replicas: 2, updatedReplicas: 2, availableReplicas: 2 };
const pods = (status, kind = 'Deployment', spec = {}) =>
  object(`apps/v1/${kind}`, { ...PODS, ...status }, { replicas: 2, ...spec });
const custom = (status) => object('acme.dev/v1/Database', status);

test.for([
  ['a missing object', 'waiting', undefined],
  ['a running Job', 'waiting', object('batch/v1/Job', {})],
  ['a complete Job', 'done', object('batch/v1/Job', is('Complete'))],
  ['a failed Job', 'failed', object('batch/v1/Job', is('Failed'))],
  ['a Deployment that has rolled out', 'done', pods({})],
  ['the status of an older generation', 'waiting', pods({ observedGeneration: 1 })],
  ['an old pod that is left', 'waiting', pods({ replicas: 3 })],
  ['a pod that is not updated', 'waiting', pods({ updatedReplicas: 1 })],
  ['a pod that is not available', 'waiting', pods({ availableReplicas: 1 })],
  ['a missed deadline', 'failed', pods(is('Progressing', { reason: 'ProgressDeadlineExceeded' }))],
  [
    'an old pod below a partition',
    'done',
    pods({ updatedReplicas: 1 }, 'StatefulSet', { updateStrategy: { rollingUpdate: { partition: 1 } } }),
  ],
  ['Ready with no generation', 'done', custom(is('Ready'))],
  ['Ready at an older generation', 'waiting', custom({ observedGeneration: 1, ...is('Ready') })],
  ['a condition of an older generation', 'waiting', custom(is('Ready', { observedGeneration: 1 }))],
  ['Stalled', 'failed', custom(is('Stalled'))],
])('%s is %s', ([, state, live]) => {
  expect(progressOf({ is: 'ready' }, live).state).toBe(state);
});

test("a status field counts only at the current generation, and a Secret's value is never shown", () => {
  const version = { is: 'field', path: ['status', 'version'], equals: '2' };
  const secret = { ...object('v1/Secret'), data: { key: 'c2VjcmV0' } };

  expect(progressOf(version, custom({ version: '2', observedGeneration: 2 })).state).toBe('done');
  expect(progressOf(version, custom({ version: '2', observedGeneration: 1 })).state).toBe('waiting');
  expect(progressOf({ is: 'field', path: ['data', 'key'], equals: 'x' }, secret).why).toBe('data.key is another value');
});

test.for([
  ['v1', 100, 'waiting'],
  ['v2', 50, 'waiting'],
  ['v2', 100, 'done'],
])(
  'a Knative Service whose primary is %s, with %i percent on its newest revision, is %s',
  ([primary, percent, state]) => {
    const traffic = [
      { revisionName: 'v2', percent },
      { revisionName: 'v1', percent: 100 - percent },
    ];
    const status = { ...is('Ready'), latestCreatedRevisionName: 'v2', traffic };
    const service = object('serving.knative.dev/v1/Service', status, {}, { 'flagger.app/primary-revision': primary });

    expect(progressOf({ is: 'promoted' }, service).state).toBe(state);
  },
);
