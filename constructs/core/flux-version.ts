import type { IConstruct } from 'constructs';
import { GATE_MINOR, isTooOldForRunner } from '../../lib/systems/flux/version';
import { refuse } from './check';
import { clusterOf } from './notes';

/** Says whether the stated Flux has `readyExpr` and version 1 of the image API, and reports it if not. */
export function checkFluxVersion(
  construct: IConstruct,
  what: string,
  rule: 'gate/unavailable' | 'images/unavailable',
): boolean {
  const cluster = clusterOf(construct);
  if (!isTooOldForRunner(cluster)) return true;
  const message = `${what} needs Flux 2.${GATE_MINOR} or later, and 'cluster.flux.version' is ${cluster.flux?.version}.`;
  refuse(construct, { rule, message, fix: 'Upgrade Flux, and state its new version.' });
  return false;
}
