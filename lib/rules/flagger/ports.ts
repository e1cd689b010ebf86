import { at, type FieldPath, type Json, listAt, mapAt, numberAt, textAt, toText } from '../../base/json';
import { describe, type KubeObject } from '../../kube/object';
import type { ObjectIndex } from '../../kube/object-index';
import { apexOf, canariesOf, currentCanaries, hasPrimary, targetOf } from '../../systems/flagger/canary';
import { canaryNameOf, primaryOf } from '../../systems/flagger/names';
import { servicePortsOf } from '../../systems/flagger/service-ports';
import { ROUTE_TYPES } from '../../systems/gateway/names';
import { objectRule } from '../core/object-rule';
import type { Rule } from '../core/rule';
import { canaryRule, SERVICE } from './canary-rule';

const DISCOVERY = [...SERVICE, 'portDiscovery'];

// https://github.com/fluxcd/flagger/issues/948
const portClash = canaryRule(
  'flagger/discovered-port-clash',
  'error',
  "With port discovery, a Canary's Services would have two ports with the same name or number.",
  function* (canary, { index }) {
    const ports = (hasPrimary(canary) && servicePortsOf(canary, targetOf(canary, index))) || [];
    const effect = 'The API server refuses the Services, and the Canary never gets past Initializing.';
    for (const [position, { name, port }] of ports.entries()) {
      const twin = ports.slice(0, position).find((other) => other.port === port);
      if (position > 0 && name === ports[0]?.name) {
        yield {
          field: [...SERVICE, 'portName'],
          message: `'portDiscovery' copies the container port ${port}, which is named '${name}' like the Canary's own port. ${effect}`,
          fix: "Set 'portName' to a name that no other port has, such as 'http-main'.",
        };
      } else if (twin) {
        yield {
          field: DISCOVERY,
          message: `'portDiscovery' makes the ports '${twin.name}' and '${name}' both ${port}/TCP. ${effect}`,
          fix: "Give them different numbers, or turn 'portDiscovery' off.",
        };
      }
    }
  },
);

// https://github.com/fluxcd/flagger/issues/351
const droppedPort = canaryRule(
  'flagger/dropped-port',
  'warning',
  'Flagger takes over a Service, and drops one of its ports.',
  function* (canary, { index, base }) {
    const target = targetOf(canary, index);
    const kept = hasPrimary(canary) && servicePortsOf(canary, target);
    const apexIn = (one: ObjectIndex) => one.get('core/Service', canary.metadata.namespace, apexOf(canary) ?? '');
    const isNew = base && target && canariesOf(base.index, target).length === 0;
    const service = apexIn(index) ?? (isNew ? apexIn(base.index) : undefined);
    if (!kept || !service) return;

    const isTcp = (entry: Json): boolean => (textAt(entry, 'protocol') ?? 'TCP') === 'TCP';
    const lost = listAt(service, 'spec', 'ports').filter((entry) => {
      const number = numberAt(entry, 'port');
      return number !== undefined && !(isTcp(entry) && kept.some(({ port }) => port === number));
    });
    if (lost.length === 0) return;
    const list = lost.map((entry) => `${at(entry, 'port')}${isTcp(entry) ? '' : `/${textAt(entry, 'protocol')}`}`);
    const withDiscovery = { ...canary, spec: { service: { ...mapAt(canary, ...SERVICE), portDiscovery: true } } };
    const discoverable = servicePortsOf(withDiscovery, target) ?? [];
    const isCured = lost.every((entry) => isTcp(entry) && discoverable.some(({ port }) => port === at(entry, 'port')));
    yield {
      field: isCured ? DISCOVERY : [...SERVICE, 'port'],
      message: `Flagger keeps only ${kept.map(({ port }) => port).join(' and ')} of the ports of ${describe(service)}, so ${list.join(' and ')} stops serving.`,
      fix: isCured
        ? "Set 'portDiscovery' to true."
        : "Make it the Canary's port, or move it to another Service that selects the primary. 'portDiscovery' adds only TCP container ports, under their own numbers.",
    };
  },
);

interface Backend {
  readonly service: string;
  readonly namespace: string | undefined;
  /** The field of its port, which holds a number or a name. */
  readonly field: FieldPath;
}

function* backendsOf(route: KubeObject): Iterable<Backend> {
  const below = (path: FieldPath, ...steps: string[]): FieldPath[] =>
    listAt(route, ...path, ...steps).map((_, position) => [...path, ...steps, position]);
  const rules = below([], 'spec', 'rules');
  const { namespace } = route.metadata;
  if (route.kind === 'Ingress') {
    const paths = rules.flatMap((rule) => below(rule, 'http', 'paths')).map((path) => [...path, 'backend']);
    for (const path of [['spec', 'defaultBackend'], ...paths].map((one) => [...one, 'service'])) {
      const key = at(route, ...path, 'port', 'name') ? 'name' : 'number';
      yield { service: textAt(route, ...path, 'name') ?? '', namespace, field: [...path, 'port', key] };
    }
  }
  for (const path of rules.flatMap((rule) => below(rule, 'backendRefs'))) {
    const part = (key: string): string | undefined => textAt(route, ...path, key);
    if ((part('kind') ?? 'Service') !== 'Service') continue;
    yield { service: part('name') ?? '', namespace: part('namespace') ?? namespace, field: [...path, 'port'] };
  }
}

function canariesByService(index: ObjectIndex): Map<string, KubeObject> {
  return new Map(
    currentCanaries(index)
      .filter(hasPrimary)
      .flatMap((canary) => {
        const apex = apexOf(canary) ?? '';
        return [apex, primaryOf(apex), canaryNameOf(apex)].map((name) => [
          `${canary.metadata.namespace}/${name}`,
          canary,
        ]);
      }),
  );
}

// https://github.com/fluxcd/flagger/issues/688
const backendPort = objectRule(
  'flagger/backend-port',
  'warning',
  "An Ingress or a route names a port that a Canary's Services do not have.",
  ['networking.k8s.io/Ingress', ...ROUTE_TYPES],
  function* (route, { index }) {
    for (const { service, namespace, field } of backendsOf(route)) {
      const canary = index.derive(canariesByService).get(`${namespace}/${service}`);
      const ports = canary && servicePortsOf(canary, targetOf(canary, index));
      const wanted = at(route, ...field);
      if (!ports || !wanted || ports.some(({ name, port }) => wanted === name || wanted === port)) continue;
      // ingress-nginx also finds a port by its target.
      if (route.kind === 'Ingress' && wanted === at(canary, ...SERVICE, 'targetPort')) continue;
      yield {
        field,
        message: `${describe(canary)} gives the Service '${service}' no port ${toText(wanted)}, so these requests fail.`,
        fix: `Use ${ports.map(({ name, port }) => `${port} (${name})`).join(' or ')}, or change the Canary's 'service'.`,
      };
    }
  },
);

export const portRules: readonly Rule[] = [portClash, droppedPort, backendPort];
