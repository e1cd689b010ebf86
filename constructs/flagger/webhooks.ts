import type { Construct } from 'constructs';
import { ROUTERS } from '../../lib/delivery/flagger-providers';
import { failFast, loadCommand, smokeCommand } from '../../lib/flagger/commands';
import { formatPath } from '../../lib/manifest/object';
import { DEFAULT_INTERVAL_MILLIS } from '../analysis/analysis';
import type { RequestOptions, WebhookDescription } from '../analysis/webhook-options';
import { report } from '../core/check';
import { clusterOf } from '../core/notes';
import { durationText, millisOf } from '../core/values';
import type { AnyCanaryProps } from './canary-options';
import type { Target } from './target';

/** Flagger's own ten seconds are too short for most tests. */
const TEST_TIMEOUT = '1m';

interface Context {
  readonly canary: Construct;
  readonly props: AnyCanaryProps;
  readonly target: Target;
  /** Reports an option of this hook that cannot be left out here. */
  demand(option: string, message: string, fix: string): void;
}

/** @internal */
export function flaggerWebhooks(canary: Construct, props: AnyCanaryProps, target: Target): object[] | undefined {
  return props.analysis.webhooks?.map(({ description }, position) =>
    translate(description, {
      canary,
      props,
      target,
      demand(option, message, fix) {
        const prop = formatPath(['analysis', 'webhooks', position, option]);
        report(canary, { rule: 'props/missing', prop, message, fix });
      },
    }),
  );
}

function translate({ kind, options }: WebhookDescription, context: Context): object {
  if (kind === 'http') return { ...options, timeout: durationText(options.timeout) };

  const tester = options.tester ?? clusterOf(context.canary).flagger?.loadTester;
  if (tester === undefined) {
    const fix = "Give its address here, or as 'cluster.flagger.loadTester' on the app.";
    context.demand('tester', "This hook goes to Flagger's load tester, and synth does not know where that is.", fix);
  }
  const hook = (name: string, type: string, path = ''): object => ({
    name: options.name ?? name,
    type,
    url: `${tester?.replace(/\/+$/, '') ?? ''}/${path}`,
  });

  switch (kind) {
    case 'loadTest': {
      const { interval } = context.props.analysis;
      const round = Math.max(interval ? millisOf(interval) : 0, DEFAULT_INTERVAL_MILLIS);
      const request = { ...options, url: loadUrl(options, context) };
      const millis = options.duration ? millisOf(options.duration) : round;
      const cmd = loadCommand(request, millis, options.rate ?? 10, options.connections ?? 2);
      return { ...hook('load-test', 'rollout'), metadata: { type: 'cmd', cmd } };
    }
    case 'smokeTest': {
      const cmd = smokeCommand({ ...options, url: smokeUrl(options, context) }, options.contains);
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
      const type = `confirm-${options.before ?? 'promotion'}`;
      return { ...hook(type, type, 'gate/check'), muteAlert: options.muteAlert };
    }
    default:
      return hook('manual-rollback', 'rollback', 'rollback/check');
  }
}

function loadUrl({ url = '/' }: RequestOptions, context: Context): string {
  const { provider, analysis } = context.props;
  const readsIngress = analysis.metrics?.some(
    ({ description: { kind } }) => kind === 'successRate' || kind === 'latency',
  );
  if (url.startsWith('/') && ROUTERS[provider].isIngress && readsIngress) {
    context.demand(
      'url',
      `The metrics of '${provider}' count only requests that pass the ingress, and this load would go around it.`,
      "Give the ingress controller's URL, and the site's name as the header Host.",
    );
  }
  return resolve(url, context);
}

function smokeUrl({ url = '/' }: RequestOptions, context: Context): string {
  if (url.startsWith('/') && context.target.isKnative) {
    context.demand(
      'url',
      'Under Flagger a Knative canary has no address of its own, so this would test the old revision.',
      'Use a KnativeRollout, which gives the candidate a URL, or give a whole URL that reaches it.',
    );
  }
  return resolve(url, context);
}

function resolve(url: string, { props, target, demand }: Context): string {
  if (!url.startsWith('/')) return url;
  if (target.namespace === undefined) {
    demand(
      'url',
      "The canary's address is unknown without a namespace.",
      'Give a whole URL, or a namespace to the chart.',
    );
  }
  return target.isKnative
    ? `http://${target.name}.${target.namespace}${url}`
    : `http://${props.service?.name ?? target.name}-canary.${target.namespace}:${props.port}${url}`;
}
