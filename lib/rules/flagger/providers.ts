import { at, type FieldPath, mapAt, textAt } from '../../base/json';
import { describe, type KubeObject } from '../../kube/object';
import { entriesOf } from '../../systems/flagger/canary';
import type { ProviderNeeds } from '../../systems/flagger/metric-providers';
import { METRIC_PROVIDER_NEEDS } from '../../systems/flagger/metric-providers';
import { ALERT_PROVIDER, METRIC_TEMPLATE } from '../../systems/flagger/names';
import { objectRule } from '../core/object-rule';
import type { Rule } from '../core/rule';
import { canaryRule } from './canary-rule';

/** Where a template or an alert provider has its settings, and what they have to hold. */
function settingsOf(object: KubeObject): [FieldPath, ProviderNeeds | undefined] {
  if (object.kind === 'AlertProvider') return [['spec'], { fields: [], keys: [['address']] }];
  return [['spec', 'provider'], METRIC_PROVIDER_NEEDS.get(textAt(object, 'spec', 'provider', 'type') ?? '')];
}

const incomplete = objectRule(
  'flagger/incomplete-provider',
  'error',
  'A metric template or an alert provider does not say how to reach its system.',
  [METRIC_TEMPLATE, ALERT_PROVIDER],
  function* (object) {
    const [path, needs] = settingsOf(object);
    const has = (key: string): boolean => Boolean(at(object, ...path, key));
    const type = textAt(object, ...path, 'type');
    for (const key of needs?.fields.filter((one) => !has(one)) ?? []) {
      const fix =
        type === 'prometheus' ? "Give it here, or in TypeScript as the app's 'cluster.prometheus'." : 'Give it.';
      yield {
        field: [...path, key],
        message: `Without '${key}' Flagger cannot query ${type}, so every check fails.`,
        fix,
      };
    }
    if (object.kind === 'AlertProvider' && type && has('address') === has('secretRef')) {
      const message = `The API server refuses an alert provider with ${has('address') ? 'both an address and' : 'neither an address nor'} a Secret.`;
      yield {
        field: [...path, 'secretRef'],
        message,
        fix: "Give one: a Secret with the key 'address' keeps the URL out of Git.",
      };
    }
  },
);

const secretKeys = objectRule(
  'flagger/missing-secret-key',
  'error',
  'The Secret of a metric template or an alert provider lacks a key.',
  [METRIC_TEMPLATE, ALERT_PROVIDER],
  function* (object, { index }) {
    const [path, needs] = settingsOf(object);
    const field = [...path, 'secretRef', 'name'];
    const secret = index.get('core/Secret', object.metadata.namespace, textAt(object, ...field) ?? '');
    // An empty Secret is there to be filled in by something else.
    const held = Object.keys({ ...mapAt(secret, 'data'), ...mapAt(secret, 'stringData') });
    if (!secret || held.length === 0 || !needs?.keys) return;
    if (needs.keys.some((keys) => keys.every((key) => held.includes(key)))) return;
    const effect = object.kind === 'AlertProvider' ? 'no alert is sent' : 'every check fails';
    yield {
      field,
      message: `${describe(secret)} lacks a key that Flagger reads, so ${effect}.`,
      fix: `Give it ${needs.keys.map((keys) => keys.map((key) => `'${key}'`).join(' and ')).join(', or ')}.`,
    };
  },
);

const crossNamespace = canaryRule(
  'flagger/cross-namespace-reference',
  'error',
  'A Canary refers to another namespace, which this Flagger forbids.',
  function* (canary, { cluster }) {
    const own = canary.metadata.namespace;
    if (!cluster.flagger?.noCrossNamespaceRefs || !own) return;
    const references = [
      ['spec', 'upstreamRef'],
      ...entriesOf(canary, 'metrics').map(([, path]) => [...path, 'templateRef']),
      ...entriesOf(canary, 'alerts').map(([, path]) => [...path, 'providerRef']),
    ];
    for (const field of references.map((path) => [...path, 'namespace'])) {
      if ((textAt(canary, ...field) || own) === own) continue;
      const message = 'Flagger runs with -no-cross-namespace-refs, so it never starts this Canary.';
      yield { field, message, fix: `Declare the object in '${own}'.` };
    }
  },
);

const severity = canaryRule(
  'flagger/alert-without-severity',
  'warning',
  'An alert has no severity, and so is never sent.',
  function* (canary) {
    for (const [alert, path] of entriesOf(canary, 'alerts')) {
      if (at(alert, 'severity')) continue;
      const message = 'With no severity this alert is never sent, and it still turns the global notifier off.';
      yield { field: [...path, 'severity'], message, fix: "Give 'info', 'warn' or 'error'." };
    }
  },
);

export const providerRules: readonly Rule[] = [incomplete, secretKeys, crossNamespace, severity];
