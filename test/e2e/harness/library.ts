import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { Chart, Duration } from 'cdk8s';
import * as rollouts from 'cdk8s-rollouts';

/** This package, with the classes of the cdk8s that is installed beside it. */
export const CURRENT = { ...rollouts, Chart, Duration };

export type Library = typeof CURRENT;

/** Release 0.1.0, from the built checkout that `ROLLOUTS_E2E_PREVIOUS` names. */
export function previousRelease(): Library {
  const load = createRequire(resolve(process.env.ROLLOUTS_E2E_PREVIOUS ?? '', 'package.json'));
  const { Chart, Duration } = load('cdk8s');
  return { ...load('./build/constructs/index.js'), Chart, Duration };
}
