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

/** The options of `Webhook.http`. */
export interface HttpWebhookOptions {
  /** The webhook's name in events and alerts. */
  readonly name: string;

  /** The URL, which gets a POST with a JSON body. A status from 200 to 202 passes. 204 fails. */
  readonly url: string;

  /**
   * When the webhook is called, and what its response does.
   *
   * @default 'rollout'
   */
  readonly type?: WebhookType;

  /**
   * How long to wait for the response.
   *
   * @default - ten seconds
   */
  readonly timeout?: Duration;

  /**
   * The number of retries after a failed call.
   *
   * @default 0
   */
  readonly retries?: number;

  /**
   * Values to send in the body's `metadata` field.
   *
   * @default - none
   */
  readonly metadata?: Readonly<Record<string, string>>;

  /**
   * Accepts any TLS certificate from the server. Flagger calls this `disableTLS`.
   *
   * @default false
   */
  readonly insecureSkipVerify?: boolean;

  /**
   * Sends no alert when this webhook makes a release wait. Only for a Flagger `Canary`.
   *
   * @default false
   */
  readonly muteAlert?: boolean;
}

/** The options of every webhook that calls Flagger's load tester. */
export interface TesterOptions {
  /**
   * The webhook's name in events and alerts.
   *
   * @default - the kind of webhook, such as `load-test`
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
   * The URL to request: a full URL, or a path on the new version's own address.
   *
   * @default '/'
   */
  readonly url?: string;

  /**
   * The HTTP method.
   *
   * @default - GET, or POST with a `body`
   */
  readonly method?: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE' | 'OPTIONS';

  /**
   * The request's headers.
   *
   * @default - none
   */
  readonly headers?: Readonly<Record<string, string>>;

  /**
   * The request's body.
   *
   * @default - none
   */
  readonly body?: string;
}

/** The options of `Webhook.loadTest`. */
export interface LoadTestOptions extends RequestOptions {
  /**
   * Requests per second on each connection.
   *
   * @default 10
   */
  readonly rate?: number;

  /**
   * The number of concurrent connections.
   *
   * @default 2
   */
  readonly connections?: number;

  /**
   * How long each run of the load test lasts. Each round starts a new run, unless the last one is still going.
   *
   * @default - the interval of the analysis, and at least a minute
   */
  readonly duration?: Duration;
}

/** The options of `Webhook.smokeTest`. */
export interface SmokeTestOptions extends RequestOptions {
  /**
   * One line of text that the response has to contain.
   *
   * @default - any response with a status below 400 passes
   */
  readonly contains?: string;

  /**
   * How long the test may take.
   *
   * @default - one minute
   */
  readonly timeout?: Duration;
}

/** The options of `Webhook.command`. */
export interface CommandOptions extends TesterOptions {
  /** The webhook's name in events and alerts. */
  readonly name: string;

  /** When the command runs, and what its result does to the release. */
  readonly type: WebhookType;

  /** A bash script, run in the load tester's pod. The hook fails as soon as a command fails. */
  readonly command: string;

  /**
   * How long the script may take.
   *
   * @default - one minute
   */
  readonly timeout?: Duration;
}

/** The options of `Webhook.manualGate`. */
export interface ManualGateOptions extends TesterOptions {
  /**
   * The point of the release at which it waits for approval.
   *
   * @default 'promotion'
   */
  readonly before?: 'rollout' | 'traffic-increase' | 'promotion';

  /**
   * Sends no alert when the release waits for approval. Only for a Flagger `Canary`.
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
