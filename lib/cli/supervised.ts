import { parentPort, workerData } from 'node:worker_threads';
import { dispatch } from './dispatch';
import type { Assignment, Said } from './supervise';

// The thread that `supervise` starts.

const { args, settings }: Assignment = workerData;
const say = (...said: Said): void => parentPort?.postMessage(said);

void dispatch(args, {
  ...settings,
  env: process.env,
  out: (text) => say('out', text),
  err: (text) => say('err', text),
}).then((code) => process.exit(code));
