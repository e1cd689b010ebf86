import { RUNNER_IMAGE } from '../../../lib/synth/gate/runner-objects';

/** The images that the node has. Nothing can be pulled, since no registry can be reached. */
export const IMAGES = {
  pause: 'local.test/pause:1',
  /** The runner's default image by name, but with this machine's Node.js. */
  runner: `docker.io/library/${RUNNER_IMAGE}`,
  /** Node.js, busybox, and `test/node/apps` in `/apps`. */
  apps: 'local.test/apps:1',
  redis: 'local.test/redis:1',
  prometheus: 'local.test/prometheus:1',
} as const;

/** The tutorial's images by name, but with `test/node/apps/podinfo.ts` as their content. */
export const PODINFO = { repository: 'ghcr.io/stefanprodan/podinfo', tags: ['6.7.0', '6.7.1'] } as const;
