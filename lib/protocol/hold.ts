import { listAt, textAt, toText } from '../base/json';
import type { KubeObject } from '../kube/object';
import { ROLLBACK } from './conventions';

/** What `rollouts rollback` notes on the gate's Kustomization of a chart, as JSON. */
export interface Hold {
  /** The commit that brought the version which is restored, and that version's hash. */
  readonly to: string;
  readonly version: string;
  /** The hashes of the versions that were rolled back since the hold began. */
  readonly replaced: readonly string[];
  /** The repositories whose tags that has changed. */
  readonly images: readonly string[];
}

export function holdOf(gate: KubeObject | undefined): Hold | undefined {
  const text = textAt(gate, 'metadata', 'annotations', ROLLBACK);
  if (text === undefined) return undefined;
  try {
    const hold = JSON.parse(text);
    const [to = '', version = ''] = [textAt(hold, 'to'), textAt(hold, 'version')];
    return { to, version, replaced: listAt(hold, 'replaced').map(toText), images: listAt(hold, 'images').map(toText) };
  } catch {
    // Whatever the annotation says, it holds the chart.
    return { to: '', version: '', replaced: [], images: [] };
  }
}

/** A commit's id as messages give it. */
export function shortCommit(sha: string): string {
  return sha.slice(0, 7);
}
