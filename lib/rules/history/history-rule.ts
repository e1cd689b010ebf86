import type { Fault } from '../../base/fault';
import { counterpart } from '../../diff/commits';
import type { KubeObject } from '../../kube/object';
import { isLeftAlone } from '../../systems/flux/policy';
import type { Snapshot } from '../../systems/flux/snapshot';
import type { Rule, RuleContext } from '../core/rule';

export type HistoryContext = RuleContext & { readonly base: Snapshot };

type Heading = Omit<Rule, 'check'>;

/** A rule that needs the previous commit, and reports nothing without one. */
export function historyRule(
  heading: Heading,
  check: (object: KubeObject, context: HistoryContext) => Iterable<Fault>,
): Rule {
  return { ...heading, check: (object, context) => (context.base ? check(object, context as HistoryContext) : []) };
}

/** A rule on an object that both commits have, and that Flux will update. */
export function updateRule(
  heading: Heading,
  check: (object: KubeObject, before: KubeObject, context: HistoryContext) => Iterable<Fault>,
): Rule {
  return historyRule(heading, (object, context) => {
    const before = counterpart(object, context.base);
    return before && !isLeftAlone(object) ? check(object, before, context) : [];
  });
}

/** The fix for a change that is safe only in two parts. */
export function twoCommits(first: string, second: string): string {
  return `Make two commits. First, ${first}. Once Flux has applied that, ${second}.`;
}
