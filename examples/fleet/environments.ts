import type { Service } from './catalog';

/** What the policy decides for one service in one environment. */
export interface Settings {
  readonly steps: readonly number[];
  readonly minReplicas: number;
  readonly maxReplicas: number;
  readonly maxLatencyMs: number;
}

export interface Environment {
  readonly name: string;
  /** How many kustomize-controllers share the work. They serve the keys `shard1`, `shard2` and so on. */
  readonly shards: number;
  settingsFor(service: Service): Settings;
  /** The exceptions, by service. */
  readonly overrides: Readonly<Record<string, Partial<Settings>>>;
}

export const ENVIRONMENTS: readonly Environment[] = [
  {
    name: 'staging',
    shards: 2,
    settingsFor: () => ({ steps: [50], minReplicas: 1, maxReplicas: 2, maxLatencyMs: 2000 }),
    overrides: {},
  },
  {
    name: 'production',
    shards: 4,
    settingsFor: ({ tier }) =>
      tier === 'critical'
        ? { steps: [1, 5, 10, 25, 50], minReplicas: 4, maxReplicas: 40, maxLatencyMs: 300 }
        : { steps: [10, 50], minReplicas: 2, maxReplicas: 10, maxLatencyMs: 500 },
    overrides: { 'checkout-1': { minReplicas: 12 }, 'media-7': { maxLatencyMs: 5000 } },
  },
];
