import { at, type FieldPath, type JsonObject, listAt, mapAt, textAt } from '../../base/json';
import { describe, type KubeObject } from '../../kube/object';
import type { ObjectIndex } from '../../kube/object-index';
import { containersOf } from '../../kube/pod-template';
import { ON_INSTALL } from '../../protocol/conventions';
import { configOf } from '../../synth/gate/config';
import { waitsFor } from '../../systems/flux/kustomization';
import { KNATIVE_SERVICE } from '../../systems/knative/names';
import type { Rule, RuleContext } from '../core/rule';

const POD = ['spec', 'template', 'spec'];

export const firstInstallDeadlock: Rule = {
  id: 'gate/first-install-deadlock',
  severity: 'error',
  summary: 'A Job that runs before the release needs an object from that release, so a new cluster waits for ever.',
  types: ['batch/Job'],
  *check(job, context) {
    if (!textAt(job, 'metadata', 'annotations', ON_INSTALL)) return;
    const pod = mapAt(job, ...POD) ?? {};
    const seen = new Set<KubeObject>();
    for (const [field, needed] of needsOf(pod, job.metadata.namespace, context.index)) {
      if (!needed || seen.has(needed) || !isHeldBy(job, needed, context)) continue;
      seen.add(needed);
      yield {
        field: [...POD, ...field],
        message: `This Job needs ${describe(needed)}, which Flux applies only after the Job has succeeded. On a new cluster neither ever happens.`,
        fix: `Move that ${needed.kind}, and the objects that it needs, to a chart that this one depends on.`,
      };
    }
  },
};

/** Whether the Kustomization of an object waits, directly or indirectly, for that of a Job. */
function isHeldBy(job: KubeObject, object: KubeObject, { appliedBy, index }: RuleContext): boolean {
  const [gate, owner] = [appliedBy(job), appliedBy(object)];
  return gate !== undefined && owner !== undefined && waitsFor(owner, gate, index);
}

function* needsOf(
  pod: JsonObject,
  namespace: string | undefined,
  index: ObjectIndex,
): Iterable<[FieldPath, KubeObject | undefined]> {
  const named = (type: string, scope: string | undefined, ...field: FieldPath): [FieldPath, KubeObject | undefined] => [
    field,
    index.get(type, scope, textAt(pod, ...field) ?? ''),
  ];
  for (const position of listAt(pod, 'volumes').keys()) {
    yield named('core/PersistentVolumeClaim', namespace, 'volumes', position, 'persistentVolumeClaim', 'claimName');
  }
  yield named('core/ServiceAccount', namespace, 'serviceAccountName');
  yield named('scheduling.k8s.io/PriorityClass', undefined, 'priorityClassName');
  yield named('node.k8s.io/RuntimeClass', undefined, 'runtimeClassName');

  const services = function* (
    field: FieldPath,
    key: string,
    text: string | undefined,
  ): Iterable<[FieldPath, KubeObject | undefined]> {
    for (const host of hostsIn(key, text ?? '')) yield [field, serviceAt(host, namespace, index)];
  };
  for (const [container, path] of containersOf(pod)) {
    for (const [position, variable] of listAt(container, 'env').entries()) {
      yield* services([...path, 'env', position, 'value'], textAt(variable, 'name') ?? '', textAt(variable, 'value'));
    }
    for (const key of ['command', 'args']) yield* services([...path, key], '', listAt(container, key).join(' '));
  }
  for (const { reference, object } of configOf(pod, namespace, index, ['ConfigMap', 'Secret'])) {
    if (!at(pod, ...reference.path.slice(0, -1), 'optional')) yield [reference.path, object];
    // Of a Secret or ConfigMap that the whole app shares, only a key that the Job asks for by name is surely used.
    const key = textAt(pod, ...reference.path.slice(0, -1), 'key');
    if (key === undefined) continue;
    yield* services(reference.path, key, textAt(object, object.kind === 'Secret' ? 'stringData' : 'data', key));
  }
}

const HOST = '([a-z][-a-z0-9.]*)';
const HOST_PLACES = [
  String.raw`://(?:[^\s/@]*@)?${HOST}`,
  String.raw`(?:^|[\s,=(])${HOST}:\d{2,5}(?![\w.-])`,
  String.raw`(?:^|[\s;])(?:-h|-{0,2}host(?:name)?)[ =]${HOST}`,
  String.raw`(?:^|[\s,="'])([a-z][-a-z0-9.]*\.svc)\b`,
].map((pattern) => new RegExp(pattern, 'g'));

/** The host names in a text, found by their position. A database name that equals a Service's name is not one. */
function hostsIn(key: string, text: string): string[] {
  const found = HOST_PLACES.flatMap((place) => [...text.matchAll(place)].map(([, host = '']) => host));
  return /host|addr|server|endpoint/i.test(key) ? [...found, text] : found;
}

function serviceAt(host: string, own: string | undefined, index: ObjectIndex): KubeObject | undefined {
  const [name = '', namespace = own, rest = 'svc'] = host.split('.');
  if (rest !== 'svc') return undefined;
  return index.get('core/Service', namespace, name) ?? index.get(KNATIVE_SERVICE, namespace, name);
}
