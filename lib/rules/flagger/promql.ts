import { type FieldPath, textAt } from '../../base/json';
import type { KubeObject } from '../../kube/object';
import { metricSourceKind } from '../../protocol/metrics';
import { plannedJobs } from '../../protocol/planned-jobs';
import { entriesOf } from '../../systems/flagger/canary';
import { CANARY, METRIC_TEMPLATE } from '../../systems/flagger/names';
import { promqlFault } from '../../systems/prometheus/syntax';
import { objectRule } from '../core/object-rule';
import type { Rule } from '../core/rule';

const NAMED = /\{\{-?\s*(name|namespace|target|service|ingress|route|pods|revision|interval)\s*-?\}\}/g;
const FIX = 'Fix the query. You can try it in the Prometheus web UI.';

/** A variable or another template action outside a string can become any text, so such a query is not checked. */
function faultInTemplate(query: string): string | undefined {
  const filled = query
    .replace(NAMED, (_, name) => (name === 'interval' ? '1m' : 'x'))
    .replace(/"(?:\\.|\{\{[^{}]*\}\}|[^"\\])*"/g, (text) => text.replace(/\{\{[^{}]*\}\}/g, 'x'));
  return filled.includes('{{') || filled.includes('${') ? undefined : promqlFault(filled);
}

/** VictoriaMetrics accepts more than PromQL. */
function severityAt(address = ''): 'error' | 'warning' {
  return /victoria|\bvm(select|single|auth)|:(8428|8481)\b/.test(address) ? 'warning' : 'error';
}

function queriesOf(object: KubeObject): FieldPath[] {
  if (object.kind === 'Canary') return entriesOf(object, 'metrics').map(([, path]) => [...path, 'query']);
  return textAt(object, 'spec', 'provider', 'type') === 'prometheus' ? [['spec', 'query']] : [];
}

const invalidQuery = objectRule(
  'flagger/invalid-promql',
  'error',
  'A query is not PromQL, so every release rolls back.',
  [METRIC_TEMPLATE, CANARY],
  function* (object, { cluster }) {
    for (const field of queriesOf(object)) {
      // Flagger puts a query on one line, so a comment hides the rest of the query.
      const query = textAt(object, ...field)?.replace(/\s+/g, ' ');
      const fault = query && faultInTemplate(query);
      if (!fault) continue;
      const severity = severityAt(textAt(object, 'spec', 'provider', 'address') ?? cluster.prometheus);
      yield {
        field,
        severity,
        message: `Prometheus refuses this query, so every release rolls back. ${fault}`,
        fix: FIX,
      };
    }
  },
);

const invalidGateQuery: Rule = {
  id: 'gate/invalid-promql',
  severity: 'error',
  summary: 'A query of a rollout is not PromQL, so every release rolls back.',
  types: ['batch/Job'],
  *check(job, { index }) {
    const plan = index.derive(plannedJobs).get(job);
    for (const rollout of plan?.rollouts ?? []) {
      for (const { name, query, source } of rollout.metrics) {
        const address = metricSourceKind(source).prometheusAddress(source);
        const fault = address !== undefined && faultInTemplate(query);
        if (!fault) continue;
        yield {
          field: [],
          severity: severityAt(address),
          message: `Prometheus refuses the query of the metric '${name}' in the rollout of '${rollout.name}'. ${fault}`,
          fix: FIX,
        };
      }
    }
  },
};

export const promqlRules: readonly Rule[] = [invalidQuery, invalidGateQuery];
