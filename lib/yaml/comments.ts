import { at, type FieldPath, type Json, type JsonObject } from '../base/json';

// A symbol is invisible to JSON, to hashes and to the rules, and a registered one survives two installed copies.
const COMMENTS = Symbol.for('cdk8s-rollouts.comments');

/** By key, or by index in a list. */
export type Comments = Readonly<Record<string | number, string | undefined>>;

type Commented = (JsonObject | Json[]) & { [COMMENTS]?: Comments };

/**
 * Has `emitYaml` end the line of a scalar with `# comment`, such as `{"$imagepolicy": "flux-system:web"}`.
 * `undefined` takes a comment away. A field that is missing, a map or a list gets none.
 *
 * The comment rides on the map or list that holds the scalar. It survives changes in place and `{ ...map }`, but no
 * deep copy, and `ApiObject.toJson()` makes one. So set it on the rendered object:
 * `adapt(apiObject, (object) => setComment(object, field, comment))`.
 */
export function setComment(root: JsonObject, field: FieldPath, comment: string | undefined): void {
  const holder: Json | undefined = at(root, ...field.slice(0, -1));
  const key = field.at(-1);
  if (typeof holder !== 'object' || holder === null || key === undefined) return;
  const commented: Commented = holder;
  commented[COMMENTS] = { ...commented[COMMENTS], [key]: comment?.replace(/[^ -~]+/g, ' ').trim() };
}

/** The comments on the members of a map or a list. */
export function commentsOn(holder: Commented): Comments | undefined {
  return holder[COMMENTS];
}
