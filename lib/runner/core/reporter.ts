import type { JsonObject } from '../../base/json';
import { clip } from '../../base/text';
import type { KubeObject } from '../../kube/object';
import { FIELD_MANAGER } from '../../protocol/conventions';
import type { World } from './world';

/** How one object names another as its owner or its subject. */
export function referenceTo({ apiVersion, kind, metadata }: KubeObject): JsonObject {
  return { apiVersion, kind, name: metadata.name, uid: metadata.uid };
}

/** Tells people what happens: in the log, and in Events on the runner's Job. */
export class Reporter {
  private readonly lastSaid = new Map<string, string>();

  constructor(
    private readonly world: World,
    private readonly job: KubeObject,
  ) {}

  /** Logs a line unless it is the same as the last on its subject, so that a long wait stays one line. */
  progress(subject: string, text: string): void {
    if (this.lastSaid.get(subject) !== text) this.world.log(`${subject}: ${text}`);
    this.lastSaid.set(subject, text);
  }

  async event(reason: string, message: string, type: 'Normal' | 'Warning' = 'Normal'): Promise<void> {
    this.world.log(clip(message, 4000));
    const { name, namespace } = this.job.metadata;
    const at = `${this.world.date().slice(0, 19)}Z`;
    const event = {
      metadata: { generateName: `${name}.` },
      involvedObject: { ...referenceTo(this.job), namespace },
      source: { component: FIELD_MANAGER },
      type,
      reason,
      message: message.slice(0, 1024),
      firstTimestamp: at,
      lastTimestamp: at,
      count: 1,
    };
    // One try: the work must not wait for an Event.
    const url = `/api/v1/namespaces/${namespace}/events`;
    const headers = { 'content-type': 'application/json' };
    await this.world
      .api({ method: 'POST', url, headers, body: JSON.stringify(event), timeoutMs: 3000 })
      .catch(() => {});
  }
}
