#!/usr/bin/env node
import { dispatch } from './dispatch';

const { stdout, stderr, env } = process;

// A reader such as `head` may close the pipe early, which is not an error.
stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
});

void dispatch(process.argv.slice(2), {
  cwd: process.cwd(),
  env,
  out: (text) => void stdout.write(text),
  err: (text) => void stderr.write(text),
  isTerminal: Boolean(stdout.isTTY),
  hasColor: Boolean(stdout.isTTY) && !env.NO_COLOR && env.TERM !== 'dumb',
}).then((code) => {
  process.exitCode = code;
});
