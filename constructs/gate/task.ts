import type { Duration } from 'cdk8s';
import { Construct, type IConstruct } from 'constructs';
import * as z from 'zod';
import { isMap } from '../../lib/base/json';
import { strict, text } from '../../lib/base/schema';
import { constructOf, positiveSeconds } from '../core/values';
import { type ContainerOptions, containerShape } from '../pod/container';
import { type JobOptions, jobShape } from './job-options';

/** An object that the app does not declare. */
export interface ExternalObject {
  /** The object's API group and version, such as `'apps/v1'`. */
  readonly apiVersion: string;

  /** The object's kind, such as `'Deployment'`. */
  readonly kind: string;

  /** The object's name in the cluster. */
  readonly name: string;

  /**
   * The object's namespace. Give `''` for a custom kind that is cluster-scoped.
   *
   * @default - the chart's namespace
   */
  readonly namespace?: string;

  /**
   * The plural resource name of the kind, which the runner's Role needs.
   *
   * @default - from its CRD if the app declares that, and otherwise the kind's English plural
   */
  readonly resource?: string;
}

/** The object that a task works on. */
export type TaskTarget = IConstruct | ExternalObject;

/** A Job with one container. */
export interface JobTaskOptions extends ContainerOptions, JobOptions {}

/** The options of `Task.waitFor`. */
export interface WaitOptions {
  /**
   * A field to wait for instead of readiness. Write it as `'status.version'`, or as a list of keys.
   *
   * @default - a Job is complete, a workload has rolled out, or any other object is Ready at its current generation
   */
  readonly field?: string | readonly (string | number)[];

  /**
   * The value that `field` has to reach. Give both or neither.
   *
   * @default - the task waits for readiness
   */
  readonly equals?: string | number | boolean;

  /**
   * The task fails if it is still waiting after this long.
   *
   * @default Duration.minutes(10)
   */
  readonly timeout?: Duration;
}

/**
 * What a task asks for, as the user gave it. `checkTasks` has to pass before it can be trusted.
 *
 * @internal
 */
export type TaskDescription =
  | { readonly kind: 'job'; readonly options: JobTaskOptions }
  | { readonly kind: 'patch'; readonly options: { readonly target: TaskTarget; readonly patch: object } }
  | { readonly kind: 'waitFor'; readonly options: WaitOptions & { readonly target: TaskTarget } };

/**
 * One piece of work in an upgrade or a rollout: run a Job, patch an object, or wait for an object. Tasks run one at a
 * time, in order.
 */
export class Task {
  /** Runs a container until it exits. A later commit does not interrupt it. */
  static job(options: JobTaskOptions): Task {
    return new Task({ kind: 'job', options });
  }

  /**
   * Merges fields into a live object, as `kubectl patch` does. `null` removes a field. When Flux later applies the
   * release, it overwrites each patched field that is also in Git.
   */
  static patch(target: TaskTarget, patch: object): Task {
    return new Task({ kind: 'patch', options: { target, patch } });
  }

  /** Waits until a live object is ready, or until a field of it has a value. */
  static waitFor(target: TaskTarget, options: WaitOptions = {}): Task {
    return new Task({ kind: 'waitFor', options: { ...options, target } });
  }

  /** Distinguishes a task from other values, even when two copies of this package are installed. */
  readonly isTask = true;

  /** @internal */
  readonly description: TaskDescription;

  private constructor(description: TaskDescription) {
    this.description = description;
  }
}

/** One task, or several that run in order. */
export type Tasks = Task | readonly Task[];

/** @internal */
export function isTask(value: unknown): value is Task {
  return Object(value).isTask === true;
}

const task = z.custom<Task>(isTask, 'a Task, such as Task.job({ image, command })');

/**
 * It does not look inside the tasks: `checkTasks` does.
 *
 * @internal
 */
export const tasksSchema: z.ZodType<Tasks> = z.union([task, z.array(task)]);

const externalObject = strict<ExternalObject>({
  apiVersion: text,
  kind: text,
  name: text,
  namespace: z.string().optional(),
  resource: text.optional(),
});

/** @internal */
export const targetSchema: z.ZodType<TaskTarget> = z.union([
  constructOf(),
  z
    .custom((value) => !Construct.isConstruct(value), 'an object')
    .pipe(externalObject as z.ZodType<ExternalObject, unknown>),
]);

function isJson(value: unknown): boolean {
  if (Array.isArray(value)) return value.every(isJson);
  if (isMap(value)) return Object.getPrototypeOf(value) === Object.prototype && Object.values(value).every(isJson);
  return (
    value === undefined ||
    value === null ||
    ['string', 'boolean', 'bigint'].includes(typeof value) ||
    Number.isFinite(value)
  );
}

/** @internal */
export const taskSchemas: Readonly<Record<TaskDescription['kind'], z.ZodType>> = {
  job: strict<JobTaskOptions>({ ...jobShape, ...containerShape }),
  patch: z.object({
    target: targetSchema,
    // A JSON patch can append, and so is not safe for a runner to repeat after a crash.
    patch: z.custom(
      (value) => isMap(value) && isJson(value),
      'the fields to merge, as plain data: { spec: { paused: true } }',
    ),
  }),
  waitFor: strict<WaitOptions & { target: TaskTarget }>({
    target: targetSchema,
    field: z.union([text, z.array(z.union([z.string(), z.int()])).min(1)]).optional(),
    equals: z.union([z.string(), z.number(), z.boolean()]).optional(),
    timeout: positiveSeconds.optional(),
  }).refine(
    ({ field, equals }) => (field === undefined) === (equals === undefined),
    "'field' and 'equals' together, or neither",
  ),
};
