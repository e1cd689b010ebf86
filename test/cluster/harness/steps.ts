import { ApiObject, type Chart } from 'cdk8s';
import { type JobTaskOptions, Task } from 'cdk8s-rollouts';
import { type Delivery, type DeliveryOptions, startDelivery } from './delivery';
import type { TaskContext } from './kubelet/pod-worker';
import { ref } from './objects';

/** A container that the stand-in kubelet reports under this name. */
export function container(name: string, tag = '1'): { image: string; command: string[] } {
  return { image: `ghcr.io/acme/steps:${tag}`, command: ['step', name] };
}

export function step(name: string, options: Partial<JobTaskOptions> = {}): Task {
  return Task.job({ ...container(name), ...options });
}

/** Puts an object in a chart's release, by which a test sees which commit Flux has applied. */
export function mark(chart: Chart, release: string): ApiObject {
  const manifest = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: `${chart.node.id}-mark` } };
  return new ApiObject(chart, 'mark', { ...manifest, data: { release } });
}

/** A delivery that notes each step's pod. */
export interface StepDelivery extends Delivery {
  /** What a step does, by its name, as its exit code. @default - it succeeds at once */
  readonly behaviour: Map<string, (context: TaskContext) => number | Promise<number>>;
  /** Keeps a step running until the returned function is called. */
  hold(name: string): () => void;
  /** The names of the steps that have started since the last call. */
  ran(): string[];
  /** Commits, waits for the release, and gives the steps that ran. */
  passes(...commit: Parameters<Delivery['commit']>): Promise<string[]>;
  /** Commits, and gives the reason for which the gate fails. */
  refusal(...commit: Parameters<Delivery['commit']>): Promise<string>;
  /** The `mark` that is in the cluster. */
  applied(chart?: string): Promise<string | undefined>;
  /** The flat keys of the ledger. */
  watchable(): Promise<Record<string, string>>;
}

export async function startSteps(options: DeliveryOptions = {}): Promise<StepDelivery> {
  const started: string[] = [];
  const behaviour: StepDelivery['behaviour'] = new Map();
  const delivery = await startDelivery({
    ...options,
    task(pod, context) {
      const name = pod.spec.containers[0].command?.[1] ?? '';
      started.push(name);
      return behaviour.get(name)?.(context) ?? 0;
    },
  });
  const dataOf = async (name: string): Promise<Record<string, string>> =>
    (await delivery.kube.find(ref('v1/ConfigMap', name, delivery.namespace)))?.data ?? {};
  return {
    ...delivery,
    behaviour,
    hold(name) {
      let finish = (): void => {};
      const exit = new Promise<number>((resolve) => {
        finish = () => resolve(0);
      });
      behaviour.set(name, () => exit);
      return finish;
    },
    ran: () => started.splice(0),
    async passes(...commit) {
      await delivery.commit(...commit);
      await delivery.released();
      return started.splice(0);
    },
    async refusal(...commit) {
      await delivery.commit(...commit);
      return delivery.refused();
    },
    applied: async (chart = 'shop') => (await dataOf(`${chart}-mark`)).release,
    async watchable() {
      const { format: _format, 'ledger.json': _whole, ...keys } = await dataOf('shop-ledger');
      return keys;
    },
  };
}
