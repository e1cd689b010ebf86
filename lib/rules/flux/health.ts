import type { Fault } from '../../base/fault';
import { at, type Json, listAt, textAt } from '../../base/json';
import { suggest } from '../../base/suggest';
import { describe, type KubeObject, typeOf } from '../../kube/object';
import { scopeOf } from '../../kube/scope';
import { KUSTOMIZATION } from '../../systems/flux/names';
import type { Rule, RuleContext } from '../core/rule';
import { objectsOf } from './owned';

const CHECKS = ['spec', 'healthChecks'];
const APPS_KINDS = ['Deployment', 'DaemonSet', 'StatefulSet', 'ReplicaSet'];

const checksIgnored: Rule = {
  id: 'flux/health-checks-ignored',
  severity: 'warning',
  summary: 'With `wait: true`, Flux ignores `healthChecks`.',
  types: [KUSTOMIZATION],
  *check(kustomization, context) {
    if (at(kustomization, 'spec', 'wait') !== true) return;
    const isOwn = (check: Json): boolean =>
      objectsOf(kustomization, context).some(
        ({ kind, metadata }) => kind === textAt(check, 'kind') && metadata.name === textAt(check, 'name'),
      );
    const checks = listAt(kustomization, ...CHECKS);
    if (checks.length === 0) return;
    yield {
      field: CHECKS,
      severity: checks.every(isOwn) ? 'note' : 'warning',
      message: "With 'wait' Flux checks the objects that it has applied, and ignores this list.",
      fix: "Remove the list, or remove 'wait' to check what the list names.",
    };
  },
};

const checkNeverPasses: Rule = {
  id: 'flux/health-check-target',
  severity: 'error',
  summary: 'An entry of `healthChecks` names an object that Flux will not find, so it waits until its timeout.',
  types: [KUSTOMIZATION],
  *check(kustomization, context) {
    if (at(kustomization, 'spec', 'wait') === true) return;
    for (const [position, check] of listAt(kustomization, ...CHECKS).entries()) {
      const fault = faultIn(check, objectsOf(kustomization, context), context);
      if (fault) yield { ...fault, field: [...CHECKS, position, ...fault.field] };
    }
  },
};

function faultIn(check: Json, own: readonly KubeObject[], { index }: RuleContext): Fault | undefined {
  const [kind = '', name = '', namespace] = ['kind', 'name', 'namespace'].map((key) => textAt(check, key));
  const apiVersion = textAt(check, 'apiVersion') || 'apps/v1';
  const type = typeOf({ apiVersion, kind });
  if (!kind || !name || index.get(type, namespace, name)) return undefined;

  const ofKind = own.filter((one) => one.kind === kind);
  const sameName = ofKind.find((one) => one.metadata.name === name);
  const isOtherGroup = sameName && typeOf(sameName) !== type && kind !== 'Service';
  if (isOtherGroup || (type.startsWith('apps/') && !APPS_KINDS.includes(kind))) {
    const right = sameName?.apiVersion ?? (kind === 'Job' ? 'batch/v1' : undefined);
    const fix = right ? `Set 'apiVersion: ${right}'.` : `Give the 'apiVersion' of ${kind}.`;
    return { field: ['apiVersion'], message: `Flux looks for this ${kind} in ${apiVersion}, and times out.`, fix };
  }
  if (!namespace && scopeOf(type) === 'namespace') {
    const fix = `Set 'namespace${sameName?.metadata.namespace ? `: ${sameName.metadata.namespace}` : ''}'.`;
    return {
      field: ['namespace'],
      message: 'This entry has no namespace and there is no default, so Flux times out.',
      fix,
    };
  }

  // A chart or an operator may make the object, so only a similar name is reported.
  const meant = suggest(
    name,
    ofKind.map((one) => one.metadata.name),
  );
  const near = sameName ?? ofKind.find((one) => one.metadata.name === meant);
  if (!near || typeOf(near) !== type || scopeOf(type) === 'cluster' || !namespace) return undefined;
  return {
    field: [sameName ? 'namespace' : 'name'],
    severity: 'warning',
    message: `Nothing here declares ${kind} ${namespace}/${name}. If nothing else makes it, Flux times out.`,
    fix: `Did you mean ${describe(near)}?`,
  };
}

const expressionsUnused: Rule = {
  id: 'flux/health-expressions-unused',
  severity: 'warning',
  summary: '`healthCheckExprs` has no effect without `wait` or `healthChecks`.',
  types: [KUSTOMIZATION],
  *check(kustomization) {
    const isChecking = at(kustomization, 'spec', 'wait') === true || listAt(kustomization, ...CHECKS).length > 0;
    if (isChecking || listAt(kustomization, 'spec', 'healthCheckExprs').length === 0) return;
    yield {
      field: ['spec', 'healthCheckExprs'],
      message: 'Flux checks no object of this Kustomization, so it never evaluates these.',
      fix: "Set 'wait: true', or name the objects in 'healthChecks'.",
    };
  },
};

export const healthRules: readonly Rule[] = [checksIgnored, checkNeverPasses, expressionsUnused];
