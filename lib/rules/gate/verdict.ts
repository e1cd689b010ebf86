import { at, listAt, textAt } from '../../base/json';
import { gatedReleaseOf, hasGatedReleases, markedDependencies } from '../../diff/gated-release';
import { distinctDependencies, knownDependencies } from '../../systems/flux/kustomization';
import { KUSTOMIZATION } from '../../systems/flux/names';
import type { Rule } from '../core/rule';

export const verdictNotAwaited: Rule = {
  id: 'gate/verdict-not-awaited',
  severity: 'warning',
  summary:
    "A Kustomization depends on a chart's gate or release instead of its verdict, so it does not wait for healthy pods.",
  types: [KUSTOMIZATION],
  *check(kustomization, { index }) {
    if (!hasGatedReleases(index)) return;
    const checks = at(kustomization, 'spec', 'wait') === true ? [] : listAt(kustomization, 'spec', 'healthChecks');
    const checked = checks.map((check) =>
      textAt(check, 'kind') === 'Kustomization'
        ? index.get(KUSTOMIZATION, textAt(check, 'namespace'), textAt(check, 'name') ?? '')
        : undefined,
    );
    const marked = markedDependencies(kustomization, index);
    const before = knownDependencies(kustomization, index);
    const named = [
      ...distinctDependencies(kustomization, index).map((entry) => ['dependsOn', ...entry] as const),
      ...checked.map((one, position) => ['healthChecks', position, one] as const),
    ];

    for (const [list, position, one] of named) {
      const chart = gatedReleaseOf(one, index);
      if (!one || !chart || before.includes(chart.verdict) || marked.includes(chart.gate)) continue;
      if (list === 'healthChecks' && checked.includes(chart.verdict)) continue;
      // A chart at the end of a chain names the first gate only to learn that Flux is at this commit.
      if (one === chart.gate && marked.length > 0) continue;
      const verb = list === 'dependsOn' ? 'Depend on' : 'Check';
      yield {
        field: ['spec', list, position],
        message: `'${one.metadata.name}' is ready once its objects are applied, so this does not wait for the chart's Jobs, canaries or health. Its runner judges those.`,
        fix: `${verb} '${chart.verdict.metadata.name}' instead.`,
      };
    }
  },
};
