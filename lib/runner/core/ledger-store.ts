import { mapAt, textAt } from '../../base/json';
import type { KubeObject } from '../../kube/object';
import type { ObjectRef } from '../../kube/object-ref';
import { describeRef } from '../../kube/object-ref';
import { ROLE } from '../../protocol/conventions';
import { emptyLedger, type Ledger, ledgerData, parseLedger } from '../../protocol/ledger';
import { GateFailed, LockLost } from './endings';
import { hasStatus, Kube } from './kube';
import type { World } from './world';

// In polls. A holder renews well before others may take over, and writes nothing else once it is late.
const RENEW_AFTER = 2.5;
const STALE_AFTER = 10;

/** The ledger, held under its lock. Each save is a compare-and-swap, so of two runners only one gets anywhere. */
export class LedgerStore {
  /** As of the last `acquire`, with all that the runner has changed since. */
  ledger: Ledger = emptyLedger();
  private stored?: KubeObject;
  private renewed = 0;

  constructor(
    private readonly world: World,
    private readonly ref: ObjectRef,
  ) {}

  /** The ledger as it stands, without its lock, if it can be read. */
  async peek(): Promise<Ledger | undefined> {
    const ledger = parseLedger(mapAt(await new Kube(this.world).get(this.ref), 'data'));
    return 'unreadable' in ledger ? undefined : ledger;
  }

  /** Waits for the lock. It is free when released, or when its holder has not been seen to renew it: no clocks are compared. */
  async acquire(pause: () => Promise<void>): Promise<void> {
    const { world, ref } = this;
    let watched = { holder: '', beat: -1, since: 0 };
    for (;;) {
      this.stored = await this.read();
      const ledger = parseLedger(mapAt(this.stored, 'data'));
      if ('unreadable' in ledger) throw new GateFailed(`The ledger, ${describeRef(ref)}, ${ledger.unreadable}`);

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
      this.ledger = ledger;
      try {
        return await this.save();
      } catch (error) {
        if (!(error instanceof LockLost)) throw error;
      }
    }
  }

  private async read(): Promise<KubeObject> {
    const kube = new Kube(this.world);
    const live = await kube.get(this.ref);
    if (!this.stored) {
      // Applying no data creates the ConfigMap, and cannot harm one that another runner has just created.
      return live ?? kube.apply(this.ref, { metadata: { labels: { [ROLE]: 'ledger' } } });
    }
    if (live) return live;
    throw new GateFailed(
      `The ledger, ${describeRef(this.ref)}, was deleted in mid-run, and a new one would repeat finished work. ` +
        `Restore it and delete Job ${this.world.job}, or commit a \`baseline\`.`,
    );
  }

  /** For the owner reference of the Jobs that outlive a gate. */
  get object(): KubeObject {
    return this.stored as KubeObject;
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

  /** Renews the lock if that is due. When this returns, no other runner can hold it for some more polls. */
  async renew(): Promise<void> {
    const age = (): number => (this.world.now() - this.renewed) / this.world.pollMs;
    if (age() >= RENEW_AFTER) await this.save();
    // An answer that comes this late says nothing of who holds the lock now.
    while (age() >= STALE_AFTER - RENEW_AFTER) await this.save();
  }

  async release(): Promise<void> {
    this.ledger.lock = undefined;
    await this.save();
  }
}
