import type { StoredChart } from '../../synth/stored/stored-chart';
import type { Backlog, Offer } from './offers';
import type { Obstacle } from './result';
import type { Clearance } from './upstream';

/** An offer that may move, as far as its own chart is concerned. */
export interface Choice {
  readonly offer: Offer;
  readonly evidence: readonly string[];
}

/** One chart's offers, gone through from the newest until one may move. It only ever steps back. */
export class Queue {
  choice?: Choice;
  /** Why the offers before the choice cannot move, the newest first. */
  readonly refused: (Obstacle & { readonly offer: Offer })[] = [];
  private next = 0;

  constructor(
    readonly name: string,
    readonly live: StoredChart | undefined,
    readonly backlog: Backlog,
    private readonly clear: (offer: Offer) => Promise<Clearance>,
  ) {}

  /** Gives up the choice for this reason, if there is one, and finds the next. */
  async stepBack(obstacle?: Obstacle): Promise<void> {
    if (this.choice && obstacle) this.refused.push({ ...obstacle, offer: this.choice.offer });
    this.choice = undefined;
    for (const offer of this.backlog.offers.slice(this.next)) {
      this.next++;
      const clearance = await this.clear(offer);
      if (clearance.ok) {
        this.choice = { offer, evidence: clearance.evidence };
        return;
      }
      this.refused.push({ cause: clearance.cause, reason: clearance.reason, offer });
    }
  }
}
