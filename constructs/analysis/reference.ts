import { Construct } from 'constructs';
import * as z from 'zod';
import { isMap } from '../../lib/base/json';
import { strict, text } from '../../lib/base/schema';
import { apiObjectOf, nameOf, type Reference, referenceTo } from '../core/values';

/** An object that is declared elsewhere. */
interface NameAndNamespace {
  /** The object's name in the cluster. */
  readonly name: string;

  /**
   * The object's namespace.
   *
   * @default - the namespace of the object that refers to it
   */
  readonly namespace?: string;
}

/** A reference to an object that may be in another namespace: its construct, its name, or its name and namespace. */
export type NamespacedReference = Reference | NameAndNamespace;

/** @internal */
export function namespacedReferenceTo(kind: string): z.ZodType<NamespacedReference> {
  return z.union([
    referenceTo(kind),
    plain('{ name, namespace }', strict<NameAndNamespace>({ name: text, namespace: text.optional() })),
  ]);
}

/**
 * An object schema that does not mistake a construct of the wrong kind for an object with the wrong keys.
 *
 * @internal
 */
export function plain<T>(expected: string, schema: z.ZodType<T>): z.ZodType<T> {
  return z
    .custom((value) => isMap(value) && !Construct.isConstruct(value), expected)
    .pipe(schema as z.ZodType<T, unknown>);
}

/** @internal */
export function locate(reference: NamespacedReference): NameAndNamespace {
  if (typeof reference === 'string') return { name: reference };
  if (!Construct.isConstruct(reference)) return reference as NameAndNamespace;
  return { name: nameOf(reference), namespace: apiObjectOf(reference)?.metadata.namespace };
}
