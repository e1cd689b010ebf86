import { at, copyJson, isMap, type Json, type JsonObject, listAt, mapAt, textAt } from '../base/json';
import { containersOf } from './pod-template';
import { parseQuantity } from './quantity';

// Two manifests can differ and still be stored as the same object by the API server.

const POD = {
  dnsPolicy: 'ClusterFirst',
  restartPolicy: 'Always',
  schedulerName: 'default-scheduler',
  terminationGracePeriodSeconds: 30,
};
const CONTAINER = { terminationMessagePath: '/dev/termination-log', terminationMessagePolicy: 'File' };
const HTTP_GET = { path: '/', scheme: 'HTTP' };
const PROBE = { failureThreshold: 3, periodSeconds: 10, successThreshold: 1, timeoutSeconds: 1 };

/** Sets the keys that a map leaves out. */
export function fill(map: Json | undefined, defaults: JsonObject): void {
  if (isMap(map)) for (const [key, value] of Object.entries(defaults)) map[key] ??= value;
}

/** A copy of a pod template with the API server's defaults. */
export function withPodDefaults(template: Json | undefined): JsonObject {
  const copy = copyJson(mapAt(template) ?? {});
  fill(copy.spec, POD);
  for (const volume of listAt(copy, 'spec', 'volumes')) {
    for (const source of ['configMap', 'secret', 'projected', 'downwardAPI'])
      fill(at(volume, source), { defaultMode: 0o644 });
    fill(at(volume, 'ephemeral', 'volumeClaimTemplate', 'spec'), { volumeMode: 'Filesystem' });
    for (const source of [volume, ...listAt(volume, 'projected', 'sources')]) {
      fill(at(source, 'serviceAccountToken'), { expirationSeconds: 3600 });
      for (const item of listAt(source, 'downwardAPI', 'items')) fill(at(item, 'fieldRef'), { apiVersion: 'v1' });
    }
  }
  for (const [container] of containersOf(copy.spec)) {
    const image = textAt(container, 'image') ?? '';
    const imagePullPolicy = /:latest(@|$)/.test(image) || !/:[^/]*$/.test(image) ? 'Always' : 'IfNotPresent';
    fill(container, { ...CONTAINER, imagePullPolicy });
    for (const port of listAt(container, 'ports')) fill(port, { protocol: 'TCP' });
    for (const variable of listAt(container, 'env')) fill(at(variable, 'valueFrom', 'fieldRef'), { apiVersion: 'v1' });
    for (const probe of ['readinessProbe', 'livenessProbe', 'startupProbe']) {
      fill(at(container, probe), PROBE);
      fill(at(container, probe, 'httpGet'), HTTP_GET);
    }
    for (const hook of ['postStart', 'preStop']) fill(at(container, 'lifecycle', hook, 'httpGet'), HTTP_GET);
  }
  return copy;
}

/** Switches that the API server does not store when they are off. */
const OMITTED_WHEN_FALSE = /^(hostNetwork|hostPID|hostIPC|readOnly|stdin|stdinOnce|tty)$/;

/** A value without what is empty, and with amounts as numbers. */
export function essence(value: Json | undefined, isAmount = false): Json | undefined {
  if (Array.isArray(value)) return value.length > 0 ? value.map((item) => essence(item) ?? null) : undefined;
  if (!isMap(value))
    return value === '' || value === null ? undefined : ((isAmount ? parseQuantity(value) : value) ?? value);

  const members = Object.entries(value).flatMap(([key, member]) => {
    const kept = essence(member, isAmount || /^(requests|limits|sizeLimit)$/.test(key));
    return kept === undefined || (kept === false && OMITTED_WHEN_FALSE.test(key)) ? [] : [[key, kept] as const];
  });
  return members.length > 0 ? Object.fromEntries(members) : undefined;
}

/** A pod template in a form that is equal for two manifests when they make the same pods. */
export function storedPod(template: Json | undefined): Json | undefined {
  return essence(withPodDefaults(template));
}

/** The values of a ConfigMap or a Secret, a Secret's all in base64. */
export function storedData(config: JsonObject): JsonObject {
  const plain = Object.entries(mapAt(config, 'stringData') ?? {});
  const encoded = plain.map(([key, value]) => [key, Buffer.from(String(value)).toString('base64')]);
  return { ...mapAt(config, 'data'), ...mapAt(config, 'binaryData'), ...Object.fromEntries(encoded) };
}
