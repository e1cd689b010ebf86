import { changesWithName, guardOf, predecessorOf, RELEASED_TYPES } from '../../diff/renames';
import { describe } from '../../kube/object';
import type { Rule } from '../core/rule';
import { historyRule, twoCommits } from './history-rule';

export const renamedWithChange: Rule = historyRule(
  {
    id: 'history/renamed-with-change',
    severity: 'warning',
    summary:
      'A workload with a rollout or a Canary is renamed in the commit that changes its pods, and so gets no canary.',
    types: RELEASED_TYPES,
  },
  function* (workload, context) {
    const before = predecessorOf(workload, context.base, context);
    const guard = before && (guardOf(workload, context) ?? guardOf(before, context.base));
    if (!before || !guard || !changesWithName(before, workload)) return;
    yield {
      field: ['metadata', 'name'],
      message: `This replaces ${describe(before)} and changes its pods. A new workload has no stable version to compare with, so ${guard} runs no canary, and the change goes straight to production.`,
      fix: twoCommits('rename or move it with its pods as they are', 'change the pods'),
    };
  },
);
