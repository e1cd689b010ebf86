import { posix } from 'node:path';
import type { Fault } from '../../base/fault';
import { at, type Json, listAt, mapAt, numberAt, textAt } from '../../base/json';
import { containersOf } from '../../kube/pod-template';
import { HANDLERS, isServing, isWritable, PROBES } from '../../systems/knative/container-defaults';
import type { Rule } from '../core/rule';
import { podRule } from './serving';

const RESERVED_PORTS = [8008, 8012, 8013, 8022, 9090, 9091];
const RESERVED_ENV = ['K_SERVICE', 'K_CONFIGURATION', 'K_REVISION'];
const RESERVED_PATHS = ['/', '/dev', '/dev/log'];

const noImage = podRule(
  'knative/no-image',
  'A template has no container, or a container has no image.',
  function* (pod) {
    if (listAt(pod, 'containers').length === 0) {
      yield { field: ['containers'], message: 'Knative refuses a template with no container.', fix: 'Add one.' };
    }
    for (const [container, path] of containersOf(pod)) {
      if (at(container, 'image')) continue;
      yield { field: [...path, 'image'], message: 'Knative refuses a container with no image.', fix: 'Give it one.' };
    }
  },
);

const invalidPort = podRule(
  'knative/invalid-port',
  'A pod does not have exactly one serving port of a kind that Knative accepts.',
  function* (pod) {
    let ports = 0;
    for (const [container, path] of containersOf(pod)) {
      for (const [position, port] of listAt(container, 'ports').entries()) {
        const field = [...path, 'ports', position];
        const number = numberAt(port, 'containerPort') ?? 0;
        if (RESERVED_PORTS.includes(number) || number < 0 || number > 65535) {
          const fix = `Use a port up to 65535 other than ${RESERVED_PORTS.join(', ')}, which Knative's sidecar uses.`;
          yield { field: [...field, 'containerPort'], message: `Knative refuses the port ${number}.`, fix };
        }
        if (path[0] !== 'containers') continue;

        if (++ports > 1) {
          const fix =
            'Declare only the port that serves requests. Containers can listen on ports that are not declared.';
          yield { field, message: 'Knative refuses a second port in a pod.', fix };
          continue;
        }
        const [name = '', protocol] = [textAt(port, 'name'), textAt(port, 'protocol')];
        if (!['', 'http1', 'h2c'].includes(name)) {
          const message = `Knative reads the protocol from the name of the port, and refuses '${name}'.`;
          yield { field: [...field, 'name'], message, fix: "Use 'http1', 'h2c' or no name." };
        }
        if (protocol && protocol !== 'TCP') {
          yield { field: [...field, 'protocol'], message: 'Knative serves only TCP.', fix: "Remove 'protocol'." };
        }
      }
    }
    if (ports === 0 && listAt(pod, 'containers').length > 1) {
      const message = 'With several containers, Knative identifies the serving one by its port, and none has one.';
      yield { field: ['containers'], message, fix: 'Declare the port of the container that serves requests.' };
    }
  },
);

const reservedName = podRule(
  'knative/reserved-name',
  'A container or an environment variable has a name that Knative reserves.',
  function* (pod) {
    for (const [container, path] of containersOf(pod)) {
      if (at(container, 'name') === 'queue-proxy') {
        yield {
          field: [...path, 'name'],
          message: "'queue-proxy' is the name of Knative's sidecar.",
          fix: 'Use another name.',
        };
      }
      for (const [position, variable] of listAt(container, 'env').entries()) {
        const name = textAt(variable, 'name') ?? '';
        if (!RESERVED_ENV.includes(name) && !(name === 'PORT' && isServing(pod, path))) continue;
        yield {
          field: [...path, 'env', position, 'name'],
          message: `Knative sets the variable ${name} itself, and refuses it here.`,
          fix: name === 'PORT' ? "Remove it, and set the container's port instead." : 'Remove it.',
        };
      }
    }
  },
);

const invalidMount = podRule(
  'knative/invalid-mount',
  'A volume is not mounted, or is mounted in a way that Knative rejects.',
  function* (pod) {
    const volumes = listAt(pod, 'volumes');
    const mounted = new Set<Json | undefined>();
    for (const [container, path] of containersOf(pod)) {
      for (const [position, mount] of listAt(container, 'volumeMounts').entries()) {
        mounted.add(at(mount, 'name'));
        const volume = volumes.find((one) => at(one, 'name') === at(mount, 'name'));
        for (const fault of mountFaults(mount, volume, path[0] === 'initContainers')) {
          yield { ...fault, field: [...path, 'volumeMounts', position, ...fault.field] };
        }
      }
    }
    for (const [position, volume] of volumes.entries()) {
      if (Object.keys(mapAt(volume) ?? {}).every((key) => key === 'name')) {
        const message = 'Knative refuses a volume with no source.';
        yield { field: ['volumes', position], message, fix: "Give it one, such as 'emptyDir: {}'." };
      }
      if (mounted.has(at(volume, 'name'))) continue;
      const message = `Knative refuses the volume '${textAt(volume, 'name') ?? ''}', which no container mounts.`;
      yield {
        field: ['volumes', position, 'name'],
        message,
        fix: "Add it to a container's 'volumeMounts', or remove it.",
      };
    }
  },
);

function* mountFaults(mount: Json, volume: Json | undefined, isInit: boolean): Iterable<Fault> {
  const mountPath = textAt(mount, 'mountPath') ?? '';
  if (!mountPath.startsWith('/') || RESERVED_PATHS.includes(posix.resolve(mountPath))) {
    const fix = `Use an absolute path other than ${RESERVED_PATHS.join(', ')}.`;
    yield { field: ['mountPath'], message: `Knative refuses a mount at '${mountPath}'.`, fix };
  }
  if (at(mount, 'mountPropagation') === 'Bidirectional') {
    const message = 'Knative refuses bidirectional mount propagation.';
    yield { field: ['mountPropagation'], message, fix: "Use 'None' or 'HostToContainer'." };
  }

  const readOnly = at(mount, 'readOnly');
  if (!volume || readOnly === true) return;
  const fault = { field: ['readOnly'], fix: "Set 'readOnly' to true on the mount." };
  // Knative sets `readOnly` itself, but neither in init containers nor for claims.
  if (isWritable(volume) ? at(volume, 'persistentVolumeClaim', 'readOnly') : isInit) {
    yield { ...fault, message: 'This volume is read-only, and Knative refuses a mount that does not say so.' };
  } else if (!isWritable(volume) && readOnly === false) {
    yield { ...fault, severity: 'warning', message: 'Knative always mounts this kind of volume read-only.' };
  }
}

const invalidProbe = podRule('knative/invalid-probe', 'A probe has settings that Knative rejects.', function* (pod) {
  for (const [position, container] of listAt(pod, 'containers').entries()) {
    const path = ['containers', position];
    const portName = isServing(pod, path) ? textAt(container, 'ports', 0, 'name') || 'http' : undefined;
    for (const kind of PROBES) {
      const probe = mapAt(container, kind);
      for (const fault of probe ? probeFaults(probe, kind, portName) : []) {
        yield { ...fault, field: [...path, kind, ...fault.field] };
      }
    }
  }
});

/** `portName` is that of the serving port, and is absent for a sidecar. */
function* probeFaults(probe: Json, kind: (typeof PROBES)[number], portName: string | undefined): Iterable<Fault> {
  const isReadiness = kind === 'readinessProbe';
  const handlers = HANDLERS.filter((handler) => at(probe, handler));
  if (handlers.length > 1 || (handlers.length === 0 && !(isReadiness && portName))) {
    const message = `This probe has ${handlers.length} handlers, and needs exactly one.`;
    yield { field: [], message, fix: `Give one of: ${HANDLERS.join(', ')}.` };
  }

  for (const handler of handlers.filter((one) => one === 'httpGet' || one === 'tcpSocket')) {
    const field = [handler, 'port'];
    const port = at(probe, ...field);
    if (portName === undefined && !port) {
      yield { field, message: "A sidecar's probe has no port to default to.", fix: 'Give the port by its number.' };
    } else if (kind === 'startupProbe' && !port) {
      const message =
        'Knative gives a startup probe no default port, so Kubernetes refuses every pod of this revision.';
      yield { field, message, fix: 'Give the port by its number.' };
    } else if (portName !== undefined && port && typeof port === 'string' && port !== portName) {
      const message = `The serving port is called '${portName}', so Knative refuses a probe of '${port}'.`;
      yield { field, message, fix: 'Leave the port out, or give its number.' };
    }
  }

  if (!isReadiness || at(probe, 'periodSeconds')) return;
  for (const key of ['timeoutSeconds', 'failureThreshold'].filter((one) => at(probe, one))) {
    yield {
      field: [key],
      message: 'With no period, Knative probes for readiness many times a second, and refuses this setting.',
      fix: 'Give the probe a period, or remove the setting.',
    };
  }
}

export const containerRules: readonly Rule[] = [noImage, invalidPort, reservedName, invalidMount, invalidProbe];
