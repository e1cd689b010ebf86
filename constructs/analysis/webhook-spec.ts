import type { IConstruct } from 'constructs';
import { formatPath } from '../../lib/base/json';
import { failFast, loadCommand, smokeCommand } from '../../lib/systems/flagger/commands';
import { report } from '../core/check';
import { clusterOf } from '../core/notes';
import { durationText, millisOf } from '../core/values';
import { type Analysis, DEFAULT_INTERVAL_MILLIS } from './analysis';
import type { WebhookDescription, WebhookType } from './webhook-options';

/**
 * A hook in the form of Flagger's CRD.
 *
 * @internal
 */
export interface WebhookSpec {
  readonly name: string;
  readonly url: string;
  readonly type?: WebhookType;
  readonly timeout?: string;
  readonly retries?: number;
  readonly metadata?: Readonly<Record<string, string>>;
  readonly disableTLS?: boolean;
  readonly muteAlert?: boolean;
}

/**
 * Reports a missing hook option that is required here.
 *
 * @internal
 */
export type Demand = (option: string, message: string, fix: string) => void;

/**
 * Gives the whole URL of a path on the new version.
 *
 * @internal
 */
export type UrlOf = (path: string, purpose: 'loadTest' | 'smokeTest', demand: Demand) => string;

/** Flagger's own ten seconds are too short for most tests. */
const TEST_TIMEOUT = '1m';

/** @internal */
export function webhookSpecs(scope: IConstruct, analysis: Analysis, urlOf: UrlOf): WebhookSpec[] | undefined {
  return analysis.webhooks?.map(({ description }, position) =>
    translate(description, scope, analysis, urlOf, (option, message, fix) => {
      report(scope, {
        rule: 'props/missing',
        prop: formatPath(['analysis', 'webhooks', position, option]),
        message,
        fix,
      });
    }),
  );
}

function translate(
  { kind, options }: WebhookDescription,
  scope: IConstruct,
  { interval }: Analysis,
  urlOf: UrlOf,
  demand: Demand,
): WebhookSpec {
  if (kind === 'http') {
    const { insecureSkipVerify: disableTLS, timeout, ...rest } = options;
    return { ...rest, disableTLS, timeout: durationText(timeout) };
  }

  const tester = options.tester ?? clusterOf(scope).flagger?.loadTester;
  if (tester === undefined) {
    const fix = "Give its address here, or as 'cluster.flagger.loadTester' on the app.";
    demand('tester', "This hook calls Flagger's load tester, whose address is not set.", fix);
  }
  const hook = (name: string, type: WebhookType, path = ''): WebhookSpec => ({
    name: options.name ?? name,
    type,
    url: `${tester?.replace(/\/+$/, '') ?? ''}/${path}`,
  });
  const whole = (purpose: 'loadTest' | 'smokeTest', url = '/'): string =>
    url.startsWith('/') ? urlOf(url, purpose, demand) : url;

  switch (kind) {
    case 'loadTest': {
      const round = Math.max(interval ? millisOf(interval) : 0, DEFAULT_INTERVAL_MILLIS);
      const request = { ...options, url: whole(kind, options.url) };
      const millis = options.duration ? millisOf(options.duration) : round;
      const cmd = loadCommand(request, millis, options.rate ?? 10, options.connections ?? 2);
      return { ...hook('load-test', 'rollout'), metadata: { type: 'cmd', cmd } };
    }
    case 'smokeTest': {
      const cmd = smokeCommand({ ...options, url: whole(kind, options.url) }, options.contains);
      const timeout = durationText(options.timeout) ?? TEST_TIMEOUT;
      return { ...hook('smoke-test', 'pre-rollout'), timeout, metadata: { type: 'bash', cmd } };
    }
    case 'command': {
      const timeout = durationText(options.timeout) ?? TEST_TIMEOUT;
      return {
        ...hook(options.name, options.type),
        timeout,
        metadata: { type: 'bash', cmd: failFast(options.command) },
      };
    }
    case 'manualGate': {
      const type = `confirm-${options.before ?? 'promotion'}` as const;
      return { ...hook(type, type, 'gate/check'), muteAlert: options.muteAlert };
    }
    default:
      return hook('manual-rollback', 'rollback', 'rollback/check');
  }
}
