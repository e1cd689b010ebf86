import * as z from 'zod';
import { strict, text } from '../../lib/base/schema';
import { type Reference, referenceTo } from '../core/values';

/** A CA certificate in a Secret or a ConfigMap. It is read from `key`, which is `ca.crt` by default. */
export type CertificateAuthority = ({ readonly secret: Reference } | { readonly configMap: Reference }) & {
  readonly key?: string;
};

/** @internal */
export const caSchema: z.ZodType<CertificateAuthority> = z.union([
  strict<{ secret: Reference; key?: string }>({ secret: referenceTo('Secret'), key: text.optional() }),
  strict<{ configMap: Reference; key?: string }>({ configMap: referenceTo('ConfigMap'), key: text.optional() }),
]);

/** @internal */
export const headerName = z.string().regex(/^[\w-]+$/, "made of letters, digits, '-' and '_'");

/** @internal */
export const headerText = z.string().regex(/^[ -~]*$/, 'one line of ASCII text');
