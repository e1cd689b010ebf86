import { listAt, textAt } from '../base/json';
import { HASH_SUFFIX } from '../base/names';
import { identity, identityOf, type KubeObject, typeOf } from '../kube/object';
import { CURRENT_GATE, ROLE } from '../protocol/conventions';
import type { Snapshot } from '../systems/flux/snapshot';
import { runnersOf } from './commits';
import { gatedReleaseOf } from './gated-release';

const RBAC = /^rbac\.authorization\.k8s\.io\//;

/**
 * The identities of the objects that synth derives: the runner's Job, script, plan, access and verdict, the copies of
 * ConfigMaps, and the stamps. Nobody edits them by hand, so a plan says what they do and leaves out their diff.
 */
export function machineryOf(commit: Snapshot): Set<string> {
  const [found, roles] = [new Set<string>(), new Set<string>()];
  for (const { job } of runnersOf(commit)) {
    const { name, namespace } = job.metadata;
    const account = textAt(job, 'spec', 'template', 'spec', 'serviceAccountName') ?? '';
    found.add(identityOf(job));
    // Release 0.1.0 had a Lease for each Job.
    found.add(identity('coordination.k8s.io/Lease', namespace, name));
    found.add(identity('core/ServiceAccount', namespace, account));
    for (const volume of listAt(job, 'spec', 'template', 'spec', 'volumes')) {
      if (!['runner', 'plan'].includes(textAt(volume, 'name') ?? '')) continue;
      found.add(identity('core/ConfigMap', namespace, textAt(volume, 'configMap', 'name') ?? ''));
    }
    roles.add(`${namespace}/${account}`).add(`${namespace}.${account}`);
  }

  for (const object of commit.index.objects) {
    const { name, namespace } = object.metadata;
    const isAccess = RBAC.test(typeOf(object)) && (roles.has(name) || roles.has(`${namespace}/${name}`));
    const isInGate = textAt(commit.appliedBy(object), 'metadata', 'annotations', CURRENT_GATE) !== undefined;
    const isVerdict = gatedReleaseOf(object, commit.index)?.verdict === object;
    if (isAccess || isVerdict || isStamp(object) || (isInGate && object.kind === 'ConfigMap' && HASH_SUFFIX.test(name)))
      found.add(identityOf(object));
  }
  return found;
}

/** An empty ConfigMap whose name tells other charts what a Kustomization has applied. */
export function isStamp({ kind, metadata }: KubeObject): boolean {
  return kind === 'ConfigMap' && metadata.labels?.[ROLE] === 'stamp';
}
