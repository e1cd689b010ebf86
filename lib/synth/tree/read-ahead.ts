import { join } from 'node:path';
import { MessageChannel, type MessagePort, receiveMessageOnPort, Worker, workerData } from 'node:worker_threads';
import { packageFolder } from '../../base/package-folder';
import { readTree, type TreeFiles } from './write';

// Reading the last output takes as long as running the rules, so a second thread does it meanwhile.

interface Order {
  readonly readAhead: string;
  readonly port: MessagePort;
  readonly state: Int32Array;
}

const [IDLE, READING, OVER] = [0, 1, 2];

/** A thread that has run out of memory never says so. */
const PATIENCE_MS = 30_000;

/** Starts to read a tree, and gives a function that waits for it. That gives `undefined` if the thread could not. */
export function readAhead(root: string): () => TreeFiles | undefined {
  const { port1, port2: port } = new MessageChannel();
  const state = new Int32Array(new SharedArrayBuffer(4));
  try {
    const order: Order = { readAhead: root, port, state };
    const thisFile = join(packageFolder(), 'build/lib/synth/tree/read-ahead.js');
    const worker = new Worker(thisFile, { workerData: order, transferList: [port], execArgv: [] });
    worker.on('error', () => undefined).unref();
  } catch {
    // Threads can be forbidden, and a bundler leaves no file to start.
  }

  return () => {
    if (Atomics.compareExchange(state, 0, IDLE, OVER) !== IDLE) Atomics.wait(state, 0, READING, PATIENCE_MS);
    const files: TreeFiles | undefined = receiveMessageOnPort(port1)?.message;
    port1.close();
    return files;
  };
}

function serve({ readAhead: root, port, state }: Order): void {
  if (Atomics.compareExchange(state, 0, IDLE, READING) !== IDLE) return;
  try {
    port.postMessage(readTree(root));
  } finally {
    Atomics.store(state, 0, OVER);
    Atomics.notify(state, 0);
  }
}

if (require.main === module && workerData?.readAhead) serve(workerData);
