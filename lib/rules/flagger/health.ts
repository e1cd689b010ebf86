import { dependenciesOf, KUSTOMIZATION } from '../../manifest/kustomization';
import { describe, type KubeObject, listAt, textAt } from '../../manifest/object';
import type { ObjectIndex } from '../../manifest/object-index';
import type { Rule } from '../rule';
import { canaryRule } from './canary-rule';

function dependents(index: ObjectIndex): Map<KubeObject | undefined, KubeObject> {
  return new Map(
    index.ofType(KUSTOMIZATION).flatMap((dependent) => dependenciesOf(dependent, index).map((on) => [on, dependent])),
  );
}

const notAwaited = canaryRule(
  'flagger/release-not-awaited',
  'warning',
  'A Kustomization depends on one that takes its Canary for healthy in every phase.',
  function* (canary, { index, appliedBy }) {
    const own = appliedBy(canary);
    const dependent = own && index.derive(dependents).get(own);
    if (!dependent || listAt(own, 'spec', 'healthCheckExprs').some((one) => textAt(one, 'kind') === 'Canary')) return;
    yield {
      field: [],
      message: `Flux takes any Canary for healthy, so ${describe(dependent)} goes ahead while this one is running or has failed.`,
      fix: `Give ${describe(own)} an entry for Canary in 'healthCheckExprs', and a timeout longer than a release.`,
    };
  },
);

export const healthRules: readonly Rule[] = [notAwaited];
