import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { editLock, LOCK_FILE, readLock } from '../../../lib/lock';
import { tempFolder } from '../../support/app';
import { checkout } from '../../support/shared';

// Repositories hold locks like this one for good, so it never changes.
const stored = readFileSync(join(checkout, 'test/fixtures/lock-v1.yaml'), 'utf8');

function project() {
  const folder = tempFolder();
  writeFileSync(join(folder, LOCK_FILE), stored);
  return folder;
}

test('a lock of format 1 opens whole', () => {
  const folder = project();

  expect(readLock(folder, undefined).images).toEqual(
    new Map([
      ['registry.example.com:5000/acme/web', { tag: '1.4.0', digest: `sha256:${'0123456789abcdef'.repeat(4)}` }],
    ]),
  );
  expect(readLock(folder, 'production')).toEqual({
    images: new Map([
      ['ghcr.io/acme/api', { tag: '2.1.0', hold: true, policy: 'flux-system:production-api' }],
      ['ghcr.io/acme/web', { tag: '1.4.0', policy: 'flux-system:production-web' }],
    ]),
    retries: new Map([['orders/migrate', 1]]),
    promotions: new Map([
      ['shop/rollout', { candidate: '3fa29c01be', steps: 2 }],
      ['shop/worker', { candidate: '77d0a1c2e4-1', steps: 0, full: true }],
    ]),
  });
});

test('an edit of a lock of format 1 changes its own line and no other', () => {
  const folder = project();

  editLock(folder, 'production', [{ type: 'retry', name: 'orders/migrate' }]);

  expect(readFileSync(join(folder, LOCK_FILE), 'utf8')).toBe(stored.replace('migrate: 1', 'migrate: 2'));
});
