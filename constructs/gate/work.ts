import { Chart } from 'cdk8s';
import type { IConstruct } from 'constructs';
import { toKebabCase } from '../../lib/base/names';
import { NEEDS_GITOPS_APP, refuse } from '../core/check';
import { checkFluxVersion } from '../core/flux-version';
import { defineNote, isUnderGitOpsApp } from '../core/notes';
import type { GateBuilder } from './gate-builder';

export type GateWork = (gate: GateBuilder) => void;

const WORK = defineNote<GateWork>('work');

/** What the ledger and the commands call a construct: its ids from the chart down, in kebab case. */
export function nameInChart(construct: IConstruct): string {
  const { scopes } = construct.node;
  const ids = scopes.slice(scopes.findLastIndex(Chart.isChart) + 1).map(({ node }) => node.id);
  return toKebabCase(ids.join('-'));
}

/** Says whether a construct can have a gate in its scope, and reports why not. */
export function checkGate(construct: IConstruct, what: string): boolean {
  const chart = construct.node.scopes.findLast(Chart.isChart);
  const fail = (message: string, fix: string): false => {
    refuse(construct, { rule: 'gate/unavailable', message, fix });
    return false;
  };
  if (!isUnderGitOpsApp(construct)) {
    return fail(`${what} is run by the gate, which needs GitOpsApp.`, NEEDS_GITOPS_APP);
  }
  if (!checkFluxVersion(construct, what, 'gate/unavailable')) return false;
  if (!chart) return fail(`${what} has to be inside a chart.`, 'Pass a Chart as its scope.');
  if (!chart.namespace)
    return fail(`${what} is run by a Job in its chart's namespace.`, "Set 'namespace' on the chart.");
  return (
    nameInChart(construct) !== '' ||
    fail('No name for the ledger can be made from its id.', 'Use letters or digits in the id.')
  );
}

/** Has `work` called at each synth, in the order in which the chart's constructs were made. */
export function enlist(construct: IConstruct, work: GateWork): void {
  WORK.set(construct, work);
}

export function workOf(construct: IConstruct): GateWork | undefined {
  return WORK.get(construct);
}
