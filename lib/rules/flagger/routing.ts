import { at, isSet, type Json, listAt, textAt } from '../../base/json';
import { describe } from '../../kube/object';
import { apexOf, providerOf } from '../../systems/flagger/canary';
import { matchFaults, missingReference, optionFaults } from '../../systems/flagger/support';
import type { Check } from '../core/object-rule';
import type { Rule } from '../core/rule';
import { canaryRule, SERVICE } from './canary-rule';

function withProvider(check: typeof matchFaults): Check {
  return (canary, { cluster }) => {
    const provider = providerOf(canary, cluster);
    return provider ? check(canary, provider) : [];
  };
}

const unsupportedMatch = canaryRule(
  'flagger/unsupported-match',
  'warning',
  'The provider drops or changes a condition on requests.',
  withProvider(matchFaults),
);

const ignoredOption = canaryRule(
  'flagger/ignored-option',
  'warning',
  'The provider ignores a routing option or a reference.',
  withProvider(optionFaults),
);

const missing = canaryRule(
  'flagger/missing-reference',
  'error',
  'A Canary does not name the Ingress, route, Gateway or mesh that its provider needs.',
  withProvider(missingReference),
);

function ingressBackends(ingress: Json): (string | undefined)[] {
  return listAt(ingress, 'spec', 'rules')
    .flatMap((rule) => listAt(rule, 'http', 'paths'))
    .map((path) => textAt(path, 'backend', 'service', 'name') ?? textAt(path, 'backend', 'serviceName'));
}

function apisixBackends(route: Json): (string | undefined)[] {
  return listAt(route, 'spec', 'http')
    .flatMap((rule) => listAt(rule, 'backends'))
    .map((backend) => textAt(backend, 'serviceName'));
}

const FRONTS = [
  { providers: ['nginx', 'skipper'], ref: 'ingressRef', type: 'networking.k8s.io/Ingress', backends: ingressBackends },
  { providers: ['apisix'], ref: 'routeRef', type: 'apisix.apache.org/ApisixRoute', backends: apisixBackends },
];

const backend = canaryRule(
  'flagger/ingress-backend',
  'error',
  "The Ingress or route of a Canary does not lead to the Canary's Service.",
  function* (canary, { index, cluster }) {
    const kind = FRONTS.find(({ providers }) => providers.includes(providerOf(canary, cluster) ?? ''));
    const field = ['spec', kind?.ref ?? '', 'name'];
    const front = kind && index.get(kind.type, canary.metadata.namespace, textAt(canary, ...field) ?? '');
    if (!kind || !front) return;

    const [apex, backends] = [apexOf(canary), kind.backends(front)];
    if (!backends.includes(apex) && ![apex, ...backends].some((name) => name?.includes('${'))) {
      const message = `No rule of ${describe(front)} leads to the Service '${apex}', so Flagger cannot route to the canary.`;
      yield { field, message, fix: `Give it a rule with the backend '${apex}'.` };
    }
    if (listAt(front, 'spec', 'rules').some((rule) => !at(rule, 'http'))) {
      const message = `${describe(front)} has a rule with no 'http', which crashes Flagger's controller.`;
      yield { field, message, fix: 'Give that rule a path, or move it to another Ingress.' };
    }
  },
);

const delegation = canaryRule(
  'flagger/delegate-with-hosts',
  'error',
  'An Istio delegate has hosts or gateways of its own.',
  function* (canary, { cluster }) {
    if (at(canary, ...SERVICE, 'delegation') !== true || (providerOf(canary, cluster) ?? 'istio') !== 'istio') return;
    for (const key of ['hosts', 'gateways'].filter((one) => isSet(at(canary, ...SERVICE, one)))) {
      yield {
        field: [...SERVICE, key],
        message: `A delegate cannot have ${key}, so the Canary never gets past Initializing.`,
        fix: 'Set them on the VirtualService that delegates to this one.',
      };
    }
  },
);

export const routingRules: readonly Rule[] = [unsupportedMatch, ignoredOption, missing, backend, delegation];
