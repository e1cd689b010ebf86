import { dirname } from 'node:path';

/** The top folder of this package, whether the caller runs from source, compiled or from the bundle. */
export function packageFolder(): string {
  return dirname(require.resolve('cdk8s-rollouts/package.json'));
}
