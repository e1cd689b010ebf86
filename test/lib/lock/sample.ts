import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { LOCK_FILE, LockError } from '../../../lib/lock';
import { tempFolder } from '../../support/app';

export const API = 'ghcr.io/acme/api';
export const WEB = 'registry.example:5000/web';
export const DIGEST = `sha256:${'0123abcd'.repeat(8)}`;

export const HEAD = `# What synth has to remember. Commit this file with the output.
apiVersion: cdk8s-rollouts/v1
kind: Lock
metadata:
  name: rollouts
  annotations:
    config.kubernetes.io/local-config: "true"
`;

/** Format 1, as users have it in Git. Every later version must read it. */
export const SAMPLE = `${HEAD}environments:
  staging:
    images:
      # The café's own registry.
      ${WEB}:
        image: ${WEB}:1.10@${DIGEST} # pinned by hand
      ${API}:
        image: ${API}:2.2.0 # {"$imagepolicy": "flux-system:staging-api"}

  # Ask before you change these.
  production:
    images:
      ${API}:
        image: ${API}:2.2.0 # {"$imagepolicy": "flux-system:production-api"}
        hold: ${API}:2.1.0
    retries:
      orders/migrate: 2 # the database was down
    promotions:
      shop/rollout:
        candidate: 12e4567890
        steps: 1
        full: true
`;

/** A project folder, with a lock if its content is given. */
export function withLock(content?: string | Uint8Array) {
  const folder = tempFolder();
  const file = join(folder, LOCK_FILE);
  if (content !== undefined) writeFileSync(file, content);
  return { folder, file, text: () => readFileSync(file, 'utf8') };
}

export function faultOf(action: () => unknown) {
  try {
    action();
  } catch (error) {
    if (error instanceof LockError) return error.fault;
    throw error;
  }
  return undefined;
}
