import { ApiObject, type Duration, type JsonPatch } from 'cdk8s';
import { Construct, type IConstruct } from 'constructs';
import * as z from 'zod';
import { formatDuration } from '../../lib/base/duration';
import { text } from '../../lib/base/schema';

/** A reference to another object: the construct that declares it, or its name if it is declared elsewhere. */
export type Reference = IConstruct | string;

/**
 * The main object of a construct: itself, or its child `Resource`.
 *
 * @internal
 */
export function apiObjectOf(value: unknown): ApiObject | undefined {
  if (!Construct.isConstruct(value)) return undefined;
  return ApiObject.isApiObject(value) ? value : apiObjectOf(value.node.defaultChild);
}

/**
 * A construct whose main object is of one of these kinds, or of any kind when none is given.
 *
 * @internal
 */
export function constructOf(...kinds: readonly string[]): z.ZodType<IConstruct> {
  return z.custom<IConstruct>(
    (value) => {
      const kind = apiObjectOf(value)?.kind;
      return kind !== undefined && (kinds.length === 0 || kinds.includes(kind));
    },
    `a construct that declares ${kinds.length === 0 ? 'one object' : `${/^(HTTP|[AEIOU])/.test(kinds[0] ?? '') ? 'an' : 'a'} ${kinds.join(' or ')}`}`,
  );
}

/** @internal */
export function referenceTo(...kinds: readonly string[]): z.ZodType<Reference> {
  // cdk8s-plus gives a construct with a name and no object for `Secret.fromSecretName` and the like.
  const imported = z.custom<IConstruct>(
    (value) => Construct.isConstruct(value) && !apiObjectOf(value) && typeof Reflect.get(value, 'name') === 'string',
    'a string',
  );
  return z.union([text, constructOf(...kinds), imported]);
}

/** @internal */
export function nameOf(reference: Reference): string;
/** @internal */
export function nameOf(reference: Reference | undefined): string | undefined;
export function nameOf(reference: Reference | undefined): string | undefined {
  if (typeof reference !== 'object') return reference;
  return apiObjectOf(reference)?.name ?? Reflect.get(reference, 'name');
}

// Not `instanceof`, which fails when two copies of cdk8s are installed.
function isDuration(value: unknown): value is Duration {
  const convert: unknown = typeof value === 'object' && value !== null && Reflect.get(value, 'toMilliseconds');
  return typeof convert === 'function' && Number.isFinite(millisOf(value as Duration));
}

/** @internal */
export const duration = z.custom<Duration>(isDuration, "cdk8s's Duration, such as Duration.seconds(30)");

/**
 * A Duration that `secondsOf` can convert with no loss.
 *
 * @internal
 */
export const wholeSeconds = duration.refine((value) => millisOf(value) % 1000 === 0, 'a Duration in whole seconds');

/** @internal */
export const positiveSeconds = wholeSeconds.refine((value) => millisOf(value) > 0, 'a Duration above zero');

/** @internal */
export function millisOf(value: Duration): number {
  return Math.round(value.toMilliseconds({ integral: false }));
}

/** @internal */
export function secondsOf(value: Duration): number;
/** @internal */
export function secondsOf(value: Duration | undefined): number | undefined;
export function secondsOf(value: Duration | undefined): number | undefined {
  return value && millisOf(value) / 1000;
}

/**
 * A Duration as controllers read it: `30s`, `2m`.
 *
 * @internal
 */
export function durationText(value: Duration): string;
/** @internal */
export function durationText(value: Duration | undefined): string | undefined;
export function durationText(value: Duration | undefined): string | undefined {
  return value && formatDuration(millisOf(value));
}

/** @internal */
export const jsonPatches = z.array(z.custom<JsonPatch>((value) => '_toJson' in Object(value), "cdk8s's JsonPatch"));
