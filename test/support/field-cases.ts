import { manifest } from './objects';

const text = { type: 'string' };
const closed = { type: 'object', properties: { color: text } };
const properties = {
  size: { type: 'integer' },
  ratio: { type: 'number' },
  enabled: { type: 'boolean' },
  owner: text,
  note: { ...text, nullable: true },
  mode: { ...text, default: 'fast' },
  port: { 'x-kubernetes-int-or-string': true },
  hosts: { type: 'array', items: text },
  tags: { type: 'object', additionalProperties: text },
  parts: { type: 'object', additionalProperties: closed },
  anything: { type: 'object', additionalProperties: true },
  bare: { type: 'object' },
  paint: closed,
  values: { 'x-kubernetes-preserve-unknown-fields': true },
  open: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true, properties: { paint: closed } },
  embedded: { type: 'object', 'x-kubernetes-embedded-resource': true, properties: { spec: closed } },
};

function version(name: string, spec: object, served = true) {
  const openAPIV3Schema = { type: 'object', properties: { spec: { type: 'object', properties: spec } } };
  return { name, served, storage: name === 'v1', schema: { openAPIV3Schema } };
}

export const WIDGET_CRD = manifest('apiextensions.k8s.io/v1/CustomResourceDefinition', 'widgets.acme.example', {
  spec: {
    group: 'acme.example',
    scope: 'Namespaced',
    names: { kind: 'Widget', plural: 'widgets' },
    versions: [version('v1', properties), version('v2', { size: text }), version('v1beta1', properties, false)],
  },
});

export const widget = (spec: unknown, rest = {}, apiVersion = 'v1') =>
  manifest(`acme.example/${apiVersion}/Widget`, 'web', { spec, ...rest });

/** A valid Deployment, with more fields at each of its levels. */
export function deploymentWith({ spec = {}, pod = {}, container = {}, ...top } = {}) {
  const labels = { app: 'web' };
  const containers = [{ name: 'main', image: 'app:1', ...container }];
  const template = { metadata: { labels }, spec: { containers, ...pod } };
  return manifest('apps/v1/Deployment', 'web', {
    spec: { selector: { matchLabels: labels }, template, ...spec },
    ...top,
  });
}

const inContainer = (container: object) => deploymentWith({ container });
function withPodMetadata(metadata: object) {
  const object = deploymentWith();
  Object.assign(object.spec.template.metadata, metadata);
  return object;
}
const service = (port: object) => manifest('v1/Service', 'web', { spec: { ports: [{ port: 80, ...port }] } });
const quota = (hard: object) => manifest('v1/ResourceQuota', 'web', { spec: { hard } });
const probe = { tcpSocket: { port: 80 } };
const inner = { apiVersion: 'v1', kind: 'Part' };

/**
 * `valid`: applied as written. `refused`: by the API server, also under Flux. `dropped`: refused by the API server, but
 * Flux removes the field first. `tidied`: the same, for a field whose loss changes nothing.
 * `repairable`: refused, also under Flux, unless the kind has a mutating webhook.
 */
type Outcome = 'valid' | 'refused' | 'dropped' | 'tidied' | 'repairable';

/** The unit tests hold the rules to these outcomes, and the other tiers hold the outcomes to the real programs. */
export const FIELD_CASES: readonly (readonly [title: string, outcome: Outcome, object: ReturnType<typeof manifest>])[] =
  [
    ['a plain Deployment', 'valid', deploymentWith()],
    ['replica', 'dropped', deploymentWith({ spec: { replica: 3 } })],
    ['readynessProbe', 'dropped', inContainer({ readynessProbe: probe })],
    ['a probe on the pod', 'dropped', deploymentWith({ pod: { readinessProbe: probe } })],
    ['a misspelt field in a Role', 'refused', manifest('rbac.authorization.k8s.io/v1/Role', 'web', { rule: [] })],
    ['replicas as a string', 'refused', deploymentWith({ spec: { replicas: '3' } })],
    ['replicas with a fraction', 'refused', deploymentWith({ spec: { replicas: 1.5 } })],
    ['a boolean as a string', 'refused', deploymentWith({ spec: { paused: 'true' } })],
    ['yes for a boolean', 'refused', deploymentWith({ spec: { paused: 'yes' } })],
    ['a number among the arguments', 'refused', inContainer({ args: ['--port', 80] })],
    ['a string for a list', 'refused', inContainer({ command: 'serve' })],
    ['an empty map for a list', 'refused', inContainer({ env: {} })],
    ['an empty list for a map', 'refused', inContainer({ resources: [] })],
    ['an empty string for a map', 'refused', inContainer({ securityContext: '' })],
    ['an empty list of annotations', 'tidied', deploymentWith({ metadata: { annotations: [] } })],
    ['an empty list of labels', 'tidied', deploymentWith({ metadata: { labels: [] } })],
    ['an empty string of annotations', 'tidied', deploymentWith({ metadata: { annotations: '' } })],
    ['an empty list of annotations on a custom resource', 'tidied', widget({}, { metadata: { annotations: [] } })],
    ['an empty list of annotations on a pod', 'refused', withPodMetadata({ annotations: [] })],
    ['nulls', 'valid', deploymentWith({ spec: { replicas: null }, container: { env: null, resources: null } })],
    ['a null timestamp', 'valid', deploymentWith({ metadata: { creationTimestamp: null } })],
    ['a status of any shape', 'tidied', deploymentWith({ status: { replica: 'x' } })],
    ['a number in a ConfigMap', 'refused', manifest('v1/ConfigMap', 'web', { data: { port: 80 } })],
    ['a null in a ConfigMap', 'valid', manifest('v1/ConfigMap', 'web', { data: { port: null } })],
    ['a boolean in a Secret', 'refused', manifest('v1/Secret', 'web', { stringData: { debug: true } })],
    ['quantities of each form', 'valid', quota({ cpu: 0.5, pods: 10, memory: '1.5Gi', 'limits.cpu': '1e3' })],
    ['a quantity with a wrong unit', 'refused', quota({ memory: '1GB' })],
    ['a boolean for a quantity', 'refused', quota({ pods: true })],
    ['a target port by number', 'valid', service({ targetPort: 8080 })],
    ['a target port by name', 'valid', service({ targetPort: 'http' })],
    ['a target port with a fraction', 'refused', service({ targetPort: 80.5 })],
    ['a port as a string', 'refused', service({ port: '80' })],

    ['a plain custom resource', 'valid', widget({ size: 1, ratio: 1, enabled: true, hosts: ['a'], tags: { a: 'b' } })],
    ['a misspelt custom field', 'refused', widget({ onwer: 'a' })],
    ['an unknown custom field', 'refused', widget({ flavour: 'a' })],
    ['an unknown custom field that is null', 'refused', widget({ flavour: null })],
    ['an unknown field at the top', 'refused', widget({}, { flavour: 'a' })],
    ['a misspelt field of the metadata', 'refused', widget({}, { metadata: { lables: { a: 'b' } } })],
    ['a status that the CRD lacks', 'tidied', widget({}, { status: { ready: true } })],
    ['a custom integer as a string', 'refused', widget({ size: '1' })],
    ['a custom integer with a fraction', 'refused', widget({ size: 1.5 })],
    ['a custom number with a fraction', 'valid', widget({ ratio: 1.5 })],
    ['a null string', 'repairable', widget({ owner: null })],
    ['a null map', 'repairable', widget({ paint: null })],
    ['a null list', 'repairable', widget({ hosts: null })],
    ['a null item', 'repairable', widget({ hosts: [null] })],
    ['a null int-or-string', 'repairable', widget({ port: null })],
    ['a null that is nullable', 'valid', widget({ note: null })],
    ['a null that has a default', 'valid', widget({ mode: null })],
    ['a null with no type', 'valid', widget({ values: null })],
    ['an int-or-string as a number', 'valid', widget({ port: 80 })],
    ['an int-or-string as a string', 'valid', widget({ port: '50%' })],
    ['an int-or-string with a fraction', 'repairable', widget({ port: 0.5 })],
    ['an additional property of the wrong type', 'refused', widget({ tags: { a: 1 } })],
    ['an unknown field in an additional property', 'refused', widget({ parts: { a: { colour: 'red' } } })],
    ['additional properties of any type', 'valid', widget({ anything: { a: 1, b: { c: 2 } } })],
    ['a map with no properties', 'valid', widget({ bare: { a: 1 } })],
    ['preserved values', 'valid', widget({ values: { replica: [1, { a: null }] } })],
    ['unknown fields at and below a preserving map', 'valid', widget({ open: { a: 1, paint: { colour: 'red' } } })],
    ['a wrong type below a preserving map', 'refused', widget({ open: { paint: { color: 1 } } })],
    ['an embedded resource', 'valid', widget({ embedded: { ...inner, metadata: { name: 'a' }, spec: {} } })],
    ['misspelt embedded metadata', 'refused', widget({ embedded: { ...inner, metadata: { lables: {} } } })],
    ['a field as its own version has it', 'valid', widget({ size: 'large' }, {}, 'v2')],
    ['a field of another version', 'refused', widget({ owner: 'a' }, {}, 'v2')],
    ['a version that is not served', 'refused', widget({}, {}, 'v1beta1')],
  ];

export function inNamespace(object: ReturnType<typeof manifest>, namespace: string, name = object.metadata.name) {
  return { ...object, metadata: { ...object.metadata, name, namespace } };
}
