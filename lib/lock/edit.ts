import type { LockDocument } from './document';
import { markerFor, policyIn } from './format';
import type { Lock, LockEdit } from './lock';

/** Makes one edit in a document, given what its environment holds so far. The caller checks the result. */
export function applyEdit(document: LockDocument, environment: string, lock: Lock, edit: LockEdit): void {
  const base = ['environments', environment];
  switch (edit.type) {
    case 'set-image': {
      const { repository, tag, digest, hold } = edit;
      const path = [...base, 'images', repository];
      const reference = `${repository}:${tag}${digest === undefined ? '' : `@${digest}`}`;
      // During a hold, a marked line is left to Flux, which would overwrite it anyway.
      if (!hold || !lock.images.get(repository)?.policy) document.set([...path, 'image'], reference);
      if (hold) document.set([...path, 'hold'], reference);
      else document.delete([...path, 'hold']);
      return;
    }
    case 'mark-image': {
      if (lock.images.get(edit.repository)?.policy === edit.policy) return;
      const path = [...base, 'images', edit.repository, 'image'];
      const isUserComment = !policyIn(document.commentAt(path) ?? '');
      document.setComment(path, edit.policy === undefined ? undefined : markerFor(edit.policy), isUserComment);
      return;
    }
    case 'follow':
      if (edit.environments.length === 0) document.delete([...base, 'follows']);
      else if (String(lock.follows) !== String(edit.environments))
        document.setList([...base, 'follows'], edit.environments);
      return;
    case 'remove':
      document.delete([...base, edit.section, edit.key]);
      return;
    case 'retry':
      addSection(document, base, 'retries');
      document.set([...base, 'retries', edit.name], (lock.retries.get(edit.name) ?? 0) + 1);
      return;
    case 'promote': {
      addSection(document, base, 'promotions');
      const path = [...base, 'promotions', edit.name];
      const earlier = lock.promotions.get(edit.name);
      const kept = earlier?.candidate === edit.candidate ? earlier : undefined;
      document.set([...path, 'candidate'], edit.candidate);
      document.set([...path, 'steps'], (kept?.steps ?? 0) + (edit.full ? 0 : 1));
      if (edit.full || kept?.full) document.set([...path, 'full'], true);
      else document.delete([...path, 'full']);
    }
  }
}

/** Splits edits, in order, into runs in which no two concern one entry. The lock is read again only between runs. */
export function independentBatches(edits: readonly LockEdit[]): LockEdit[][] {
  const batches: Map<string, LockEdit>[] = [];
  for (const edit of edits) {
    const [last, entry] = [batches.at(-1), entryOf(edit)];
    if (last && !last.has(entry)) last.set(entry, edit);
    else batches.push(new Map([[entry, edit]]));
  }
  return batches.map((batch) => [...batch.values()]);
}

function entryOf(edit: LockEdit): string {
  if (edit.type === 'follow') return edit.type;
  if (edit.type === 'remove') return edit.key;
  return 'repository' in edit ? edit.repository : edit.name;
}

/**
 * Git takes changes to neighbouring lines for a conflict. The last line of `images` changes with a release, so a line
 * after it would keep that release from being reverted. The line `images:` never changes.
 */
function addSection(document: LockDocument, environment: readonly string[], section: string): void {
  document.addMapBefore([...environment, section], 'images');
}
