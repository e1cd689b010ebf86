import { at, textAt } from '../../base/json';
import { stringifyJson } from '../../base/json-text';
import type { KubeObject } from '../../kube/object';
import { missingPreStop, shortGracePeriod } from '../../kube/pre-stop';
import { apexOf, BUILT_IN_METRICS, entriesOf, providerOf, TYPES_WITH_PRIMARY } from '../../systems/flagger/canary';
import { ROUTERS } from '../../systems/flagger/providers';
import { declaredNamespace, isInMesh, MESHES } from '../../systems/mesh/sidecars';
import type { Rule, RuleContext } from '../core/rule';
import { SERVICE } from './canary-rule';
import { targetRule } from './target';

/** Meshes and Knative have their own ways to drain a pod. A target with no selector is assumed to be a patch. */
function servesWithoutMesh(target: KubeObject, canary: KubeObject, { cluster, index }: RuleContext): boolean {
  const provider = providerOf(canary, cluster);
  if (!provider || !at(target, 'spec', 'selector')) return false;
  const isRouted = ROUTERS[provider].isIngress || provider.startsWith('gatewayapi');
  if (!isRouted && !(provider === 'kubernetes' && isCalled(canary))) return false;
  const namespace = declaredNamespace(target.metadata.namespace, index);
  return !MESHES.some((mesh) => isInMesh(mesh, at(target, 'spec', 'template'), namespace));
}

/** A queue worker has a port too, since Flagger needs one. Only an analysis of requests shows that there are any. */
function isCalled(canary: KubeObject): boolean {
  return (
    entriesOf(canary, 'metrics').some(([metric]) => BUILT_IN_METRICS.includes(textAt(metric, 'name') ?? '')) ||
    entriesOf(canary, 'webhooks').some(([hook]) => stringifyJson(hook).includes(`${apexOf(canary)}-canary`))
  );
}

const noPreStop = targetRule(
  'flagger/no-pre-stop',
  'warning',
  "A Canary's target has no mesh and no preStop hook, so some requests fail at each promotion.",
  TYPES_WITH_PRIMARY,
  function* (target, canary, context) {
    if (!servesWithoutMesh(target, canary, context)) return;
    const port = at(canary, ...SERVICE, 'targetPort') ?? at(canary, ...SERVICE, 'port');
    const fault = missingPreStop(target, port === undefined ? [] : [port]);
    if (fault) yield fault;
  },
);

const shortGrace = targetRule(
  'flagger/short-grace-period',
  'warning',
  "The preStop sleep of a Canary's target takes up its whole grace period.",
  TYPES_WITH_PRIMARY,
  function* (target) {
    const fault = at(target, 'spec', 'selector') && shortGracePeriod(target);
    if (fault) yield fault;
  },
);

export const stoppingRules: readonly Rule[] = [noPreStop, shortGrace];
