import { ApiObject } from 'cdk8s';
import { synth } from '../../support/app';

export function configMap(chart, name, data = {}, kind = 'ConfigMap') {
  return new ApiObject(chart, name, { apiVersion: 'v1', kind, metadata: { name }, data });
}

/** The plan of the gate Job of the chart `shop`. */
export function planOf(app) {
  const { data } = synth(app).objects.find(({ metadata }) => metadata.name.startsWith('shop-gate-plan-'));
  return JSON.parse(data['plan.json']);
}

/** The name of that Job. */
export function gateJobOf(app) {
  return synth(app).one('Kustomization', 'shop-gate').metadata.annotations['cdk8s-rollouts/gate'];
}
