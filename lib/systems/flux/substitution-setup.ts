import { findField, type Json, textAt } from '../../base/json';
import type { KubeObject } from '../../kube/object';
import type { ObjectIndex } from '../../kube/object-index';

// What a cluster's own objects say of how postBuild substitution works there. Both functions suit `index.derive`.

function mentions(value: Json | undefined, text: string): boolean {
  return (
    findField(value, (key, inner) => key === text || (typeof inner === 'string' && inner.includes(text))) !== undefined
  );
}

/** The feature gate is an argument of the controller, which may be set through the Flux Operator or a chart. */
export function turnsStrictModeOff({ objects }: ObjectIndex): boolean {
  const kinds = ['Deployment', 'FluxInstance', 'HelmRelease', 'ConfigMap'];
  return objects.some((one) => kinds.includes(one.kind) && mentions(one, 'StrictPostBuildSubstitutions=false'));
}

/** Whether a webhook or a policy may add variables to Kustomizations as they are applied. */
export function injectsVariables({ objects }: ObjectIndex): boolean {
  return objects.some(isInjector);
}

function isInjector(object: KubeObject): boolean {
  const { kind, metadata, spec, webhooks } = object;
  if (kind === 'MutatingWebhookConfiguration') return mentions(webhooks, 'kustomizations');
  if (kind.endsWith('Policy')) return mentions(spec, 'substituteFrom');
  // The chart of such a webhook cannot be seen, so the well-known one goes by its name.
  const names = [metadata.name, textAt(spec, 'chart', 'spec', 'chart'), textAt(spec, 'chartRef', 'name')];
  return kind === 'HelmRelease' && names.join().includes('kustomize-mutating-webhook');
}
