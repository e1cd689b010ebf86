import { at, type Json, listAt } from '../base/json';
import type { ObjectIndex } from './object-index';
import { parseQuantity } from './quantity';

/** Whether a container ends up with a request for a resource: its own, its limit, or the default of a LimitRange. */
export function requestsResource(
  container: Json,
  resource: string,
  namespace: string | undefined,
  index: ObjectIndex,
): boolean {
  const defaults = index.inNamespace('core/LimitRange', namespace).flatMap((range) => listAt(range, 'spec', 'limits'));
  const amounts = [
    ...['requests', 'limits'].map((key) => at(container, 'resources', key, resource)),
    ...defaults.flatMap((limit) => ['defaultRequest', 'default', 'max'].map((key) => at(limit, key, resource))),
  ];
  // An amount that does not parse may be a variable.
  return amounts.some((amount) => (amount ?? undefined) !== undefined && parseQuantity(amount) !== 0);
}
