import { formatDuration, parseDuration } from '../../base/duration';
import { at, type Json, type JsonObject, listAt, mapAt, textAt } from '../../base/json';
import type { KubeObject } from '../../kube/object';
import { AUTOSCALING, VISIBILITY } from '../../systems/knative/names';
import { duration, each, fieldsOf, type Guess, seconds, unlessEmpty } from './guess';
import type { Fields, Value } from './syntax';

export function guessKnativeService(service: KubeObject): Guess {
  const { name, annotations } = service.metadata;
  const { [VISIBILITY]: visibility, ...labels } = service.metadata.labels ?? {};
  const template = mapAt(service, 'spec', 'template');
  const revision = textAt(template, 'metadata', 'name');
  const short = (full: string | undefined): string | undefined =>
    full?.startsWith(`${name}-`) ? full.slice(name.length + 1) : full;

  const {
    containers: _,
    initContainers,
    volumes,
    serviceAccountName,
    imagePullSecrets,
    securityContext,
    ...pod
  } = fieldsOf(template?.spec);
  const { timeoutSeconds, responseStartTimeoutSeconds, idleTimeoutSeconds, ...plain } = pod;
  const [container, ...sidecars] = listAt(template, 'spec', 'containers').map((one) => containerProps(fieldsOf(one)));
  const props: Fields = {
    labels: unlessEmpty(labels),
    annotations,
    visibility,
    revision: short(revision),
    containerDefaults: revision === undefined ? undefined : false,
    container,
    sidecars: sidecars.length > 0 ? sidecars : undefined,
    initContainers: each(initContainers, containerProps),
    volumes: each(volumes, volumeProps),
    serviceAccount: serviceAccountName,
    imagePullSecrets: each(imagePullSecrets, (secret) => secret.name),
    podSecurityContext: securityContext,
    timeout: seconds(timeoutSeconds),
    responseStartTimeout: seconds(responseStartTimeoutSeconds),
    idleTimeout: seconds(idleTimeoutSeconds),
    ...plain,
    podLabels: at(template, 'metadata', 'labels'),
    ...annotationProps(mapAt(template, 'metadata', 'annotations') ?? {}),
    traffic: each(at(service, 'spec', 'traffic'), (target) => {
      const pinned = textAt(target, 'revisionName');
      const latestRevision = revision !== undefined && target.latestRevision === true ? true : undefined;
      return {
        tag: target.tag,
        revision: pinned === revision ? undefined : short(pinned),
        latestRevision,
        percent: target.percent ?? 0,
      };
    }),
  };
  return { className: 'KnativeService', id: name, props };
}

/** An annotation becomes a prop only if that prop writes the very same key and text. */
function annotationProps(annotations: JsonObject): Fields {
  const [autoscaling, others]: [Fields, Fields] = [{}, {}];
  for (const [key, text] of Object.entries(annotations)) {
    const option = key.startsWith(AUTOSCALING) && typeof text === 'string' ? key.slice(AUTOSCALING.length) : '';
    const value = /^[a-z-]+$/.test(option) ? scalingValue(option, String(text)) : undefined;
    if (value === undefined) others[key] = text;
    else autoscaling[option.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase())] = value;
  }
  return { autoscaling: unlessEmpty(autoscaling), podAnnotations: unlessEmpty(others) };
}

function scalingValue(option: string, text: string): Value {
  if (/^(window|scale-down-delay|.*-period)$/.test(option)) {
    return formatDuration(parseDuration(text) ?? -1) === text ? duration(text) : undefined;
  }
  if (option === 'class') return ['kpa', 'hpa'].find((name) => `${text}/` === `${name}.${AUTOSCALING}`) ?? text;
  if (option.startsWith('metric')) return text;
  return String(Number(text)) === text ? Number(text) : undefined;
}

function containerProps({
  ports,
  env,
  envFrom,
  readinessProbe,
  livenessProbe,
  startupProbe,
  ...rest
}: JsonObject): Fields {
  return {
    ...rest,
    port: at(ports, 0, 'containerPort'),
    protocol: at(ports, 0, 'name'),
    env: Array.isArray(env)
      ? Object.fromEntries(env.map((variable) => [textAt(variable, 'name'), envValue(variable)]))
      : undefined,
    envFrom: each(envFrom, ({ prefix, secretRef, configMapRef }) => ({ ...source(secretRef, configMapRef), prefix })),
    readinessProbe: probeProps(readinessProbe),
    livenessProbe: probeProps(livenessProbe),
    startupProbe: probeProps(startupProbe),
  };
}

function envValue(variable: Json): Value {
  const { secretKeyRef, configMapKeyRef, fieldRef, resourceFieldRef } = fieldsOf(at(variable, 'valueFrom'));
  if (secretKeyRef ?? configMapKeyRef) return source(secretKeyRef, configMapKeyRef);
  return fieldRef ?? resourceFieldRef ?? textAt(variable, 'value') ?? '';
}

/** `{ name, ...rest }` of one or the other as `{ secret: name, ...rest }` or `{ configMap: name, ...rest }`. */
function source(secret: Json | undefined, configMap: Json | undefined): Fields {
  const { name, secretName, ...rest } = fieldsOf(secret ?? configMap);
  return { [secret ? 'secret' : 'configMap']: secretName ?? name, ...rest };
}

function probeProps(probe: Json | undefined): Fields | undefined {
  if (!probe) return undefined;
  const { initialDelaySeconds, periodSeconds, timeoutSeconds, httpGet, ...rest } = fieldsOf(probe);
  const { httpHeaders, ...request } = fieldsOf(httpGet);
  const headers = Array.isArray(httpHeaders)
    ? Object.fromEntries(httpHeaders.map((one) => [at(one, 'name'), at(one, 'value')]))
    : undefined;
  return {
    httpGet: httpGet && { ...request, headers },
    ...rest,
    initialDelay: seconds(initialDelaySeconds),
    period: seconds(periodSeconds),
    timeout: seconds(timeoutSeconds),
  };
}

function volumeProps({ name, secret, configMap, projected, persistentVolumeClaim, ...rest }: JsonObject): Fields {
  if (secret ?? configMap) return { name, ...source(secret, configMap) };
  if (persistentVolumeClaim) {
    const { claimName, readOnly } = fieldsOf(persistentVolumeClaim);
    return { name, persistentVolumeClaim: claimName, readOnly };
  }
  if (!projected) return { name, ...rest };
  const parts = each(at(projected, 'sources'), (part) =>
    (part.secret ?? part.configMap) ? source(part.secret, part.configMap) : part,
  );
  return { name, projected: parts, defaultMode: at(projected, 'defaultMode') };
}
