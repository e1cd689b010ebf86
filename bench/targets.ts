import type { Figures } from './measure';

export interface Target {
  readonly what: string;
  /** `NaN` if the run left out a size that it needs. */
  readonly figure: number;
  readonly sense: 'at most' | 'at least';
  readonly limit: number;
}

/** Each target, with its figure from the fleets of each size and from the `other` runs. */
export function targetsOf(bySize: ReadonlyMap<number, Figures>, other: Figures): Target[] {
  const wall = (name: string, size?: number): number =>
    (size === undefined ? other : bySize.get(size))?.get(name)?.wall ?? Number.NaN;
  const memory = (name: string, size: number): number => bySize.get(size)?.get(name)?.memory ?? Number.NaN;
  const ratio = (name: string, peer: string, size?: number): number => wall(name, size) / wall(peer, size);
  const fromNothing = (size: number): number => wall('empty', size) / (wall('helm', size) + wall('floor', size));
  const atMost = (limit: number, what: string, figure: number): Target => ({ what, figure, sense: 'at most', limit });
  const atLeast = (limit: number, what: string, figure: number): Target => ({ what, figure, sense: 'at least', limit });

  return [
    atMost(1.25, 'Canary services against Helm, 1,000', ratio('daily', 'helm', 1000)),
    atMost(0.9, 'Canary services against Helm, 5,000', ratio('daily', 'helm', 5000)),
    atLeast(3, 'Times faster than stock cdk8s, 1,000', ratio('stock', 'daily', 1000)),
    atLeast(20, 'Times faster than stock cdk8s, 5,000', ratio('stock', 'daily', 5000)),
    atMost(1, 'Empty folder against Helm plus floor, 1,000', fromNothing(1000)),
    atMost(1, 'Empty folder against Helm plus floor, 5,000', fromNothing(5000)),
    atMost(11, 'Canary services, 5,000 against 500', wall('daily', 5000) / wall('daily', 500)),
    atMost(500, 'Canary services, peak MB at 5,000', Math.max(memory('daily', 5000), memory('empty', 5000))),
    atMost(2.5, 'Gated against Canary services, 1,000', ratio('gated', 'daily', 1000)),
    atMost(400, 'Gated services, peak MB at 1,000', memory('gated', 1000)),
    atMost(5.5, 'Gated services, 5,000 against 1,000', wall('gated', 5000) / wall('gated', 1000)),
    atMost(1, '`set-image` against synth', ratio('set-image', 'synth')),
    atMost(1, '`advance` with nothing to move against synth', ratio('idle', 'synth')),
    atMost(1, '`advance` of one chart against synth', ratio('move', 'synth')),
    atMost(11, 'Chain of 2,000 charts against 200', ratio('chain 2000', 'chain 200')),
    atMost(11, 'Upgrade of 200 versions against 20', ratio('versions 200', 'versions 20')),
    atMost(0.5, '`rollouts synth` against `cdk8s synth`', ratio('rollouts synth', 'cdk8s synth')),
    atMost(2, '`rollouts --help` against bare Node', ratio('rollouts --help', 'node')),
  ];
}
