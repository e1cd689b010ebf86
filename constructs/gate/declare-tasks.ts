import { Construct, type IConstruct } from 'constructs';
import { contentHash } from '../../lib/base/hash';
import { at, type FieldPath, formatPath, isMap, type Json, listAt, textAt } from '../../lib/base/json';
import { parseJson, stringifyJson } from '../../lib/base/json-text';
import { toKebabCase } from '../../lib/base/names';
import { shapeFaults } from '../../lib/base/schema';
import { parseImage } from '../../lib/kube/image';
import { type KubeObject, typeOf } from '../../lib/kube/object';
import type { ObjectRef } from '../../lib/kube/object-ref';
import { completeRef, describeRef, refTo } from '../../lib/kube/object-ref';
import type { Condition, TaskPlan } from '../../lib/protocol/plan';
import { CANARY } from '../../lib/systems/flagger/names';
import { refuse } from '../core/check';
import { propFor } from '../core/judge';
import { apiObjectOf, millisOf } from '../core/values';
import { POD_PROPS } from '../pod/pod';
import type { GateBuilder } from './gate-builder';
import { declareTemplate, finishTemplate } from './job-options';
import { type ExternalObject, isTask, type Task, type Tasks, type TaskTarget, taskSchemas } from './task';

/** Like `checkProps`, for the options of each task anywhere in some props, which may be of any shape. */
export function checkTasks(scope: IConstruct, value: unknown, path: FieldPath = []): boolean {
  if (isTask(value)) {
    const problems = shapeFaults(taskSchemas[value.description.kind], value.description.options);
    for (const { path: inner, ...problem } of problems)
      refuse(scope, { ...problem, prop: formatPath([...path, ...inner]) });
    return problems.length === 0;
  }
  const isPlain = isMap(value) && Object.getPrototypeOf(value) === Object.prototype;
  const members = Array.isArray(value) ? [...value.entries()] : isPlain ? Object.entries(value) : [];
  return members.map(([key, member]) => checkTasks(scope, member, [...path, key])).every(Boolean);
}

export interface TasksPlace {
  /** Starts the id of each task, such as `pre`. */
  readonly phase: string;
  /** Starts the name of each template. */
  readonly name: string;
  /** Where the user wrote them. */
  readonly prop: FieldPath;
  readonly onInstall: boolean;
  /** Comes before each Job's own variables. */
  readonly env?: Readonly<Record<string, string>>;
}

/** Gives the plans of some tasks, once the app is rendered. */
export type TaskDrafts = (gate: GateBuilder) => TaskPlan[];

/** Declares the templates of the tasks that are Jobs. */
export function declareTasks(author: Construct, tasks: Tasks | undefined, place: TasksPlace): TaskDrafts {
  const list = isTask(tasks) ? [tasks] : (tasks ?? []);
  const drafts = list.map((task, position) => {
    const prop = isTask(tasks) ? place.prop : [...place.prop, position];
    return declareTask(author, task, { ...place, prop }, position);
  });
  return (gate) => drafts.flatMap((draft) => draft(gate));
}

function declareTask(author: Construct, { description }: Task, place: TasksPlace, position: number): TaskDrafts {
  const id = `${place.phase}/${position}`;
  if (description.kind === 'job') {
    const { options } = description;
    const container = place.env ? { ...options, env: { ...place.env, ...options.env } } : options;
    const name = toKebabCase(position === 0 ? place.name : `${place.name}-${position + 1}`);
    const props = (field: FieldPath): FieldPath => [
      ...place.prop,
      ...(propFor(POD_PROPS, field) ?? field).filter((step, index) => index > 0 || step !== 'container'),
    ];
    const templatePlace = {
      id: formatPath(place.prop),
      name,
      onInstall: place.onInstall,
      props,
    } as const;
    const template = declareTemplate(author, templatePlace, container, options);
    return (gate) => {
      const job = gate.app.objectOf(template);
      if (!job) return [];
      const checksum = jobChecksum(place.phase, job);
      return [{ ...finishTemplate(gate, author, job, 'before', options), id, checksum }];
    };
  }

  return (gate) => {
    const { target, declared } = resolveTarget(gate, description.options.target);
    const heldBack = declared !== undefined && gate.holds(declared);
    const identity = [place.phase, typeOf(target), target.namespace, target.name];
    if (description.kind === 'patch') {
      const patch = parseJson(stringifyJson(description.options.patch));
      if (declared && !heldBack && overlaps(declared, patch)) {
        gate.report(author, {
          rule: 'gate/patch-is-undone',
          prop: formatPath(place.prop),
          message: `${describeRef(target)} is not held by this chart's gate, so Flux reverts the patched fields.`,
          fix: "Declare it in this chart's release or in a chart that depends on this one, or leave those fields out of it.",
        });
      }
      return [{ type: 'patch', id, checksum: contentHash([...identity, patch]), target, patch, heldBack }];
    }

    const { field, equals = null, timeout } = description.options;
    const path = typeof field === 'string' ? parseField(field) : field;
    const condition: Condition = path ? { is: 'field', target, path, equals } : { is: 'ready', target };
    if (!path && NEVER_READY.has(typeOf(target))) {
      const message = `A ${target.kind} has no Ready condition, so this would wait until its timeout.`;
      gate.report(author, {
        rule: 'gate/never-ready',
        prop: formatPath(place.prop),
        message,
        fix: "Give 'field' and 'equals'.",
      });
    }
    const timeoutMs = timeout ? millisOf(timeout) : 600_000;
    return [{ type: 'wait', id, checksum: contentHash([...identity, path, equals]), condition, timeoutMs, heldBack }];
  };
}

const NEVER_READY = new Set([
  ...['ConfigMap', 'Namespace', 'PersistentVolumeClaim', 'Secret', 'Service', 'ServiceAccount'].map(
    (kind) => `core/${kind}`,
  ),
  ...['batch/CronJob', CANARY, 'networking.k8s.io/Ingress', 'autoscaling/HorizontalPodAutoscaler'],
]);

/** The object that a task names, and its manifest if the app has that. The manifest is not an input of the gate. */
export function resolveTarget(gate: GateBuilder, given: TaskTarget): { target: ObjectRef; declared?: KubeObject } {
  const { index, peek } = gate.app;
  const apiObject = Construct.isConstruct(given) ? apiObjectOf(given) : undefined;
  const declared = apiObject && peek(apiObject);
  if (declared) return { target: refTo(declared, index), declared };

  const named = apiObject ?? (given as ExternalObject);
  const { namespace = gate.namespace, resource } = named as ExternalObject;
  const target = completeRef(
    { apiVersion: named.apiVersion, kind: named.kind, name: named.name, namespace, resource },
    index,
  );
  return { target, declared: index.peek.get(typeOf(target), target.namespace, target.name) };
}

/**
 * Covers what a Job does, and not how it is run: a new tag, other resources or more retries do not count as an edit.
 */
function jobChecksum(phase: string, job: KubeObject): string {
  const containers = listAt(job, 'spec', 'template', 'spec', 'containers').map((container) => [
    parseImage(textAt(container, 'image') ?? '')?.repository,
    ...['command', 'args', 'workingDir', 'env', 'envFrom'].map((key) => at(container, key)),
  ]);
  return contentHash([phase, containers]);
}

function parseField(field: string): FieldPath {
  return field.split(/[.[\]]+/).flatMap((step) => (step === '' ? [] : /^\d+$/.test(step) ? Number(step) : step));
}

/** Whether a patch sets a field that a manifest sets too. */
function overlaps(manifest: Json | undefined, patch: Json | undefined): boolean {
  if (!isMap(manifest) || !isMap(patch)) return manifest !== undefined;
  return Object.entries(patch).some(([key, value]) => overlaps(at(manifest, key), value));
}
