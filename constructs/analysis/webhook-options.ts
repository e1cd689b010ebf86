import type { Duration } from 'cdk8s';
import * as z from 'zod';
import { count, httpUrl, type Shape, strict, text, textMap } from '../../lib/base/schema';
import { positiveSeconds } from '../core/values';

const WEBHOOK_TYPES = [
  'confirm-rollout',
  'pre-rollout',
  'rollout',
  'confirm-traffic-increase',
  'confirm-promotion',
  'post-rollout',
  'rollback',
  'event',
] as const;

/**
 * When a hook is called, and what its response does.
 *
 * - `confirm-rollout`: before the new version starts, which waits until the hook passes.
 * - `pre-rollout`: before the new version gets traffic, and maybe more than once. A failure is a failed round.
 * - `rollout`: in each round, before the metrics. A failure is a failed round.
 * - `confirm-traffic-increase`, `confirm-promotion`: before each step, or the promotion, which waits until it passes.
 * - `post-rollout`: after the release, promoted or not.
 * - `rollback`: in each round. **Success** rolls the release back.
 * - `event`: with each event.
 */
export type WebhookType = (typeof WEBHOOK_TYPES)[number];

export interface HttpWebhookOptions {
  /** Names the hook in events and alerts. */
  readonly name: string;

  /** Gets a POST with JSON. A status from 200 to 202 passes; 204 does not. */
  readonly url: string;

  /** @default 'rollout' */
  readonly type?: WebhookType;

  /** @default - ten seconds */
  readonly timeout?: Duration;

  /**
   * The number of retries after a failed call.
   *
   * @default 0
   */
  readonly retries?: number;

  /**
   * Sent in the body as it is.
   *
   * @default - none
   */
  readonly metadata?: Readonly<Record<string, string>>;

  /**
   * Accepts any certificate. Flagger calls this `disableTLS`.
   *
   * @default false
   */
  readonly insecureSkipVerify?: boolean;

  /**
   * Sends no alert when this gate holds a release.
   *
   * @default false
   */
  readonly muteAlert?: boolean;
}

export interface TesterOptions {
  /**
   * Names the hook in events and alerts.
   *
   * @default - says what the hook is, such as `load-test`
   */
  readonly name?: string;

  /**
   * The address of Flagger's load tester.
   *
   * @default - the app's `cluster.flagger.loadTester`
   */
  readonly tester?: string;
}

export interface RequestOptions extends TesterOptions {
  /**
   * A whole URL, or a path on the new version's own address.
   *
   * @default '/'
   */
  readonly url?: string;

  /** @default - GET, or POST with a `body` */
  readonly method?: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE' | 'OPTIONS';

  /** @default - none */
  readonly headers?: Readonly<Record<string, string>>;

  /** @default - none */
  readonly body?: string;
}

export interface LoadTestOptions extends RequestOptions {
  /**
   * Requests per second on each connection.
   *
   * @default 10
   */
  readonly rate?: number;

  /** @default 2 */
  readonly connections?: number;

  /**
   * How long each run lasts. A round starts one unless the previous one is still running.
   *
   * @default - the interval of the analysis, and at least a minute
   */
  readonly duration?: Duration;
}

export interface SmokeTestOptions extends RequestOptions {
  /**
   * One line of text that the response has to contain.
   *
   * @default - any response with a status below 400 passes
   */
  readonly contains?: string;

  /** @default - one minute */
  readonly timeout?: Duration;
}

export interface CommandOptions extends TesterOptions {
  /** Names the hook in events and alerts. */
  readonly name: string;

  /** When the command runs, and what its result does to the release. */
  readonly type: WebhookType;

  /** A bash script, run in the load tester's pod. The hook fails as soon as a command fails. */
  readonly command: string;

  /** @default - one minute */
  readonly timeout?: Duration;
}

export interface ManualGateOptions extends TesterOptions {
  /**
   * What waits for the gate.
   *
   * @default 'promotion'
   */
  readonly before?: 'rollout' | 'traffic-increase' | 'promotion';

  /**
   * Sends no alert when the gate holds a release.
   *
   * @default false
   */
  readonly muteAlert?: boolean;
}

/**
 * What a hook asks for, as the user gave it. `checkAnalysis` has to pass before the options can be trusted.
 *
 * @internal
 */
export type WebhookDescription =
  | { readonly kind: 'http'; readonly options: HttpWebhookOptions }
  | { readonly kind: 'loadTest'; readonly options: LoadTestOptions }
  | { readonly kind: 'smokeTest'; readonly options: SmokeTestOptions }
  | { readonly kind: 'command'; readonly options: CommandOptions }
  | { readonly kind: 'manualGate'; readonly options: ManualGateOptions }
  | { readonly kind: 'manualRollback'; readonly options: TesterOptions };

const type = z.enum(WEBHOOK_TYPES);
const timeout = positiveSeconds.optional();
const flag = z.boolean().optional();
const line = z.string().regex(/^[^\0\r\n]+$/, 'one line of text');
const tester: Shape<TesterOptions> = { name: text.optional(), tester: httpUrl.optional() };
const request: Shape<RequestOptions> = {
  ...tester,
  url: z
    .string()
    .regex(
      /^(https?:\/\/[^\s\0/]|\/)[^\s\0]*$/,
      "an http:// or https:// URL, or a path that starts with '/', with no spaces",
    )
    .optional(),
  method: z.enum(['GET', 'POST', 'PUT', 'PATCH', 'DELETE', 'OPTIONS']).optional(),
  headers: z.record(z.string().regex(/^[\w-]+$/, "made of letters, digits, '-' and '_'"), line).optional(),
  body: z
    .string()
    .regex(/^[^\0]*$/, 'text with no NUL character')
    .optional(),
};

/** @internal */
export const webhookSchemas: Readonly<Record<WebhookDescription['kind'], z.ZodType>> = {
  http: strict<HttpWebhookOptions>({
    name: text,
    url: httpUrl,
    type: type.optional(),
    timeout,
    retries: count.optional(),
    metadata: textMap.optional(),
    insecureSkipVerify: flag,
    muteAlert: flag,
  }),
  loadTest: strict<LoadTestOptions>({
    ...request,
    rate: z.number().positive().optional(),
    connections: count.min(1).optional(),
    duration: positiveSeconds.optional(),
  }),
  smokeTest: strict<SmokeTestOptions>({ ...request, contains: line.optional(), timeout }),
  command: strict<CommandOptions>({ ...tester, name: text, type, command: text, timeout }),
  manualGate: strict<ManualGateOptions>({
    ...tester,
    before: z.enum(['rollout', 'traffic-increase', 'promotion']).optional(),
    muteAlert: flag,
  }),
  manualRollback: strict<TesterOptions>(tester),
};
