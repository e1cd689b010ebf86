import { setTimeout as sleep } from 'node:timers/promises';
import type { Checkout } from './checkout';
import type { ChangeRequest, CommitCheck, Host, Mergeability, Merged, RequestText } from './host';

/** How long the host gets to work out whether a request can be merged. */
const POLLS = 10;
const POLL_MS = 2000;

/** One of our branches, and its request. There is at most one open at a time. */
export class Proposal {
  constructor(
    private readonly host: Host,
    private readonly checkout: Checkout,
    /** `check` is the name of the status that we post. */
    private readonly names: { readonly branch: string; readonly target: string; readonly check: string },
  ) {}

  /**
   * Makes the request say what HEAD says against `target`, the commit that it is made on. One that says so already is
   * not pushed again, which could cost it its approvals and start its checks anew.
   */
  async offer(target: string, text: RequestText): Promise<Offer> {
    const { host, checkout, names } = this;
    const found = await host.find(names.branch, names.target);
    if (found) {
      const sha = checkout.fetch(host, names.branch);
      const isSame = checkout.changeOf(sha, target) === checkout.changeOf('HEAD', target);
      if (isSame && (await host.mergeabilityOf(found)).state !== 'outdated') return { ...found, sha };
    }
    checkout.replaceBranch(host, names.branch);
    if (found) await host.edit(found, text);
    return { ...(found ?? (await host.open(names.branch, names.target, text))), sha: checkout.commitOf('HEAD') };
  }

  /** What a workflow's own token pushes starts no workflow, so the job reports on its commit itself. */
  report({ sha }: Pick<Offer, 'sha'>, state: CommitCheck['state'], description: string): Promise<void> {
    return this.host.setStatus(sha, { name: this.names.check, state, description });
  }

  async merge(offer: Offer): Promise<Merged> {
    const isSettled = ({ sha, state }: Mergeability): boolean => sha === offer.sha && state !== 'checking';
    for (let poll = 1; poll < POLLS && !isSettled(await this.host.mergeabilityOf(offer)); poll++) await sleep(POLL_MS);
    const merged = await this.host.merge(offer, offer.sha);
    if (merged.ok) this.checkout.deleteBranch(this.host, this.names.branch);
    return merged;
  }

  async current(): Promise<Offer | undefined> {
    const found = await this.host.find(this.names.branch, this.names.target);
    return found && { ...found, sha: this.checkout.fetch(this.host, this.names.branch) };
  }

  /** Closes the request if there is one, and gives it. */
  async withdraw(): Promise<ChangeRequest | undefined> {
    const found = await this.host.find(this.names.branch, this.names.target);
    if (!found) return undefined;
    await this.host.close(found);
    this.checkout.deleteBranch(this.host, this.names.branch);
    return found;
  }
}

export interface Offer extends ChangeRequest {
  readonly sha: string;
}
