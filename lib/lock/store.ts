import { join } from 'node:path';
import { applyEdit, independentBatches } from './edit';
import { readText, replaceText, textOf } from './file';
import { NEW_LOCK } from './format';
import { DEFAULT_ENVIRONMENT, EMPTY_LOCK, LOCK_FILE, type Lock, type LockEdit, LockError } from './lock';
import { type ParsedLock, parseLock } from './parse';

/** Each environment's app reads the same lock. */
let lastRead: { readonly text: string; readonly environments: ReadonlyMap<string, Lock> } | undefined;

/**
 * Every environment of the lock in a folder. With no file there are none.
 *
 * @throws LockError
 */
export function readLocks(folder: string): ReadonlyMap<string, Lock> {
  const file = join(folder, LOCK_FILE);
  const text = readText(file);
  if (text === undefined) return new Map();
  if (lastRead?.text !== text) lastRead = { text, environments: parseLock(text, file).environments };
  return lastRead.environments;
}

/**
 * Every environment of a lock that is not in a folder, such as one from Git. `file` is used only in an error.
 *
 * @throws LockError
 */
export function parseLocks(content: string | Buffer, file: string = LOCK_FILE): ReadonlyMap<string, Lock> {
  return parseLock(textOf(Buffer.from(content), file), file).environments;
}

/**
 * One environment of the lock in a folder. What the file lacks is empty, and so is all with no file.
 *
 * @throws LockError
 */
export function readLock(folder: string, environment: string = DEFAULT_ENVIRONMENT): Lock {
  return readLocks(folder).get(environment) ?? EMPTY_LOCK;
}

export interface LockChange {
  readonly before: Lock;
  readonly after: Lock;
  /** Whether the file was written. Edits that change nothing leave it untouched, or absent. */
  readonly written: boolean;
}

/**
 * Makes all the edits to one environment, in order, or none of them.
 *
 * @throws LockError
 */
export function editLock(folder: string, environment: string | undefined, edits: readonly LockEdit[]): LockChange {
  const file = join(folder, LOCK_FILE);
  const key = environment ?? DEFAULT_ENVIRONMENT;
  const lockIn = ({ environments }: ParsedLock): Lock => environments.get(key) ?? EMPTY_LOCK;
  let change: LockChange = { before: EMPTY_LOCK, after: EMPTY_LOCK, written: false };

  replaceText(file, () => {
    let parsed = parseLock(readText(file) ?? NEW_LOCK, file);
    const [before, original] = [lockIn(parsed), parsed.document.toString()];
    for (const batch of independentBatches(edits)) {
      for (const edit of batch) applyEdit(parsed.document, key, lockIn(parsed), edit);
      parsed = parseEdited(parsed.document.toString(), file);
    }
    const text = parsed.document.toString();
    change = { before, after: lockIn(parsed), written: text !== original };
    return change.written ? text : undefined;
  });
  return change;
}

/** Validates an edit by parsing its result, so that no edit can write a file that cannot be read. */
function parseEdited(text: string, file: string): ParsedLock {
  try {
    return parseLock(text, file);
  } catch (error) {
    if (!(error instanceof LockError)) throw error;
    const { message, fix } = error.fault;
    throw new LockError(file, { code: 'lock/invalid-edit', message: `Nothing was changed. ${message}`, fix });
  }
}
