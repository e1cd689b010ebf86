import { clip } from '../../base/text';
import type { Release } from '../releases/release';

/** What became of a release in its environment. Times are in milliseconds, and each `detail` is whole sentences. */
export type Outcome =
  | {
      readonly state: 'passed';
      /** The start of its latest unbroken healthy time, which is never before its verdict. */
      readonly since: number;
      /** Where its healthy time ends. It is absent until the source has seen it replaced. */
      readonly seenUntil?: number;
      readonly detail: string;
    }
  /** Also a release that has passed, and is unhealthy since. */
  | { readonly state: 'failed'; readonly detail: string }
  /** Flux has it, and there is no verdict yet, or its health is in doubt for the moment. */
  | { readonly state: 'running'; readonly detail: string }
  /** It was not reached, was overtaken or is forgotten. `isError`: the source did not answer, or none was given. */
  | { readonly state: 'unknown'; readonly detail: string; readonly isError?: true };

export interface Evidence {
  /** Asks its source once for each release, and never rejects because a source is down. */
  outcomeOf(release: Release): Promise<Outcome>;
}

/** The evidence of all environments, some of which may have no source. */
export interface GivenEvidence extends Evidence {
  covers(environment: string | undefined): boolean;
}

/** A moment in a `detail`. Records in `live/` store it, so it is not relative to now. */
export function timeText(moment: number): string {
  return `${new Date(moment).toISOString().slice(0, 19).replace('T', ' ')} UTC`;
}

/** Text from a cluster, on one line and with a full stop. */
export function sentence(text: string): string {
  return clip(text.replace(/\s+/g, ' ').trim(), 500).replace(/[^.!?…]$/, '$&.');
}
