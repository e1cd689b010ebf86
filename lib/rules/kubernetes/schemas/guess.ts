import { at, type FieldPath, isMap, type Json } from '../../../base/json';
import { editDistance, suggest } from '../../../base/suggest';
import type { BuiltInShapes } from './built-in';
import type { Shape } from './shape';
import { hasType, type Level, type Mismatch, mismatchesIn } from './walk';

/** What the author of an undeclared field probably meant. */
export interface Guess {
  readonly kind: 'misspelt' | 'misplaced';
  /** The declared field, from the top of the object. */
  readonly field: FieldPath;
  /** False where a later release could well have added the field as it is written. */
  readonly isSure: boolean;
}

export function guessAt({ levels, value }: Mismatch, builtIn: BuiltInShapes): Guess | undefined {
  const guesses = [misspelt(levels, value), misplaced(levels, value, builtIn)];
  return guesses.find((guess) => guess?.isSure) ?? guesses.find(Boolean);
}

const pathOf = (levels: readonly Level[]): FieldPath => levels.map(({ step }) => step);

/**
 * New fields resemble old ones too: `clusterIPs` came after `clusterIP`, and `appProtocol` after `protocol`. But they
 * differ by a word or hold another type, and a slip of the hand does neither.
 */
function misspelt(levels: readonly Level[], value: Json): Guess | undefined {
  const { shape, value: map, step } = levels.at(-1) as Level;
  const key = String(step);
  const meant = suggest(key, shape.fields?.keys() ?? []);
  const declared = shape.fields?.get(meant ?? '');
  if (meant === undefined || !declared) return undefined;

  const [written, right] = [lettersOf(key), lettersOf(meant)];
  const isSure =
    written === right || (isSlip(written, right) && hasType(value, declared) && at(map, meant) === undefined);
  return { kind: 'misspelt', field: [...pathOf(levels.slice(0, -1)), meant], isSure };
}

const lettersOf = (key: string): string => key.toLowerCase().replace(/[-_]/g, '');

/** Two letters at the start or the end make another word, as in `min` and `max`, and so does a digit: `ipv4`, `ipv6`. */
function isSlip(written: string, right: string): boolean {
  if (written === `${right}s`) return true;
  if (right.length < 4 || /\d/.test(written)) return false;
  const hasSameEnds = written.startsWith(right.slice(0, 3)) && written.endsWith(right.slice(-1));
  return editDistance(written, right) <= (hasSameEnds && right.length >= 10 ? 2 : 1);
}

/** A container is three maps below the `spec` of a Deployment. */
const MAX_DEPTH = 3;

/** The nearest map above or below that declares the field, if the value would be valid there. */
function misplaced(levels: readonly Level[], value: Json, builtIn: BuiltInShapes): Guess | undefined {
  const key = String(levels.at(-1)?.step);
  const [own, ...above] = levels
    .flatMap((level, depth) => (level.shape.type === 'map' ? { ...level, path: pathOf(levels.slice(0, depth)) } : []))
    .reverse();
  if (!own) return undefined;
  const takesIt = ({ shape }: Place): boolean => {
    const declared = shape.fields?.get(key);
    return declared !== undefined && !mismatchesIn(value, declared);
  };
  const guess = (home: Place, isSure: boolean): Guess => ({
    kind: 'misplaced',
    field: [...home.path, key],
    isSure: isSure && at(home.value, key) === undefined,
  });

  // A pod and its containers each have a `securityContext`, with different fields.
  const name = own.path.at(-1);
  const namesake = above
    .slice(1)
    .flatMap(childrenOf)
    .find((place) => typeof name === 'string' && place.path.at(-1) === name && takesIt(place));
  if (namesake) return guess(namesake, true);

  let below: Place[] = [own];
  for (let depth = 0; depth < MAX_DEPTH; depth++) {
    below = below.flatMap(childrenOf);
    const homes = [...above.slice(depth, depth + 1), ...below].filter(takesIt);
    const home = homes.find((place) => place.value !== undefined);
    if (home) return guess(home, !couldBeNew(key, value, own, home, builtIn));
    // Of all the maps that the object could have and has not, only a single one nearby is a likely place.
    if (depth === 0 && homes[0] && !homes[1]) return guess(homes[0], typeof value === 'object');
  }
  return undefined;
}

/**
 * Kubernetes gives a pod's settings to its containers, and the reverse: `restartPolicy` in 1.28, `resources` in 1.32.
 * Each was a single value, or had a name that many types share.
 */
function couldBeNew(key: string, value: Json, own: Place, home: Place, builtIn: BuiltInShapes): boolean {
  const isInContainer = ({ path }: Place): boolean => path.some((step) => /^(\w+C|c)ontainers$/.test(String(step)));
  const isOfPod = ({ shape }: Place): boolean => shape.fields?.has('containers') === true;
  const isBetween = (isInContainer(own) && isOfPod(home)) || (isOfPod(own) && isInContainer(home));
  return isBetween && (typeof value !== 'object' || (isMap(value) && builtIn.usesOf(key) > 2));
}

/** A map that the schema declares. The object need not have it. */
interface Place {
  readonly shape: Shape;
  readonly value: Json | undefined;
  readonly path: FieldPath;
}

/** The maps one level down. The last item stands for a list, since a field that lost its indentation follows it. */
function childrenOf({ shape, value, path }: Place): Place[] {
  return [...(shape.fields ?? [])].flatMap(([key, inner]) => {
    const member = at(value, key);
    if (inner.fields) return { shape: inner, value: member, path: [...path, key] };
    if (inner.type !== 'list' || !inner.rest?.fields) return [];
    const last = Array.isArray(member) ? Math.max(member.length - 1, 0) : 0;
    return { shape: inner.rest, value: at(member, last), path: [...path, key, last] };
  });
}
