import { listAt, textAt } from '../../base/json';
import { describe } from '../../kube/object';
import type { Rule } from '../core/rule';
import { dependentOf } from '../flux/owned';
import { canaryRule } from './canary-rule';

const notAwaited = canaryRule(
  'flagger/release-not-awaited',
  'warning',
  'A Kustomization depends on one that treats its Canary as healthy in every phase.',
  function* (canary, { index, appliedBy }) {
    const own = appliedBy(canary);
    const dependent = dependentOf(own, index);
    if (!own || !dependent || listAt(own, 'spec', 'healthCheckExprs').some((one) => textAt(one, 'kind') === 'Canary'))
      return;
    yield {
      field: [],
      message: `Flux treats any Canary as healthy, so ${describe(dependent)} is applied while this one is running or has failed.`,
      fix: `Give ${describe(own)} an entry for Canary in 'healthCheckExprs', and a timeout longer than a release.`,
    };
  },
);

export const healthRules: readonly Rule[] = [notAwaited];
