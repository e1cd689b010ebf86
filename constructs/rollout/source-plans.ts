import type { IConstruct } from 'constructs';
import { formatPath } from '../../lib/base/json';
import { parsePath } from '../../lib/base/parse-path';
import type { DatadogPlan } from '../../lib/protocol/metrics/datadog';
import type { HttpPlan } from '../../lib/protocol/metrics/http';
import type { TrustPlan } from '../../lib/protocol/metrics/kind';
import type { PrometheusPlan } from '../../lib/protocol/metrics/prometheus';
import { DATADOG_KEYS, datadogAddress } from '../../lib/systems/datadog/names';
import type { DatadogQuery } from '../analysis/datadog-metric';
import type { HttpQuery } from '../analysis/http-metric';
import { apiObjectOf, millisOf, nameOf, type Reference } from '../core/values';
import type { GateBuilder } from '../gate/gate-builder';
import type { RolloutPrometheus } from './rollout-options';

export interface SourceContext {
  readonly gate: GateBuilder;
  readonly rollout: IConstruct;
  /** The path of this metric among the props. */
  readonly prop: string;
  /** Reports an error in one option of this metric. */
  fault(rule: string, option: string, message: string, fix: string): void;
}

/** Fills in the placeholders that synth knows, in the text of one option. */
type Fill = (text: string, option: string) => string;

export function serverPlan(server: RolloutPrometheus, context: SourceContext): PrometheusPlan {
  const { address = context.gate.app.cluster.prometheus, secret, headers, signIn } = server;
  if (address === undefined) {
    const fix = "Set 'cluster.prometheus' on the app, or 'analysis.prometheus.address'.";
    const message = 'This metric needs Prometheus, and synth does not know where that is.';
    context.fault('rollout/no-prometheus', '', message, fix);
  }
  return {
    type: 'prometheus',
    address: address ?? '',
    headers,
    secret: secret && projectKeys(secret, ['token', 'username', 'password'], context),
    signIn,
    ...trustPlan(server, context),
  };
}

export function datadogPlan(
  options: DatadogQuery,
  windowMs: number,
  fill: Fill,
  context: SourceContext,
): { query: string; source: DatadogPlan } {
  const { secret, delay, aggregator = 'avg' } = options;
  const query = fill(options.query, 'query');
  if (query.includes('{{ pods }}')) {
    const message = '{{ pods }} is a regular expression, which Datadog does not take.';
    const fix = 'Select the version with kube_deployment:{{ target }}, or for Knative with {{ revision }}.';
    context.fault('rollout/unknown-placeholder', 'query', message, fix);
  }
  checkNamespace(secret, 'secret', context);
  const source: DatadogPlan = {
    type: 'datadog',
    address: datadogAddress(options),
    secret: projectKeys(secret, Object.values(DATADOG_KEYS), context),
    windowMs,
    delayMs: delay ? millisOf(delay) : 60_000,
    aggregator,
  };
  return { query, source };
}

export function httpPlan(options: HttpQuery, fill: Fill, context: SourceContext): { query: string; source: HttpPlan } {
  const { body, method = body ? 'POST' : 'GET', timeout } = options;
  const headers = Object.entries(options.headers ?? {}).map(([name, value]) => {
    if (typeof value === 'string') return [name, fixedHeader(value, name, context)];
    const { key, prefix } = value;
    const secret = nameOf(value.secret);
    checkNamespace(value.secret, `${formatPath(['headers', name])}.secret`, context);
    return [name, { secret, key, prefix, file: project('secret', secret, key, context) }];
  });
  const path = (options.path && parsePath(options.path)) || [];
  const source: HttpPlan = {
    type: 'http',
    method,
    url: fill(options.url, 'url'),
    headers: Object.fromEntries(headers),
    body: body && JSON.stringify(body, (_, value) => (typeof value === 'string' ? fill(value, 'body') : value)),
    path,
    timeoutMs: timeout ? millisOf(timeout) : 15_000,
    ...trustPlan(options, context),
  };
  return { query: formatPath(path), source };
}

function fixedHeader(value: string, name: string, { gate, rollout, prop, fault }: SourceContext): string {
  const option = formatPath(['headers', name]);
  if (/\{\{.*\}\}/.test(value)) {
    const fix = "Put it in 'url' or 'body'.";
    fault('rollout/unknown-placeholder', option, 'A header takes no placeholders.', fix);
  }
  const [variable] = (gate.substitutes ? /\$\(\w+\)/ : /\$\{\w+\}|\$\(\w+\)/).exec(value) ?? [];
  if (variable) {
    gate.report(rollout, {
      rule: 'rollout/variable-in-header',
      severity: 'warning',
      prop: `${prop}.${option}`,
      message: `Nothing fills in ${variable}, not even Flux, so it is sent as it is written.`,
      fix: "To send a token, give { secret, key }, with a 'prefix' such as 'Bearer ' if it needs one.",
    });
  }
  return value;
}

function checkNamespace(secret: Reference, option: string, { gate, fault }: SourceContext): void {
  const other = apiObjectOf(secret)?.metadata.namespace ?? gate.namespace;
  if (other === gate.namespace) return;
  const message = `This is in the namespace '${other}', and the runner can read it only in '${gate.namespace}'.`;
  fault('props/invalid', option, message, `Declare it in '${gate.namespace}'.`);
}

function trustPlan(
  { ca, insecureSkipVerify: skipTlsVerify }: Pick<RolloutPrometheus, 'ca' | 'insecureSkipVerify'>,
  context: SourceContext,
): TrustPlan {
  if (!ca) return { skipTlsVerify };
  const { gate, rollout } = context;
  const [kind, from] = 'secret' in ca ? (['secret', ca.secret] as const) : (['configMap', ca.configMap] as const);
  const file = project(kind, nameOf(from), ca.key ?? 'ca.crt', context);
  gate.useConfigCopies({ volumes: [{ projected: { sources: [gate.credentials.get(file) ?? {}] } }] }, rollout);
  return { ca: file, skipTlsVerify };
}

/** Gives the Secret's name, which is how its files' names start. */
function projectKeys(secret: Reference, keys: readonly string[], context: SourceContext): string {
  const name = nameOf(secret);
  for (const key of keys) project('secret', name, key, context, `${name}.${key}`);
  return name;
}

/** Credentials reach the runner as files, so its Role needs no right to any Secret. */
function project(
  kind: 'secret' | 'configMap',
  name: string,
  key: string,
  { gate }: SourceContext,
  file = `${kind}_${name}_${key}`,
): string {
  gate.credentials.set(file, { [kind]: { name, items: [{ key, path: file }], optional: true } });
  return file;
}
