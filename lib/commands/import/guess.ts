import { parseDuration } from '../../base/duration';
import { isMap, type Json, type JsonObject } from '../../base/json';
import { Code, type Fields, type Value } from './syntax';

// Props are guessed from an object of any shape. A guess need not be right or whole: the construct is then run, a prop
// that it refuses is dropped, and whatever it leaves different becomes a patch.

/** A construct that may give an object. */
export interface Guess {
  readonly className: string;
  readonly id: string;
  readonly props: Fields;
}

export function fieldsOf(value: Json | undefined): JsonObject {
  return isMap(value) ? value : {};
}

/** Translates each item of a list, and leaves all else out. */
export function each(list: Json | undefined, translate: (item: JsonObject) => Value): Value[] | undefined {
  return Array.isArray(list) ? list.map((item) => translate(fieldsOf(item))) : undefined;
}

export function unlessEmpty(fields: Fields): Fields | undefined {
  return Object.values(fields).some((value) => value !== undefined) ? fields : undefined;
}

export function millis(amount: Json | undefined): Code | undefined {
  if (typeof amount !== 'number' || amount < 0) return undefined;
  if (amount > 0 && amount % 60_000 === 0) return Code.call(['Duration', 'minutes'], amount / 60_000);
  return amount % 1000 === 0
    ? Code.call(['Duration', 'seconds'], amount / 1000)
    : Code.call(['Duration', 'millis'], amount);
}

export function seconds(amount: Json | undefined): Code | undefined {
  return typeof amount === 'number' ? millis(amount * 1000) : undefined;
}

/** From a Go duration such as `30s`. */
export function duration(text: Json | undefined): Code | undefined {
  return typeof text === 'string' ? millis(parseDuration(text)) : undefined;
}
