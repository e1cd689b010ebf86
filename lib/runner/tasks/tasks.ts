import { formatDuration } from '../../base/duration';
import { listAt, textAt } from '../../base/json';
import type { KubeObject } from '../../kube/object';
import type { ObjectRef } from '../../kube/object-ref';
import { describeRef } from '../../kube/object-ref';
import type { Progress } from '../../kube/readiness';
import { progressOf } from '../../protocol/conditions';
import { taskLog } from '../../protocol/ledger';
import { type PatchTask, type TaskPlan, taskLabel, type WaitTask } from '../../protocol/plan';
import { GateFailed } from '../core/endings';
import { groupPath, hasStatus, isRefusal } from '../core/kube';
import type { Session } from '../core/session';
import { runJob, type TaskOwner } from './job-task';

export interface TaskList extends TaskOwner {
  /** All tasks of the list, the finished ones included. */
  readonly tasks: readonly TaskPlan[];
  readonly pending: readonly TaskPlan[];
  /** They belong to a step that was already taken, or to a rollback, so they run while Flux is suspended. */
  readonly evenIfFrozen?: boolean;
}

/** Runs tasks in order, and records each. Gives the reason of the first that fails. */
export async function runTasks(session: Session, list: TaskList): Promise<string | undefined> {
  for (const task of list.pending) {
    await (list.evenIfFrozen ? session.checkpoint() : session.awaitThaw());
    const label = taskLabel(list.title, task);
    const failure = await (task.type === 'job'
      ? runJob(session, task, list, label)
      : runOnObject(session, task, list, label));
    if (failure) return failure;
  }
  return undefined;
}

async function runOnObject(
  session: Session,
  task: PatchTask | WaitTask,
  list: TaskList,
  label: string,
): Promise<string | undefined> {
  const target = task.type === 'patch' ? task.target : task.condition.target;
  const started = session.world.now();
  // A new cluster lacks such an object, and so does one that has missed the commit that added it.
  const hasNothingToDo = !(await find(session, target)) && task.heldBack;

  let failure: string | undefined;
  if (!hasNothingToDo)
    failure = await (task.type === 'patch' ? patch(session, task) : wait(session, task, list, label));
  const { owner } = list;
  const { id, checksum } = task;
  if (failure) {
    await session.record('TaskFailed', { owner, event: `${label} failed: ${failure}`, checksum }, 'Warning');
    return `${label} failed: ${failure}`;
  }

  const outcome = task.type === 'patch' ? 'is patched' : 'meets the condition';
  const event = `${label}: ${describeRef(target)} ${hasNothingToDo ? 'is left for Flux to create' : outcome}.`;
  taskLog(session.ledger, owner).done.push({ id, checksum });
  await session.record('TaskSucceeded', {
    owner,
    event,
    checksum,
    seconds: Math.round((session.world.now() - started) / 1000),
  });
  return undefined;
}

/** Gets an object. Synth has to guess the plural of a custom kind, and a wrong guess must not pass for absence. */
export async function find(session: Session, ref: ObjectRef): Promise<KubeObject | undefined> {
  const object = await session.kube.get(ref);
  if (object) return object;
  const served = listAt(await session.kube.discover(groupPath(ref.apiVersion)), 'resources').find(
    (resource) => textAt(resource, 'kind') === ref.kind && !textAt(resource, 'name')?.includes('/'),
  );
  const plural = textAt(served, 'name');
  if (plural === undefined || plural === ref.resource) return undefined;
  throw new GateFailed(
    `This cluster calls a ${ref.kind} '${plural}'. Give the target as a reference with resource: '${plural}'.`,
  );
}

async function patch(session: Session, task: PatchTask): Promise<string | undefined> {
  try {
    // As `kubectl patch` does, merge lists by key where the kind allows it. Custom resources answer 415.
    await session.kube.patch(task.target, task.patch, 'strategic-merge').catch((error) => {
      if (!hasStatus(error, 415)) throw error;
      return session.kube.patch(task.target, task.patch);
    });
    return undefined;
  } catch (error) {
    if (hasStatus(error, 404)) return `${describeRef(task.target)} does not exist.`;
    if (isRefusal(error)) return `${describeRef(task.target)} refuses the patch: ${error.message}`;
    throw error;
  }
}

async function wait(session: Session, task: WaitTask, list: TaskList, label: string): Promise<string | undefined> {
  const { target } = task.condition;
  // A Job in between may have changed the object on purpose.
  const last = list.tasks
    .slice(0, list.tasks.indexOf(task))
    .findLast(
      (other) => other.type === 'job' || (other.type === 'patch' && describeRef(other.target) === describeRef(target)),
    );
  const patched = last?.type === 'patch' && last.heldBack ? last : undefined;

  const look = async (): Promise<Progress> => {
    // Flux may have been in the middle of applying the last commit, and have put the field back.
    const undone = patched && (await patch(session, patched));
    return undone ? { state: 'failed', why: undone } : progressOf(task.condition, await session.kube.get(target));
  };
  const progress = await session.until(`${label}, ${describeRef(target)}`, look, task.timeoutMs);
  if (progress.state === 'done') return undefined;
  const late = progress.state === 'waiting' ? ` after ${formatDuration(task.timeoutMs)}` : '';
  return `${describeRef(target)}${late}: ${progress.why}.`;
}
