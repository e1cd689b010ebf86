import { afterAll, beforeAll, onTestFinished } from 'vitest';
import type { OpenRollout } from '../../../lib/protocol/ledger';
import {
  type Delivery,
  eventually,
  type Prometheus,
  startDelivery,
  startKnative,
  startPrometheus,
  startTestApp,
  type TestApp,
} from '../harness';
import type { DeliveryOptions } from '../harness/delivery';
import type { KnativeOptions } from '../harness/knative';

/** All that a scenario needs. It does not know whether Flux and Knative are real or stand-ins. */
export interface Environment {
  readonly delivery: Delivery;
  /** The address at which the runner finds Prometheus. */
  readonly prometheus: string;
  readonly app: TestApp;
}

type StandInOptions = DeliveryOptions & { readonly knative?: Omit<KnativeOptions, 'namespace'> };

/** Keeps a Prometheus for the file. Gives a way to start an environment of stand-ins, which ends with its test. */
export function useStandIns(): (options?: StandInOptions) => Promise<Environment> {
  let prometheus: Prometheus;
  beforeAll(async () => {
    prometheus = await startPrometheus();
  });
  afterAll(() => prometheus?.stop());

  return async ({ knative, ...options } = {}) => {
    const delivery = await startDelivery(options);
    const app = startTestApp(prometheus, delivery.kube, delivery.namespace);
    onTestFinished(app.stop);
    onTestFinished(startKnative({ ...knative, namespace: delivery.namespace }).stop);
    return { delivery, prometheus: prometheus.url, app };
  };
}

export const PATIENCE = { timeout: 200_000 };

/** Waits until the ledger shows an open rollout that passes `check`. */
export function openRollout({ delivery }: Environment, check: (open: OpenRollout) => unknown, name = 'rollout') {
  return eventually(async () => {
    const open = (await delivery.ledger()).rollouts[name]?.open;
    if (!open || !check(open)) throw new Error(`The ledger has ${JSON.stringify(open)}, which fails ${check}`);
    return open;
  }, PATIENCE);
}

/** Gives a way to read the lines that the ledger's history gains from now on. */
export async function historyFromNow({ delivery }: Environment) {
  const since = (await delivery.ledger()).history.at(-1)?.at ?? '';
  return async (pattern = /./) =>
    (await delivery.ledger()).history
      .filter(({ at, event }) => at > since && pattern.test(event))
      .map(({ event }) => event);
}
