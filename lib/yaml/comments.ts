import type { FieldPath } from '../base/json';
import { entryIn } from '../base/maps';

/** A comment at the end of a scalar's line. A field that is missing, a map or a list gets none. */
export interface Comment {
  readonly field: FieldPath;
  /** Without its `#`, such as `{"$imagepolicy": "flux-system:web"}`. */
  readonly comment: string;
}

/** Comments in the shape of their document, so that the emitter needs no paths. */
export interface CommentTree {
  comment?: string;
  /** By key, or by index in a list. */
  readonly members: Map<string, CommentTree>;
}

/** Of two comments on one field, the later one wins. */
export function commentTree(comments: readonly Comment[]): CommentTree {
  const root: CommentTree = { members: new Map() };
  for (const { field, comment } of comments) {
    let tree = root;
    for (const step of field) tree = entryIn(tree.members, String(step), () => ({ members: new Map() }));
    tree.comment = comment.replace(/[^ -~]+/g, ' ').trim();
  }
  return root;
}
