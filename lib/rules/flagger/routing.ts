import { at, isSet, type Json, listAt, textAt, toText } from '../../base/json';
import { describe, identityOf, type KubeObject } from '../../kube/object';
import type { ObjectIndex } from '../../kube/object-index';
import { apexOf, currentCanaries, providerOf } from '../../systems/flagger/canary';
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
  "The Canary's provider ignores or changes one of its `match` conditions.",
  withProvider(matchFaults),
);

const ignoredOption = canaryRule(
  'flagger/ignored-option',
  'warning',
  "The Canary's provider ignores one of its routing options or references.",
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
  "A Canary uses Istio's `delegation`, and also sets hosts or gateways.",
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

const HOSTS = [...SERVICE, 'hosts'];

/** With no gateways, Flagger binds its VirtualService to the mesh. */
function isOnMesh(canary: KubeObject): boolean {
  const gateways = listAt(canary, ...SERVICE, 'gateways');
  return gateways.length === 0 || gateways.includes('mesh');
}

/** The first Canary to bind each full host name to the mesh. A short name belongs to its namespace. */
function canariesByMeshHost(index: ObjectIndex): Map<Json, KubeObject> {
  const bound = currentCanaries(index).filter(
    (canary) => isOnMesh(canary) && (providerOf(canary, {}) ?? 'istio') === 'istio',
  );
  const hostsOf = (canary: KubeObject) => listAt(canary, ...HOSTS).filter((host) => toText(host).includes('.'));
  return new Map(bound.toReversed().flatMap((canary) => hostsOf(canary).map((host) => [host, canary])));
}

// https://github.com/fluxcd/flagger/issues/65
const meshHost = canaryRule(
  'flagger/mesh-host',
  'error',
  "A Canary binds the host '*' to Istio's mesh, or a host that another Canary binds too.",
  function* (canary, { index, cluster }) {
    const provider = providerOf(canary, cluster);
    if ((provider ?? 'istio') !== 'istio' || !isOnMesh(canary) || at(canary, ...SERVICE, 'delegation')) return;
    const fix = "List the gateways of this host in 'gateways', without 'mesh'.";
    for (const [position, host] of listAt(canary, ...HOSTS).entries()) {
      const field = [...HOSTS, position];
      const first = index.derive(canariesByMeshHost).get(host);
      if (host === '*') {
        const message =
          "Istio refuses the host '*' on the gateway 'mesh', which is the default, so the Canary never gets past Initializing.";
        yield { field, message, fix, severity: provider ? 'error' : 'warning' };
      } else if (provider && first && identityOf(first) !== identityOf(canary)) {
        const message = `${describe(first)} binds this host to the mesh too. Istio merges routes only at a gateway, so calls from inside the mesh follow just one of the two.`;
        yield { field, message, fix, severity: 'warning' };
      }
    }
  },
);

export const routingRules: readonly Rule[] = [unsupportedMatch, ignoredOption, missing, backend, delegation, meshHost];
