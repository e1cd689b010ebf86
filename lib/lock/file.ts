import {
  closeSync,
  existsSync,
  fchmodSync,
  fsyncSync,
  openSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { decodeText } from '../base/text';
import { LockError } from './lock';

/** The text of a lock file, or `undefined` when there is none. */
export function readText(file: string): string | undefined {
  let bytes: Buffer;
  try {
    bytes = readFileSync(file);
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    const message = `The file cannot be read: ${(error as Error).message}.`;
    throw new LockError(file, {
      code: 'lock/cannot-read',
      message,
      fix: 'Check that it is a file and that you have permission to read it.',
    });
  }
  return textOf(bytes, file);
}

/** @throws LockError if the bytes are not text */
export function textOf(bytes: Buffer, file: string): string {
  const decoded = decodeText(bytes);
  if ('text' in decoded) return decoded.text;
  throw new LockError(file, { code: 'lock/damaged', ...decoded });
}

/**
 * Replaces a file in one step with what `produce` gives, unless that is `undefined`. As in Git, the draft beside it
 * also keeps a second writer out, so `produce` can read the file and lose nobody's edit.
 */
export function replaceText(file: string, produce: () => string | undefined): void {
  try {
    const target = existsSync(file) ? realpathSync(file) : file;
    const draft = `${target}.tmp`;
    const handle = openDraft(file, draft);
    let isMoved = false;
    try {
      if (!fill(handle, target, produce)) return;
      renameSync(draft, target);
      isMoved = true;
    } finally {
      // Once it has moved, a draft of that name is the next writer's.
      if (!isMoved) rmSync(draft, { force: true });
    }
  } catch (error) {
    if (codeOf(error) === undefined) throw error;
    const message = `The file cannot be written: ${(error as Error).message}.`;
    const fix = 'Check that its folder exists, has free space, and is writable.';
    throw new LockError(file, { code: 'lock/cannot-write', message, fix });
  }
}

function fill(handle: number, target: string, produce: () => string | undefined): boolean {
  try {
    const text = produce();
    if (text === undefined) return false;
    if (existsSync(target)) fchmodSync(handle, statSync(target).mode & 0o777);
    writeFileSync(handle, text);
    fsyncSync(handle);
    return true;
  } finally {
    closeSync(handle);
  }
}

const PAUSE_MS = 25;
const TIMEOUT_MS = 10_000;

function openDraft(file: string, draft: string): number {
  for (let waited = 0; waited < TIMEOUT_MS; waited += PAUSE_MS) {
    try {
      return openSync(draft, 'wx');
    } catch (error) {
      if (codeOf(error) !== 'EEXIST') throw error;
    }
    const made = statSync(draft, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    if (Date.now() - made > TIMEOUT_MS) break;
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, PAUSE_MS);
  }
  throw new LockError(file, {
    code: 'lock/busy',
    message: 'Another command is changing the file, or was killed while changing it.',
    fix: `If none is running, delete ${draft}.`,
  });
}

function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException).code;
}
