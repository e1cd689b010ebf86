import { kube } from '../../test/cluster/harness/cluster';
import { eventually } from '../../test/cluster/harness/eventually';
import { condition } from '../../test/cluster/harness/objects';
import { isReadyAt, KUSTOMIZATION, type Kustomization, reconcile } from '../../test/e2e/harness/flux';

export const PATIENT = { timeout: 900_000, interval: 100 };

/** The Kustomizations of a namespace, from one watch, so that waiting puts no load on the API server. */
export class Watched {
  private readonly all = new Map<string, Kustomization>();
  readonly stop: () => void;

  constructor(namespace: string) {
    this.stop = kube.watch<Kustomization>(KUSTOMIZATION, { namespace }, (one) => this.all.set(one.metadata.name, one));
  }

  isReady(name: string, sha: string): boolean {
    const one = this.all.get(name);
    return one !== undefined && isReadyAt(one, sha);
  }

  /**
   * Waits until the root, and the gate and the release of each chart, are ready at a commit. Flux looks at a waiting
   * release only every 30 seconds. With `wake`, it is asked to look as soon as the gate is ready.
   */
  async settled(charts: readonly string[], sha: string, { wake }: { readonly wake: boolean }): Promise<void> {
    const names = ['root', ...charts.flatMap((chart) => [`${chart}-gate`, chart])];
    const woken = new Set<string>();
    await eventually(async () => {
      for (const chart of wake ? charts : []) {
        const release = this.all.get(chart);
        if (!release || woken.has(chart) || !this.isReady(`${chart}-gate`, sha)) continue;
        if (condition(release, 'Ready')?.reason !== 'DependencyNotReady') continue;
        woken.add(chart);
        await reconcile(release);
      }
      const late = names.find((name) => !this.isReady(name, sha));
      if (late === undefined) return;
      const one = this.all.get(late);
      throw new Error(`${late} is not ready at ${sha}: ${one && condition(one, 'Ready')?.message}`);
    }, PATIENT);
  }
}
