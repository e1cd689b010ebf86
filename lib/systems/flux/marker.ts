import { type FieldPath, isMap } from '../../base/json';

export const MARKER_KEY = '$imagepolicy';

/** A comment for Flux's image automation: `# {"$imagepolicy": "flux-system:web:tag"}`. */
export interface Marker {
  /** The scalar that it follows. */
  readonly field: FieldPath;
  /** The comment as written, without its `#`. */
  readonly comment: string;
  /** Missing where Flux would ignore the comment as malformed. Without a `part`, Flux writes the whole reference. */
  readonly policy?: { readonly namespace: string; readonly name: string; readonly part?: 'name' | 'tag' | 'digest' };
}

export function parseMarker(field: FieldPath, comment: string): Marker {
  const [, namespace, name, part] = /^([^:\s]+):([^:\s]+)(?::(name|tag|digest))?$/.exec(referenceIn(comment)) ?? [];
  if (namespace === undefined || name === undefined) return { field, comment };
  return { field, comment, policy: { namespace, name, part: part as 'name' | 'tag' | 'digest' | undefined } };
}

function referenceIn(comment: string): string {
  try {
    const parsed: unknown = JSON.parse(comment.replace(/^#+/, ''));
    return isMap(parsed) && typeof parsed[MARKER_KEY] === 'string' ? parsed[MARKER_KEY] : '';
  } catch {
    return '';
  }
}
