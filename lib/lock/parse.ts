import { formatPath, isMap } from '../base/json';
import { shapeFaults } from '../base/schema';
import { parseImage } from '../kube/image';
import { MARKER_KEY } from '../systems/flux/marker';
import { LockDocument } from './document';
import { FORMAT_VERSION, GROUP, lockSchema, markerFor, policyIn, type StoredImage, type StoredLock } from './format';
import { type Lock, LockError, type LockedImage, type Promotion } from './lock';

export interface ParsedLock {
  readonly document: LockDocument;
  readonly environments: ReadonlyMap<string, Lock>;
}

const RESTORE = 'Fix it, or restore the file from Git.';
const NO_BREAK_SPACE = { message: 'This line contains a no-break space (U+00A0).', fix: 'Type a plain space there.' };

/** @throws LockError on the first error. `file` is used only in its message. */
export function parseLock(text: string, file: string): ParsedLock {
  const lines = text.split('\n');
  const conflict = lines.findIndex((line) => /^(<{7}|={7}|>{7}|\|{7})( |$)/.test(line));
  if (conflict >= 0) {
    throw new LockError(file, {
      code: 'lock/merge-conflict',
      line: conflict + 1,
      message: 'The file has a merge conflict.',
      fix: 'Keep the tags that should run and the higher of two retry counts, remove the conflict markers, and synthesize.',
    });
  }

  // The version is checked first, since a newer format may break any rule of this one.
  const document = new LockDocument(text);
  const data = document.data();
  const [, version] = new RegExp(`^${GROUP}/v(\\d+)`).exec(isMap(data) ? String(data.apiVersion) : '') ?? [];
  if (Number(version) > FORMAT_VERSION) {
    throw new LockError(file, {
      code: 'lock/newer-format',
      line: document.lineOf(['apiVersion']),
      message: `The file has format ${version}, and this cdk8s-rollouts reads formats up to ${FORMAT_VERSION}.`,
      fix: 'Upgrade cdk8s-rollouts to the version that wrote it.',
    });
  }

  const damaged: Damaged = (line, message, fix) => {
    const isPasted = /^[^#]*\u00a0/.test(lines[line - 1] ?? '');
    return new LockError(file, { code: 'lock/damaged', line, ...(isPasted ? NO_BREAK_SPACE : { message, fix }) });
  };
  const syntax = document.syntaxFault();
  if (syntax) throw damaged(syntax.line, `The YAML cannot be used. ${syntax.message}.`, RESTORE);
  if (!isMap(data)) {
    const message = data === undefined ? 'The file is empty.' : 'The file is not a lock.';
    throw damaged(1, message, 'Restore it from Git, or delete it to start with nothing locked.');
  }
  const faults = shapeFaults(lockSchema, data);
  // A misspelt key is also reported as missing. The misspelling is the more useful error.
  const fault = faults.find(({ rule }) => rule === 'props/unknown') ?? faults[0];
  if (fault) {
    const given = typeof fault.value === 'string' ? ` = '${fault.value}'` : '';
    throw damaged(document.lineOf(fault.path), `${formatPath(fault.path)}${given}: ${fault.message}`, fault.fix);
  }
  return { document, environments: environmentsIn(data as unknown as StoredLock, document, damaged) };
}

type Damaged = (line: number, message: string, fix: string) => LockError;

function environmentsIn(stored: StoredLock, document: LockDocument, damaged: Damaged): Map<string, Lock> {
  const markedLines = new Map<string, number>();

  const lockedImage = (environment: string, repository: string, entry: StoredImage): LockedImage => {
    const path = ['environments', environment, 'images', repository];
    for (const [key, reference] of Object.entries(entry)) {
      if (reference === undefined || parseImage(reference)?.repository === repository) continue;
      const fix = "Give an image of that repository, and check that its marker names that repository's policy.";
      throw damaged(document.lineOf([...path, key]), `'${reference}' is not an image of '${repository}'.`, fix);
    }

    const policy = policyIn(document.commentAt([...path, 'image']) ?? '');
    if (policy) {
      const line = document.lineOf([...path, 'image']);
      if (markedLines.has(policy)) {
        // Flux knows nothing of environments: staging's automation would move production's tag.
        const message = `The policy '${policy}' marks two entries, so whichever cluster has it would change both.`;
        throw damaged(line, message, 'Give each image of each environment a policy with a name of its own.');
      }
      markedLines.set(policy, line);
    }
    const { tag = '', digest } = parseImage(entry.hold ?? entry.image) ?? {};
    return { tag, ...(digest && { digest }), ...(policy && { policy }), ...(entry.hold && { hold: true }) };
  };

  const environments = mapOf(
    stored.environments,
    (environment, name): Lock => ({
      ...(environment?.follows?.length && { follows: environment.follows }),
      images: mapOf(environment?.images, (entry, repository) => lockedImage(name, repository, entry)),
      retries: mapOf(environment?.retries, Number),
      promotions: mapOf(
        environment?.promotions,
        ({ candidate, steps, full }): Promotion => ({
          candidate,
          steps: Number(steps),
          ...(full === 'true' && { full: true }),
        }),
      ),
    }),
  );

  const known = new Set(markedLines.values());
  const stray = document.linesCommented(MARKER_KEY).find((line) => !known.has(line));
  if (stray === undefined) return environments;
  const fix = `Keep markers on 'image' lines alone, written exactly as #${markerFor('NAMESPACE:POLICY')}.`;
  throw damaged(stray, 'Flux would ignore this marker, or write something there that does not belong.', fix);
}

function mapOf<T, U>(record: Record<string, T> | undefined, read: (value: T, key: string) => U): Map<string, U> {
  return new Map(Object.entries(record ?? {}).map(([key, value]) => [key, read(value, key)]));
}
