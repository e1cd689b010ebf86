import { describeRef, ROLE } from '../delivery/conventions';
import { type Ledger, ledgerData, parseLedger } from '../delivery/ledger';
import type { ObjectRef } from '../delivery/plan';
import { type KubeObject, mapAt, textAt } from '../manifest/object';
import { LockLost, Verdict } from './endings';
import { hasStatus, Kube } from './kube';
import type { World } from './world';

// In polls. A holder renews well before others may take over, and writes nothing else once it is late.
const RENEW_AFTER = 2.5;
const STALE_AFTER = 10;

/** The ledger, held under its lock. Each save is a compare-and-swap, so of two runners only one gets anywhere. */
export class LedgerStore {
  private renewed = 0;

  private constructor(
    private readonly world: World,
    private readonly ref: ObjectRef,
    private stored: KubeObject,
    readonly ledger: Ledger,
  ) {}

  /** Waits for the lock. It is free when released, or when its holder has not been seen to renew it: no clocks are compared. */
  static async acquire(world: World, ref: ObjectRef, pause: () => Promise<void>): Promise<LedgerStore> {
    const kube = new Kube(world);
    let watched = { holder: '', beat: -1, since: 0 };
    for (;;) {
      // Applying no data creates the ConfigMap, and cannot harm one that another runner has just created.
      const stored = (await kube.get(ref)) ?? (await kube.apply(ref, { metadata: { labels: { [ROLE]: 'ledger' } } }));
      const ledger = parseLedger(mapAt(stored, 'data'));
      if ('unreadable' in ledger) throw new Verdict(`The ledger, ${describeRef(ref)}, ${ledger.unreadable}`);

      const { lock } = ledger;
      if (lock && lock.holder !== world.identity) {
        if (lock.holder !== watched.holder) world.log(`Waiting for the lock, which ${lock.holder} holds.`);
        if (lock.holder !== watched.holder || lock.beat !== watched.beat) watched = { ...lock, since: world.now() };
        if (world.now() - watched.since < STALE_AFTER * world.pollMs) {
          await pause();
          continue;
        }
      }

      ledger.lock = { holder: world.identity, beat: 0 };
      const store = new LedgerStore(world, ref, stored, ledger);
      try {
        await store.save();
        return store;
      } catch (error) {
        if (!(error instanceof LockLost)) throw error;
      }
    }
  }

  /** For the owner reference of the Jobs that outlive a gate. */
  get object(): KubeObject {
    return this.stored;
  }

  /** Writes the ledger as it now stands, which also renews the lock. */
  async save(): Promise<void> {
    const kube = new Kube(this.world);
    const started = this.world.now();
    if (this.ledger.lock) this.ledger.lock.beat++;
    const data = ledgerData(this.ledger);
    const textOf = (object?: KubeObject): string | undefined => textAt(object, 'data', 'ledger.json');

    for (;;) {
      try {
        this.stored = await kube.replace(this.ref, { ...this.stored, data });
        break;
      } catch (error) {
        if (!hasStatus(error, 404, 409)) throw error;
      }
      // Either this very write arrived and its answer was lost, or only the metadata has changed, or the lock is gone.
      const live = await kube.get(this.ref);
      const hasArrived = textOf(live) === data['ledger.json'];
      if (!live || !(hasArrived || textOf(live) === textOf(this.stored))) throw new LockLost();
      this.stored = live;
      if (hasArrived) break;
    }
    this.renewed = started;
  }

  /** Renews the lock if that is due. When this returns, no other runner can hold it for several more polls. */
  async renew(): Promise<void> {
    if (this.world.now() - this.renewed >= RENEW_AFTER * this.world.pollMs) await this.save();
  }

  async release(): Promise<void> {
    this.ledger.lock = undefined;
    await this.save();
  }
}
