import { mkdirSync, mkdtempSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type MessagePort, receiveMessageOnPort, workerData } from 'node:worker_threads';
import type { BuildOutput, Kustomize, OfflineBuild } from './kustomize';

// The reader is synchronous. So the command line runs it in a second thread, and the main thread supervises it:
// it runs kustomize several times at once, and cleans up after a signal. This is the reader's side of that.

export interface Supervisor {
  /** Takes each `BuildRequest`, and gives a `BuildReply`. */
  readonly port: MessagePort;
  /** Counts the replies, so that the reader can sleep until the next. */
  readonly replies: Int32Array;
  /** A folder that the supervisor removes however the run ends. It is made when it is first needed. */
  readonly scratch: string;
}

export interface BuildRequest {
  readonly id: number;
  readonly kustomize: Kustomize;
  readonly build: OfflineBuild;
}

export interface BuildReply {
  readonly id: number;
  readonly output: BuildOutput | Error;
}

/** There is none in the main thread. */
export const supervisor: Supervisor | undefined = workerData?.supervisor;

const received = new Map<number, BuildReply['output']>();
let requests = 0;

/** Asks for a build, and gives a function that waits for it. Call that once at most. */
export function requestBuild({ port, replies }: Supervisor, request: Omit<BuildRequest, 'id'>): () => BuildOutput {
  const id = requests++;
  port.postMessage({ ...request, id });
  return () => {
    for (;;) {
      const output = received.get(id);
      received.delete(id);
      if (output instanceof Error) throw output;
      if (output) return output;
      const count = Atomics.load(replies, 0);
      const reply: BuildReply | undefined = receiveMessageOnPort(port)?.message;
      if (reply) received.set(reply.id, reply.output);
      else Atomics.wait(replies, 0, count);
    }
  };
}

/** A new folder, which the caller removes. In `scratch`, it also goes if the run is interrupted. */
export function temporaryFolder(prefix: string, scratch = supervisor?.scratch): string {
  if (scratch) mkdirSync(scratch, { recursive: true, mode: 0o700 });
  return realpathSync(mkdtempSync(join(scratch ?? tmpdir(), prefix)));
}
