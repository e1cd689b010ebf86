import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { accepts } from './accepts';
import type { FieldPath } from './json';
import { isDnsLabel, isDnsSubdomain } from './names';
import { suggest } from './suggest';

// A schema checks shapes: types, closed sets and unknown keys. What a value means in the cluster is for the rules.
// The message given to a custom check, a refinement or a pattern says what is expected: 'a Duration'.

export interface ShapeFault {
  readonly rule: 'props/unknown' | 'props/missing' | 'props/invalid';
  readonly path: FieldPath;
  readonly value: unknown;
  readonly message: string;
  readonly fix: string;
}

/** A schema for each key of a hand-written interface. */
export type Shape<T> = { readonly [K in keyof Required<T>]: z.ZodType<T[K]> };

/** The fix for each key that is real, but belongs somewhere else. */
export type Misplaced = Readonly<Record<string, string>>;

/** An object with no keys but those of `T`. The compiler keeps the schema and the interface in step. */
export function strict<T>(shape: Shape<T>, misplaced: Misplaced = {}): z.ZodType<T> {
  const keys = Object.keys(shape);
  const schema = z.strictObject(shape as z.ZodRawShape, {
    error: ({ code }) => {
      // An issue's message is the only part of it that a schema can set.
      if (code === 'unrecognized_keys') return JSON.stringify({ keys, misplaced });
      return code === 'invalid_type' ? `an object { ${keys.join(', ')} }` : undefined;
    },
  });
  return schema as z.ZodType<unknown> as z.ZodType<T>;
}

export const text = z.string().min(1, 'text that is not empty');
export const textMap = z.record(z.string(), z.string());
export const count = z.int().min(0);
export const port = z.int().min(1).max(65535);
export const dnsLabel = z.string().refine(isDnsLabel, "at most 63 lower-case letters, digits and '-'");
export const objectName = z.string().refine(isDnsSubdomain, "a name of lower-case letters, digits, '-' and '.'");
export const httpUrl = z.string().refine((url) => /^https?:\/\/[^\s/]\S*$/.test(url), 'an http:// or https:// URL');

/** Every way in which a value does not match a schema. */
export function shapeFaults(schema: z.ZodType, value: unknown): ShapeFault[] {
  if (accepts(schema, value)) return [];
  const result = schema.safeParse(value);
  if (result.success) return [];
  const faults = result.error.issues.flatMap((issue) => explain(issue, [], value));
  // A misspelt key is one mistake, though the right one is missing too.
  const isMisspelt = ({ path }: ShapeFault): boolean =>
    faults.some(
      (other) => other.fix === didYouMean(path.at(-1)) && isDeepStrictEqual(other.path.slice(0, -1), path.slice(0, -1)),
    );
  return faults.filter((fault) => fault.rule !== 'props/missing' || !isMisspelt(fault));
}

function keysOf({ message }: z.core.$ZodIssueUnrecognizedKeys): { keys: string[]; misplaced: Misplaced } {
  return JSON.parse(message);
}

function didYouMean(key: string | number | undefined): string {
  return `Did you mean '${key}'?`;
}

function explain(issue: z.core.$ZodIssue, parent: FieldPath, root: unknown): ShapeFault[] {
  const path = [...parent, ...issue.path.map((step) => (typeof step === 'symbol' ? String(step) : step))];

  if (issue.code === 'unrecognized_keys') {
    const { keys, misplaced } = keysOf(issue);
    return issue.keys.flatMap((key) => {
      const value = valueAt(root, [...path, key]);
      const meant = suggest(key, keys);
      const usual = meant ? didYouMean(meant) : `Remove it. The keys here are: ${keys.join(', ')}.`;
      const fix = (Object.hasOwn(misplaced, key) && misplaced[key]) || usual;
      return { rule: 'props/unknown', path: [...path, key], value, message: `There is no '${key}' here.`, fix };
    });
  }

  if (issue.code === 'invalid_union') {
    // The branch that the value is nearest to gives better advice than a list of all branches.
    const near = issue.errors.filter((branch) => !branch.some(isMismatch)).sort((a, b) => distance(a) - distance(b));
    if (near[0]) return near[0].flatMap((inner) => explain(inner, path, root));
  }

  const value = valueAt(root, path);
  const fix = `Give ${expectation(issue, value)}.`;
  if (value === undefined) return [{ rule: 'props/missing', path, value, message: 'This is required.', fix }];
  return [{ rule: 'props/invalid', path, value, message: 'This value is not accepted.', fix }];
}

/** Whether the value is of another kind altogether, rather than wrong in some part. */
function isMismatch(issue: z.core.$ZodIssue): boolean {
  if (issue.path.length > 0) return false;
  if (issue.code === 'invalid_union') return issue.errors.every((branch) => branch.some(isMismatch));
  return ['invalid_type', 'invalid_value', 'custom'].includes(issue.code);
}

/** Keys tell which variant was meant, so an unknown key counts most, and a misspelt one not at all. */
function distance(branch: readonly z.core.$ZodIssue[]): number {
  const costs = branch.flatMap((issue) =>
    issue.code === 'unrecognized_keys' ? issue.keys.map((key) => (suggest(key, keysOf(issue).keys) ? 0 : 2)) : 1,
  );
  return costs.reduce<number>((sum, cost) => sum + cost, 0);
}

const TYPE_NAMES: Readonly<Record<string, string>> = {
  string: 'a string',
  number: 'a finite number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  tuple: 'a list',
  object: 'an object',
  record: 'an object',
  never: 'no value here',
  undefined: 'no value here',
};

function expectation(issue: z.core.$ZodIssue, value: unknown): string {
  const isStock = /^(Invalid|Too (small|big))/.test(issue.message);
  if (!isStock) return issue.message;

  switch (issue.code) {
    case 'invalid_type':
      return TYPE_NAMES[issue.expected] ?? issue.expected;
    case 'invalid_value':
      return oneOf(issue.values, value);
    case 'too_small':
      if (issue.origin === 'array') return `a list of at least ${issue.minimum}`;
      if (issue.origin === 'string') return `text of at least ${issue.minimum} characters`;
      return `a number ${issue.inclusive ? 'of at least' : 'above'} ${issue.minimum}`;
    case 'too_big':
      if (issue.origin === 'array') return `a list of at most ${issue.maximum}`;
      if (issue.origin === 'string') return `text of at most ${issue.maximum} characters`;
      return `a number ${issue.inclusive ? 'of at most' : 'below'} ${issue.maximum}`;
    case 'invalid_key':
      return `a key that is ${issue.issues.map((inner) => expectation(inner, undefined)).join(' and ')}`;
    case 'invalid_union': {
      if ('options' in issue && Array.isArray(issue.options)) return oneOf(issue.options, value);
      const choices = issue.errors.flatMap((branch) => branch.filter(isMismatch));
      return [...new Set(choices.map((inner) => expectation(inner, value)))].join(', or ');
    }
    default:
      return `a valid value (${issue.message})`;
  }
}

function oneOf(values: readonly unknown[], given: unknown): string {
  const choices = values.filter((value) => value !== undefined);
  const listed = choices.map((value) => (typeof value === 'string' ? `'${value}'` : String(value))).join(', ');
  if (choices.length === 1) return listed;
  const meant = typeof given === 'string' ? suggest(given, choices.map(String)) : undefined;
  return meant ? `'${meant}', or another of ${listed}` : `one of ${listed}`;
}

function valueAt(root: unknown, path: FieldPath): unknown {
  return path.reduce<unknown>(
    (value, step) => (typeof value === 'object' && value !== null ? Reflect.get(value, step) : undefined),
    root,
  );
}
