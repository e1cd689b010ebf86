import { expect, test, vi } from 'vitest';
import { decide } from '../../../lib/commands/set-image/decide';
import { isEarlierTag } from '../../../lib/commands/set-image/tag-order';
import { resolveNames } from '../../../lib/commands/set-image/versions';
import { parseLocks, readLock } from '../../../lib/lock';
import { HEAD } from '../lock/sample';
import { appProject } from './app';

vi.setConfig({ testTimeout: 300_000 });

const [WEB, API] = ['ghcr.io/acme/web', 'ghcr.io/acme/api'];

test('a short name sets several environments, and --from keeps holds and later versions unless forced', async () => {
  const { call, folder } = appProject(`
    for (const environment of ['staging', 'eu', 'us']) {
      const app = new GitOpsApp({ environment });
      const chart = new Chart(app, 'shop', { namespace: 'shop' });
      for (const name of ['web', 'api']) new KnativeService(chart, name, { container: { image: 'ghcr.io/acme/' + name } });
      app.synth();
    }`);
  const [staging, eu, us] = ['staging', 'eu', 'us'].map((name) => ['--environment', name]);
  const tags = (name) => [WEB, API].map((repository) => readLock(folder, name).images.get(repository));
  await call('synth');

  const first = await call('set-image', 'web:1.10.0', 'acme/api:2', ...staging, ...eu, ...us);
  expect(first).toMatchObject({ status: 0, stderr: expect.not.stringContaining('warning') });
  expect(first.stdout).toContain(`eu: ${WEB}: no tag -> 1.10.0\n`);
  await call('set-image', 'api:1', '--hold', ...eu);
  await call('set-image', 'web:1.9.0', 'api:3', ...staging);

  const { environments } = JSON.parse(
    (await call('set-image', '--from=staging', ...eu, ...us, '--format=json')).stdout,
  );
  expect(environments.map(({ images }) => images.map(({ skipped }) => skipped))).toEqual([
    ['earlier', 'held'],
    ['earlier', undefined],
  ]);
  expect([tags('eu'), tags('us')]).toEqual([
    [{ tag: '1.10.0' }, { tag: '1', hold: true }],
    [{ tag: '1.10.0' }, { tag: '3' }],
  ]);

  expect(await call('set-image', 'api', '--from=staging', ...eu)).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/is held at 1\. Nothing was changed\.\n.*--force/),
  });
  await call('set-image', '--from=staging', '--force', ...eu);
  expect(tags('eu')).toEqual([{ tag: '1.9.0' }, { tag: '3' }]);
});

test.each([
  [['web'], [WEB, 'ghcr.io/other/web'], 'matches more than one'],
  [['eb'], [WEB], "No object has the image 'eb'"],
  [['web', WEB], [WEB], 'given twice'],
])('the names %j are refused among %j', (names, used, message) => {
  expect(() => resolveNames(new Map(names.map((name) => [name, { tag: '1' }])), used, true, '')).toThrow(message);
});

test('a whole name wins over the end of another', () => {
  expect([...resolveNames(new Map([['web', { tag: '1' }]]), [WEB, 'web'], true, '').keys()]).toEqual(['web']);
});

test.each([
  ['1.9.0', '1.10.0', true],
  ['v2', '10', true],
  ['1.2.0-rc.1', '1.2.0', true],
  ['1.2.0-rc.9', '1.2.0-rc.10', true],
  ['1.1.0-alpine', '1.2.0-alpine', true],
  ['1.2.0-0abc', '1.2.0-fabc', false],
  ['0abc123', 'fabc123', false],
  ['1.2.0', '1.2.0', false],
])('%s is known to be earlier than %s: %s', (tag, other, expected) => {
  expect([isEarlierTag(tag, other), isEarlierTag(other, tag)]).toEqual([expected, false]);
});

test('a follower refuses a tag that it would not use, unless that is held or ends a hold', () => {
  const locks = parseLocks(`${HEAD}environments:
  staging: { images: { ${WEB}: { image: "${WEB}:2" } } }
  eu: { follows: [staging] }
  us: { follows: [eu], images: { ${WEB}: { image: "${WEB}:1", hold: "${WEB}:1" } } }
`);
  const set = (environments, repository, tag, hold = false) => {
    const versions = new Map(environments.map((name) => [name, new Map([[repository, { tag }]])]));
    return decide({ versions, hold, isCautious: false, isNamed: true }, locks).map(({ skipped }) => skipped);
  };

  expect(() => set(['eu'], WEB, '3')).toThrow(`eu follows staging, and takes the tag of ${WEB} from there`);
  expect(() => set(['us'], WEB, '3')).toThrow('us follows eu');
  expect(() => set(['staging', 'eu'], API, '3')).toThrow('eu follows staging');
  expect([set(['eu'], WEB, '3', true), set(['eu'], API, '3'), set(['us'], WEB, '2')].flat()).toEqual(
    Array(3).fill(undefined),
  );
});
