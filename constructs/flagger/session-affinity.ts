import type { Duration } from 'cdk8s';
import * as z from 'zod';
import { strict } from '../../lib/base/schema';
import { positiveSeconds } from '../core/values';

/** Uses a cookie to keep a user on the canary once the user has reached it. */
export interface SessionAffinity {
  /** The cookie that is set on the canary's responses. A request that carries it goes to the canary. */
  readonly cookieName: string;

  /**
   * A second cookie, which keeps a user on the primary until the next step.
   *
   * @default - any request may take a user to the canary
   */
  readonly primaryCookieName?: string;

  /**
   * How long the cookie lasts.
   *
   * @default - one day
   */
  readonly maxAge?: Duration;

  /**
   * The domain to which browsers send the cookie, subdomains included.
   *
   * @default - only the host that set it
   */
  readonly domain?: string;

  /**
   * The path under which browsers send the cookie.
   *
   * @default - the folder of the request that set it
   */
  readonly path?: string;

  /**
   * Browsers send the cookie over HTTPS only.
   *
   * @default false
   */
  readonly secure?: boolean;

  /**
   * Hides the cookie from the page's scripts.
   *
   * @default false
   */
  readonly httpOnly?: boolean;

  /**
   * Browsers keep a separate cookie for each top-level site. They require `secure` with it.
   *
   * @default false
   */
  readonly partitioned?: boolean;

  /**
   * Whether browsers send the cookie with requests that start on another site.
   *
   * @default - as the browser decides
   */
  readonly sameSite?: 'Strict' | 'Lax' | 'None';
}

const flag = z.boolean().optional();
const cookie = z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, 'the name of a cookie, with no space or separator');
const attribute = z.string().regex(/^[^\s;]+$/, "text with no space or ';'");

/** @internal */
export const sessionAffinitySchema = strict<SessionAffinity>({
  cookieName: cookie,
  primaryCookieName: cookie.optional(),
  maxAge: positiveSeconds.optional(),
  domain: attribute.optional(),
  path: attribute.optional(),
  secure: flag,
  httpOnly: flag,
  partitioned: flag,
  sameSite: z.enum(['Strict', 'Lax', 'None']).optional(),
});
