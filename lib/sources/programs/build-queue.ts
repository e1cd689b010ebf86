import { availableParallelism } from 'node:os';
import { startOffline } from './kustomize';
import { type BuildReply, type BuildRequest, type Supervisor, temporaryFolder } from './supervisor';

/** The reader cannot use the output of more than this, and each run of kustomize takes memory. */
const MAX_AT_ONCE = 8;

/** The supervisor's side: runs the builds that the reader asks for, in order, one on each core. */
export class BuildQueue {
  requested = 0;
  finished = 0;
  private readonly waiting: BuildRequest[] = [];
  private readonly running = new Set<Promise<void>>();
  private readonly freeFolders: string[] = [];
  private readonly stopped = new AbortController();
  private readonly limit = Math.min(availableParallelism(), MAX_AT_ONCE);

  constructor(private readonly link: Supervisor) {
    link.port.on('message', (request: BuildRequest) => {
      this.requested++;
      this.waiting.push(request);
      this.next();
    });
  }

  /** Ends the builds that are running, and starts no more. */
  async stop(): Promise<void> {
    this.link.port.close();
    this.stopped.abort();
    await Promise.all(this.running);
  }

  private next(): void {
    const request = this.running.size < this.limit && !this.stopped.signal.aborted && this.waiting.shift();
    if (!request) return;
    const run = this.serve(request).then(() => {
      this.running.delete(run);
      this.next();
    });
    this.running.add(run);
  }

  private async run({ kustomize, build }: BuildRequest): Promise<BuildReply['output']> {
    const copy = this.freeFolders.pop() ?? temporaryFolder('build-', this.link.scratch);
    const output = await startOffline(kustomize, build, copy, this.stopped.signal);
    if (output.ok) this.freeFolders.push(copy);
    return output;
  }

  private async serve(request: BuildRequest): Promise<void> {
    const { port, replies } = this.link;
    const output = await this.run(request).catch((error: Error) => error);
    this.finished++;
    port.postMessage({ id: request.id, output } satisfies BuildReply);
    Atomics.add(replies, 0, 1);
    Atomics.notify(replies, 0);
  }
}
