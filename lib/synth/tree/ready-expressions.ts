import { AWAITS, CURRENT_GATE, hashedNamePattern, runnerAccount } from '../../protocol/conventions';
import type { MarkReason } from '../../protocol/gate-mark';
import { FINAL_REASONS, MARK_TYPE, OPEN_REASONS, SILENCE_MINUTES } from '../../protocol/gate-mark';

// The CEL with which Flux orders a chart's Kustomizations. None of it depends on a commit's content: Flux can run a
// Kustomization's old spec on new files. What changes is read from the inventory, which names this commit's objects.

/** The name in an inventory entry `e`, whose id is `namespace_name_group_kind`. */
const NAME = "e.id.split('_')[1]";

function isRunner(chart: string): string {
  return `e.id.matches('_${hashedNamePattern(runnerAccount(chart))}_batch_Job$')`;
}

function isMark(reasons?: readonly MarkReason[]): string {
  const listed = reasons ? ` && c.reason in [${reasons.map((reason) => `'${reason}'`).join(', ')}]` : '';
  return `c.type == '${MARK_TYPE}' && c.message.startsWith(${NAME})${listed}`;
}

/** For each runner in a gate's inventory, `test` holds. A gate with no runner passes. */
function forRunner(status: string, chart: string, test: string): string {
  const isEmpty = `!has(${status}.inventory) || !has(${status}.inventory.entries)`;
  return `${isEmpty} || ${status}.inventory.entries.all(e, !${isRunner(chart)} || ${test})`;
}

function isMarked(status: string, chart: string, reasons: readonly MarkReason[]): string {
  return forRunner(status, chart, `${status}.conditions.exists(c, ${isMark(reasons)})`);
}

/** The gate `dep` lets its release through. */
export function gateIsOpen(chart: string): string {
  return isMarked('dep.status', chart, OPEN_REASONS);
}

/** The runner of the gate `dep`, if it has one, has seen its release to a good end. */
export function runnerHasSucceeded(chart: string): string {
  return isMarked('dep.status', chart, ['Succeeded']);
}

/** The opposite, for a health check of the gate itself. */
export function runnerHasNotSucceeded(chart: string): string {
  return `!(${isMarked('status', chart, ['Succeeded'])})`;
}

/**
 * The runner of the gate `dep` has a verdict, or is silent. CEL has no clock here, so the gate's last reconcile serves
 * as one. Silence counts from the latest of: the first apply of this content, the commit that named this Job, since a
 * revert brings back old content with its old time, and the runner's last mark.
 */
export function verdictIsKnown(chart: string): string {
  const isOld = (time: string): string =>
    `timestamp(dep.status.history[0].lastReconciled) - timestamp(${time}) > duration('${SILENCE_MINUTES}m')`;
  const isSilent = [
    'has(dep.status.history)',
    isOld('dep.status.history[0].firstReconciled'),
    `dep.metadata.annotations['${CURRENT_GATE}'] == ${NAME}`,
    `dep.metadata.managedFields.all(m, m.operation != 'Apply' || !has(m.time) || ${isOld('m.time')})`,
    `dep.status.conditions.all(c, !(${isMark()}) || ${isOld('c.lastTransitionTime')})`,
  ];
  return forRunner(
    'dep.status',
    chart,
    `dep.status.conditions.exists(c, ${isMark(FINAL_REASONS)}) || ${isSilent.join(' && ')}`,
  );
}

/** `dep` has applied the stamp, of those that start with `base`, that this Kustomization's annotation names. */
export function hasAwaitedStamp(base: string): string {
  const isAwaited = `e.id.matches('_${hashedNamePattern(base)}__ConfigMap$') && self.metadata.annotations['${AWAITS}'].contains(${NAME})`;
  return `has(dep.status.inventory) && dep.status.inventory.entries.exists(e, ${isAwaited})`;
}

/** `dep` has not failed, and no health check of it is in progress. It may be waiting for its turn at a newer commit. */
export const IS_WELL =
  "dep.status.conditions.all(c, c.type == 'Healthy' ? c.status == 'True' : " +
  "c.type != 'Ready' || c.status != 'False' || c.reason == 'DependencyNotReady')";

export const IS_NOT_SUSPENDED = '!(has(dep.spec.suspend) && dep.spec.suspend)';

/** `dep` has to pass a test, by default that it is Ready, only until this Kustomization is first applied. */
export function onlyAtFirst(test = "dep.status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')"): string {
  return `has(self.status) && has(self.status.lastAppliedRevision) || has(dep.status) && has(dep.status.conditions) && (${test})`;
}
