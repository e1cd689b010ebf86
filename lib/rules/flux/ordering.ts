import { type Json, listAt, textAt } from '../../base/json';
import { suggest } from '../../base/suggest';
import { FLAGGER_GROUP, KNATIVE_OPERATOR_GROUP } from '../../kube/api-groups';
import { describe, type KubeObject } from '../../kube/object';
import type { ObjectIndex } from '../../kube/object-index';
import { awaits, dependenciesOf, distinctDependencies, sourceOf, waitsFor } from '../../systems/flux/kustomization';
import { FLUX_SYSTEM, HELM_RELEASE, KUSTOMIZATION, RESOURCE_SET } from '../../systems/flux/names';
import type { Rule, RuleContext } from '../core/rule';
import { objectsOf } from './owned';

function byName(index: ObjectIndex): Map<string, KubeObject> {
  return new Map(
    [...index.ofType(HELM_RELEASE), ...index.ofType(KUSTOMIZATION)].map((one) => [one.metadata.name, one]),
  );
}

const dependencyNotFound: Rule = {
  id: 'flux/dependency-not-found',
  severity: 'error',
  summary: 'A Kustomization depends on one that does not exist, and so is never applied.',
  types: [KUSTOMIZATION],
  *check(kustomization, { index, files }) {
    for (const [position, found] of distinctDependencies(kustomization, index)) {
      const field = ['spec', 'dependsOn', position];
      const name = textAt(kustomization, ...field, 'name');
      // Flux's own Kustomization is often made by an installer, and the Flux Operator makes others from templates.
      if (found || !name || name === FLUX_SYSTEM || index.ofType(RESOURCE_SET)[0]) continue;

      const other = index.derive(byName).get(name);
      const sameName = other === kustomization ? undefined : other;
      const isWhole = files?.isComplete === true && files.rootOf(kustomization) !== undefined;
      if (!isWhole && !sameName) continue;
      const namespace = textAt(kustomization, ...field, 'namespace') ?? kustomization.metadata.namespace;
      // A namespace that is missing here is set by whatever applies the file.
      if (!namespace || (sameName && !sameName.metadata.namespace)) continue;

      const meant = sameName ? undefined : suggest(name, index.derive(byName).keys());
      let fix = meant ? `Did you mean '${meant}'?` : 'Add that Kustomization, or remove the entry.';
      if (sameName?.kind === 'HelmRelease')
        fix = 'Name the Kustomization that applies the HelmRelease, and let it wait.';
      else if (sameName) fix = `Set 'namespace: ${sameName.metadata.namespace}' in this entry.`;
      yield {
        field,
        severity: isWhole && (files.isBootstrapped || sameName) ? 'error' : 'warning',
        message: `There is no Kustomization ${namespace}/${name} here${sameName ? `, only ${describe(sameName)}` : ''}. Without it this one waits for ever.`,
        fix,
      };
    }
  },
};

const dependencyOnParent: Rule = {
  id: 'flux/dependency-on-waiting-parent',
  severity: 'error',
  summary: 'A Kustomization depends on its parent, and the parent waits for it to be healthy, so neither finishes.',
  types: [KUSTOMIZATION],
  *check(child, { index, appliedBy }) {
    const seen = new Set([child]);
    for (let inner = child, parent = appliedBy(child); parent; inner = parent, parent = appliedBy(parent)) {
      if (seen.has(parent) || !awaits(parent, inner)) return;
      seen.add(parent);
      if (!waitsFor(child, parent, index)) continue;
      yield {
        field: ['spec', 'dependsOn'],
        message: `This waits for '${parent.metadata.name}', which applies it and waits for it. Neither becomes ready.`,
        fix: `Remove the dependency, or stop '${parent.metadata.name}' from waiting for it.`,
      };
      return;
    }
  },
};

function checksRevision(entry: Json): boolean {
  const expression = textAt(entry, 'readyExpr');
  return !expression || /revision|version|\bself\b/i.test(expression);
}

const staleReadyExpr: Rule = {
  id: 'flux/ready-expr-ignores-revision',
  severity: 'warning',
  summary: 'A `readyExpr` checks no revision or version, so a dependency counts as ready before it has the new commit.',
  types: [KUSTOMIZATION],
  *check(kustomization, { index }) {
    const entries = listAt(kustomization, 'spec', 'dependsOn');
    const dependencies = dependenciesOf(kustomization, index);
    const keyOf = (entry: Json): string =>
      `${textAt(entry, 'namespace') ?? kustomization.metadata.namespace}/${textAt(entry, 'name')}`;
    const current = entries.map(checksRevision);
    for (const [position, entry] of entries.entries()) {
      if (current[position]) continue;
      // All entries must hold, so another can check the revision: of this dependency, or of one that comes after it.
      const dependency = dependencies[position];
      const isSame = (other: Json, place: number): boolean =>
        dependency ? dependencies[place] === dependency : keyOf(other) === keyOf(entry);
      if (entries.some((other, place) => current[place] && isSame(other, place))) continue;
      const isImplied = (other: KubeObject | undefined, place: number): boolean =>
        Boolean(
          current[place] &&
            other &&
            dependency &&
            sourceOf(other) === sourceOf(dependency) &&
            waitsFor(other, dependency, index),
        );
      if (dependencies.some(isImplied)) continue;
      yield {
        field: ['spec', 'dependsOn', position, 'readyExpr'],
        message:
          'This replaces the test that the dependency is at the same commit, so an earlier success opens the gate.',
        fix: "Add a second entry with no 'readyExpr', or compare a version of 'dep' with one of 'self' in it.",
      };
    }
  },
};

/** Well-known charts, and the API group whose CRDs each installs. */
const GROUPS: ReadonlyMap<string | undefined, string> = new Map([
  ['cert-manager', 'cert-manager.io'],
  ['cloudnative-pg', 'postgresql.cnpg.io'],
  ['external-secrets', 'external-secrets.io'],
  ['flagger', FLAGGER_GROUP],
  ['keda', 'keda.sh'],
  ['knative-operator', KNATIVE_OPERATOR_GROUP],
  ['kube-prometheus-stack', 'monitoring.coreos.com'],
  ['kyverno', 'kyverno.io'],
  ['metallb', 'metallb.io'],
  ['traefik', 'traefik.io'],
]);

function definedGroups(index: ObjectIndex): Set<string | undefined> {
  return new Set(
    index.ofType('apiextensions.k8s.io/CustomResourceDefinition').map((crd) => textAt(crd, 'spec', 'group')),
  );
}

/** A helmfile installs them before Flux is there, or a chart or a Kustomization of its own is named after them. */
function getsCrdsEarlier(chart: string, { index, files }: RuleContext): boolean {
  const product = chart.replace(/^kube-|-(?:stack|operator)$/g, '');
  return (
    files?.helmfiles.some((text) => text.includes(chart)) ||
    [...index.derive(byName).keys()].some((name) => name.includes('crd') && name.includes(product))
  );
}

const crdComesTogether: Rule = {
  id: 'flux/crd-comes-with-it',
  severity: 'warning',
  summary: 'A custom resource is applied together with the HelmRelease that installs its CRD.',
  types: [HELM_RELEASE],
  *check(release, context) {
    const owner = context.appliedBy(release);
    const chart =
      textAt(release, 'spec', 'chart', 'spec', 'chart') ?? textAt(release, 'spec', 'chartRef', 'name') ?? '';
    const group = GROUPS.get(chart);
    if (!owner || !group || textAt(release, 'spec', 'install', 'crds') === 'Skip') return;
    const custom = objectsOf(owner, context).find((one) => one.apiVersion.startsWith(`${group}/`));
    if (!custom || context.index.derive(definedGroups).has(group) || getsCrdsEarlier(chart, context)) return;
    yield {
      field: [],
      message: `${describe(custom)} is applied with this release. Unless its CRD comes from elsewhere, its dry run fails on a new cluster, and blocks the release that would install the CRD.`,
      fix: `Move the objects of ${group} to a Kustomization that depends on '${owner.metadata.name}'.`,
    };
  },
};

export const orderingRules: readonly Rule[] = [
  dependencyNotFound,
  dependencyOnParent,
  staleReadyExpr,
  crdComesTogether,
];
