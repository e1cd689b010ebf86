import type { Fault } from '../../base/fault';
import { at, type FieldPath, type Json, listAt, mapAt, numberAt, textAt } from '../../base/json';
import { stringifyJson } from '../../base/json-text';
import { isDnsLabel } from '../../base/names';
import { parseImage } from '../../kube/image';
import { containersOf, podTemplatePath, WORKLOAD_TYPES } from '../../kube/pod-template';
import { parseQuantity } from '../../kube/quantity';
import type { Rule } from '../core/rule';

/** An error in the pod spec of any workload. `check` gives fields relative to that spec. */
function podRule(id: string, summary: string, check: (podSpec: Json, workload: Json) => Iterable<Fault>): Rule {
  return {
    id,
    severity: 'error',
    summary,
    types: WORKLOAD_TYPES,
    *check(object) {
      const path = [...(podTemplatePath(object) ?? []), 'spec'];
      for (const fault of check(mapAt(object, ...path) ?? {}, object)) {
        yield { ...fault, field: [...path, ...fault.field] };
      }
    },
  };
}

const invalidImage = podRule('kubernetes/invalid-image', 'An image reference does not parse.', function* (pod) {
  for (const [container, path] of containersOf(pod)) {
    const image = textAt(container, 'image');
    if (image === undefined || parseImage(image)) continue;
    yield {
      field: [...path, 'image'],
      message: `'${image}' is not an image reference, so the pod can never start.`,
      fix: "Write it as 'registry/path:tag' or 'registry/path@sha256:…', with the path in lower case.",
    };
  }
});

const invalidPartName = podRule(
  'kubernetes/container-or-volume-name',
  'A container or a volume has a name that is not valid, or is used twice.',
  function* (pod) {
    const volumes = listAt(pod, 'volumes').map((volume, i): [Json, FieldPath] => [volume, ['volumes', i]]);
    for (const parts of [containersOf(pod), volumes]) {
      const seen = new Set<string>();
      for (const [part, path] of parts) {
        const name = textAt(part, 'name');
        if (name === undefined) continue;
        const field = [...path, 'name'];
        if (!isDnsLabel(name)) {
          const fix = "Use at most 63 lower-case letters, digits and '-'.";
          yield { field, message: `'${name}' is not a valid name inside a pod.`, fix };
        } else if (seen.has(name)) {
          yield { field, message: `The name '${name}' is used twice in this pod.`, fix: 'Rename one of the two.' };
        }
        seen.add(name);
      }
    }
  },
);

const mountWithoutVolume = podRule(
  'kubernetes/invalid-mount',
  'A container mounts a volume that its pod does not have, or mounts two at one path.',
  function* (pod, workload) {
    const volumes = new Set([
      ...listAt(pod, 'volumes').map((volume) => textAt(volume, 'name')),
      ...listAt(workload, 'spec', 'volumeClaimTemplates').map((claim) => textAt(claim, 'metadata', 'name')),
    ]);
    for (const [container, path] of containersOf(pod)) {
      const paths = new Set<string | undefined>();
      for (const [position, mount] of listAt(container, 'volumeMounts').entries()) {
        const [name, mountPath] = [textAt(mount, 'name'), textAt(mount, 'mountPath')];
        const field = [...path, 'volumeMounts', position];
        if (!volumes.has(name)) {
          const fix = `Add '${name}' to 'volumes', or remove the mount.`;
          yield { field: [...field, 'name'], message: `The pod has no volume called '${name}'.`, fix };
        }
        if (paths.has(mountPath)) {
          const fix = 'Give each mount a path of its own.';
          yield { field: [...field, 'mountPath'], message: `Two volumes are mounted at '${mountPath}'.`, fix };
        }
        paths.add(mountPath);
      }
    }
  },
);

const invalidResources = podRule(
  'kubernetes/invalid-resources',
  'A resource amount does not parse, or a request is above its limit.',
  function* (pod) {
    for (const [container, path] of containersOf(pod)) {
      for (const section of ['requests', 'limits']) {
        for (const [resource, given] of Object.entries(mapAt(container, 'resources', section) ?? {})) {
          if (given === null) continue;
          const field = [...path, 'resources', section, resource];
          const amount = parseQuantity(given);
          const limit = at(container, 'resources', 'limits', resource);
          if (amount === undefined || amount < 0) {
            const fix = "Write it as Kubernetes does: '250m' or 2 for CPU, '512Mi' or '1Gi' for memory.";
            yield { field, message: `${stringifyJson(given)} is not an amount of ${resource}.`, fix };
          } else if (amount > (parseQuantity(limit) ?? Infinity)) {
            const message = `The request for ${resource} (${given}) is above its limit (${limit}).`;
            yield { field, message, fix: 'Lower the request, or raise the limit.' };
          }
        }
      }
    }
  },
);

const CHOICES = {
  imagePullPolicy: ['Always', 'IfNotPresent', 'Never'],
  terminationMessagePolicy: ['File', 'FallbackToLogsOnError'],
};
const PROBE_COUNTS = ['initialDelaySeconds', 'periodSeconds', 'timeoutSeconds', 'successThreshold', 'failureThreshold'];
const NEVER_NEGATIVE: Readonly<Record<string, readonly string[]>> = {
  securityContext: ['runAsUser', 'runAsGroup'],
  readinessProbe: PROBE_COUNTS,
  livenessProbe: PROBE_COUNTS,
  startupProbe: PROBE_COUNTS,
};

function* settingFaults(container: Json): Iterable<Fault> {
  for (const [key, choices] of Object.entries(CHOICES)) {
    const value = textAt(container, key);
    // The value may hold a variable that Flux substitutes later.
    if (!value || value.includes('${') || choices.includes(value)) continue;
    yield { field: [key], message: `Kubernetes refuses '${value}' here.`, fix: `Use one of: ${choices.join(', ')}.` };
  }
  for (const section in NEVER_NEGATIVE) {
    const map = mapAt(container, section);
    for (const key of (map && NEVER_NEGATIVE[section]) ?? []) {
      if ((numberAt(map, key) ?? 0) < 0)
        yield { field: [section, key], message: `Kubernetes refuses a negative ${key}.`, fix: 'Give 0 or more.' };
    }
  }
  for (const probe of ['livenessProbe', 'startupProbe']) {
    if ((numberAt(container, probe, 'successThreshold') ?? 1) <= 1) continue;
    const message = 'Only a readiness probe can ask for more than one success.';
    yield { field: [probe, 'successThreshold'], message, fix: 'Remove it.' };
  }
}

function* envFaults(container: Json): Iterable<Fault> {
  for (const [position, variable] of listAt(container, 'env').entries()) {
    const value = at(variable, 'value') ?? '';
    if (!at(variable, 'name')) {
      yield {
        field: ['env', position, 'name'],
        message: 'This environment variable has no name.',
        fix: 'Give it one.',
      };
    }
    if (typeof value !== 'string') {
      const message = `The value of an environment variable has to be text, and ${stringifyJson(value)} is not.`;
      yield { field: ['env', position, 'value'], message, fix: 'Put it in quotes.' };
    }
  }
  for (const [position, source] of listAt(container, 'envFrom').entries()) {
    if (Boolean(at(source, 'configMapRef')) !== Boolean(at(source, 'secretRef'))) continue;
    const fix = "Give exactly one of 'configMapRef' and 'secretRef'.";
    yield { field: ['envFrom', position], message: 'This entry must name exactly one ConfigMap or Secret.', fix };
  }
}

const invalidSetting = podRule(
  'kubernetes/invalid-pod-setting',
  'A container or a volume has a value that the API server rejects.',
  function* (pod) {
    for (const [container, path] of containersOf(pod)) {
      for (const fault of [...settingFaults(container), ...envFaults(container)]) {
        yield { ...fault, field: [...path, ...fault.field] };
      }
    }
    for (const [position, volume] of listAt(pod, 'volumes').entries()) {
      const sources = Object.keys(mapAt(volume) ?? {}).filter((key) => mapAt(volume, key));
      if (sources.length < 2) continue;
      const message = `A volume has one source, and this has ${sources.join(' and ')}.`;
      yield { field: ['volumes', position], message, fix: 'Make a volume for each.' };
    }
  },
);

export const podRules: readonly Rule[] = [
  invalidImage,
  invalidPartName,
  mountWithoutVolume,
  invalidResources,
  invalidSetting,
];
