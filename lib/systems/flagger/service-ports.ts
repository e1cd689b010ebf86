import { at, listAt, numberAt, textAt } from '../../base/json';
import { stringifyJson } from '../../base/json-text';
import type { KubeObject } from '../../kube/object';

/** A port of the three Services that Flagger makes. All are TCP. */
export interface ServicePort {
  readonly name: string;
  readonly port: number;
}

/** Port discovery skips the containers of these names. */
const PROXIES = ['istio-proxy', 'envoy'];

/** The Canary's own port, followed by those that it discovers. `undefined` where they cannot be known. */
export function servicePortsOf(canary: KubeObject, target: KubeObject | undefined): ServicePort[] | undefined {
  const service = at(canary, 'spec', 'service');
  const port = numberAt(service, 'port');
  if (!port || stringifyJson([at(service, 'targetPort'), at(service, 'portDiscovery')]).includes('${'))
    return undefined;
  const own = { name: textAt(service, 'portName') || 'http', port };
  if (at(service, 'portDiscovery') !== true) return [own];

  const containers = listAt(target, 'spec', 'template', 'spec', 'containers');
  if (containers.length === 0) return undefined;
  const targetPort = at(service, 'targetPort') || port;
  // Flagger keeps them by name, so of two ports with one name the last wins.
  const discovered = new Map<string, number>();
  for (const container of containers.filter((one) => !PROXIES.includes(textAt(one, 'name') ?? ''))) {
    for (const [position, entry] of listAt(container, 'ports').entries()) {
      const [name, number] = [textAt(entry, 'name'), numberAt(entry, 'containerPort')];
      if (number === undefined) return undefined;
      if (targetPort === name || targetPort === number) continue;
      discovered.set(name || `tcp-${textAt(container, 'name')}-${position}`, number);
    }
  }
  return [own, ...[...discovered].map(([name, number]) => ({ name, port: number }))];
}
