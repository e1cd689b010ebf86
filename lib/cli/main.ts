#!/usr/bin/env node

const { stdout, stderr, env } = process;

// A reader such as `head` may close the pipe early, which is not an error.
stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
});

const args = process.argv.slice(2);
const run: typeof import('./supervise').supervise = ['check', 'plan'].includes(args[0] ?? '')
  ? require('./supervise').supervise
  : require('./dispatch').dispatch;

void run(args, {
  cwd: process.cwd(),
  env,
  out: (text) => void stdout.write(text),
  err: (text) => void stderr.write(text),
  isTerminal: Boolean(stdout.isTTY),
  columns: stdout.columns,
  hasColor: Boolean(stdout.isTTY) && !env.NO_COLOR && env.TERM !== 'dumb',
}).then((code) => {
  process.exitCode = code;
});
