import { formatDuration } from '../../base/duration';

// Flagger's load tester hands these to a shell.

export interface HttpRequest {
  readonly url: string;
  readonly method?: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: string;
}

/** Any text as one word of a POSIX shell. */
function shellWord(text: string): string {
  return /^[\w%+,./:=@-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

function commandLine(words: readonly string[]): string {
  return words.map(shellWord).join(' ');
}

function option(flag: string, value: string | undefined): string[] {
  return value === undefined ? [] : [flag, value];
}

/** Sends `rate` requests a second from each of `connections` workers. */
export function loadCommand(request: HttpRequest, millis: number, rate: number, connections: number): string {
  // `hey` drops a Host that is given as a header.
  const headers = Object.entries(request.headers ?? {}).flatMap(([name, value]) =>
    name.toLowerCase() === 'host' ? ['-host', value] : ['-H', `${name}: ${value}`],
  );
  return commandLine([
    ...['hey', '-z', formatDuration(millis), '-q', String(rate), '-c', String(connections)],
    ...option('-m', request.method ?? (request.body === undefined ? undefined : 'POST')),
    ...option('-d', request.body),
    ...headers,
    request.url,
  ]);
}

/** Fails on a status of 400 or above, and on an answer that lacks `contains`. */
export function smokeCommand(request: HttpRequest, contains: string | undefined): string {
  const curl = commandLine([
    ...['curl', '-fsS', '--globoff'],
    ...option('-X', request.method),
    ...option('--data-raw', request.body),
    ...Object.entries(request.headers ?? {}).flatMap(([name, value]) => ['-H', `${name}: ${value}`]),
    request.url,
  ]);
  return contains === undefined ? curl : failFast(`${curl} | ${commandLine(['grep', '-F', '-e', contains])}`);
}

/** Without this, bash reports only the last command of a script or a pipe. */
export function failFast(script: string): string {
  return `set -eo pipefail; ${script}`;
}
