import { orderByDependency } from '../../base/graph';
import { append } from '../../base/maps';
import type { KubeObject } from '../../kube/object';
import type { ObjectIndex } from '../../kube/object-index';
import { BUILT_IN_NAMESPACES } from '../../kube/scope';
import { distinctDependencies, knownDependencies, sourceOf, waitsFor } from '../../systems/flux/kustomization';
import { KUSTOMIZATION } from '../../systems/flux/names';
import type { Rule } from '../core/rule';
import { objectsOf } from './owned';

function cyclesByStart(index: ObjectIndex): Map<KubeObject | undefined, readonly KubeObject[]> {
  const { cycles } = orderByDependency(index.ofType(KUSTOMIZATION), (kustomization) =>
    knownDependencies(kustomization, index),
  );
  return new Map(cycles.map((cycle) => [cycle[0], cycle]));
}

const dependencyCycle: Rule = {
  id: 'flux/dependency-cycle',
  severity: 'error',
  summary: 'Kustomizations wait for each other, and all others with the same source stop reacting to commits.',
  types: [KUSTOMIZATION],
  *check(kustomization, { index }) {
    const cycle = index.derive(cyclesByStart).get(kustomization);
    if (!cycle) return;
    const names = [...cycle, kustomization].map((member) => member.metadata.name).join(' -> ');
    yield {
      field: ['spec', 'dependsOn'],
      message: `These wait for each other in a cycle, so none is ever applied: ${names}.`,
      fix: 'Remove one of the dependencies.',
    };
  },
};

const dependencyOnOtherSource: Rule = {
  id: 'flux/dependency-on-other-source',
  severity: 'warning',
  summary: 'A Kustomization depends on one with another source, so Flux keeps the order only at the first install.',
  types: [KUSTOMIZATION],
  *check(kustomization, context) {
    const { index, files } = context;
    for (const [position, dependency] of distinctDependencies(kustomization, index)) {
      if (!dependency || sourceOf(dependency) === sourceOf(kustomization)) continue;
      const isLastOfSource = knownDependencies(kustomization, index).every(
        (other) => sourceOf(other) !== sourceOf(dependency) || !waitsFor(other, dependency, index),
      );
      if (!isLastOfSource) continue;
      // In others' YAML, most dependencies are there to order the first install. One that holds a Job is a gate.
      const isGate = !files || objectsOf(dependency, context).some(({ kind }) => kind === 'Job');
      // An ArtifactGenerator splits a repository so that its parts are applied apart.
      if (!isGate && [dependency, kustomization].some((one) => sourceOf(one).startsWith('ExternalArtifact '))) continue;
      yield {
        field: ['spec', 'dependsOn', position],
        severity: isGate ? undefined : 'note',
        message:
          `'${dependency.metadata.name}' reads ${sourceOf(dependency)} and this one reads ${sourceOf(kustomization)}. ` +
          'Flux waits for the same commit only within one source, so later changes land in any order.',
        fix: 'Give both the same source.',
      };
    }
  },
};

function namespacesByName(index: ObjectIndex): Map<string, KubeObject[]> {
  const byName = new Map<string, KubeObject[]>();
  for (const one of index.ofType('core/Namespace')) append(byName, one.metadata.name, one);
  return byName;
}

const namespaceComesLater: Rule = {
  id: 'flux/namespace-comes-later',
  severity: 'error',
  summary: 'The Namespace of an object is applied by a Kustomization that waits for that object.',
  types: 'all',
  *check(object, { index, appliedBy, files }) {
    const { namespace } = object.metadata;
    if (namespace === undefined || BUILT_IN_NAMESPACES.includes(namespace)) return;
    const own = appliedBy(object);
    const creators = index.derive(namespacesByName).get(namespace)?.map(appliedBy);
    if (!creators || creators.includes(own)) return;
    // A Kustomization is in its namespace before it is applied, as Flux's own are.
    const comesLater = (one: KubeObject | undefined): boolean =>
      Boolean(own && one && one.metadata.namespace !== namespace && waitsFor(one, own, index));
    const [creator] = creators;
    if (!creator || !creators.every(comesLater)) return;
    yield {
      field: ['metadata', 'namespace'],
      // In others' YAML, whatever sets the cluster up may create the namespace.
      severity: files ? 'warning' : undefined,
      message: `The Namespace '${namespace}' is applied by '${creator.metadata.name}', which waits for this object. On a new cluster neither is ever applied.`,
      fix: 'Declare the Namespace with this object, or in what it depends on.',
    };
  },
};

export const dependencyRules: readonly Rule[] = [dependencyCycle, dependencyOnOtherSource, namespaceComesLater];
