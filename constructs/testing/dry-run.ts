import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { ApiObject } from 'cdk8s';
import { Construct, type IConstruct } from 'constructs';
import * as z from 'zod';
import { formatPath } from '../../lib/base/json';
import { parseJson, stringifyJson } from '../../lib/base/json-text';
import { HASH_SUFFIX } from '../../lib/base/names';
import { shapeFaults, strict, text } from '../../lib/base/schema';
import { forecast } from '../../lib/forecast/forecast';
import { describe, type KubeObject } from '../../lib/kube/object';
import { LOCK_FILE } from '../../lib/lock';
import { ROLE } from '../../lib/protocol/conventions';
import { runRules } from '../../lib/rules/engine';
import { historyRules } from '../../lib/rules/history';
import { valueToShow } from '../core/collect';
import { describeField } from '../core/judge';
import { clusterOf } from '../core/notes';
import { SynthError, type SynthFinding } from '../core/synth-error';
import { BUILD_TREE } from '../flux/build-tree';
import type { GitOpsApp } from '../flux/gitops-app';
import { NOTHING, type Shipment, shipmentOf } from './shipment';

/** A Kubernetes object as plain data. It has the same loose type as those of cdk8s's `Testing.synth`. */
export type ShippedObject = ReturnType<ApiObject['toJson']>;

/** One line under "What will happen" in `rollouts plan`. */
export interface PlanStep {
  /** The kind of step, as in the JSON of `rollouts plan`, such as `job`, `canary`, `restarts` or `prunes`. */
  readonly kind: string;

  /** The line as it is printed. It starts with a verb: `restarts the pods of …`. */
  readonly text: string;

  /**
   * The object that the step is about.
   *
   * @default - it is about no single object
   */
  readonly object?: { readonly kind: string; readonly namespace?: string; readonly name: string };

  /**
   * The tasks that run, in their order.
   *
   * @default - it runs none
   */
  readonly tasks?: readonly { readonly label: string; readonly does: string }[];

  /**
   * The steps of a canary: the percentage or the number of pods that each asks for, and its earliest start.
   *
   * @default - it is no canary
   */
  readonly timeline?: { readonly steps: readonly { readonly asked: number; readonly atMs: number }[] };

  /**
   * The name of the Flux Kustomization under which it happens, such as `shop-gate`.
   *
   * @default - it is about the app's Kustomizations or Alerts, which your own Kustomization applies
   */
  readonly kustomization?: string;
}

/** The options of `dryRun`. */
export interface DryRunOptions {
  /**
   * The version of the app that the cluster already runs. `steps` then describes the change from that version. Both
   * apps use the same lock.
   *
   * @default - an empty cluster, so the steps are those of a first install
   */
  readonly base?: GitOpsApp | DryRun;

  /**
   * The folder that contains `rollouts.lock.yaml`. The lock is not changed.
   *
   * @default - no lock is read, so images that take their tag from it have no tag
   */
  readonly lockFolder?: string;
}

/** The result of `dryRun`: the objects that the app would write, and what they would do in the cluster. */
export interface DryRun {
  /**
   * Your objects as they are written to Git. What this package adds is left out: the Kustomizations, the runner's
   * objects, the copies of ConfigMaps and the ConfigMaps that order the charts.
   */
  readonly objects: readonly ShippedObject[];

  /** What `rollouts plan` would print, in the same order. */
  readonly steps: readonly PlanStep[];

  /** The warnings of synth. With a `base`, also what `rollouts plan` finds wrong with the change, errors included. */
  readonly findings: readonly SynthFinding[];

  /**
   * Returns the one object of this kind, or of this kind and name. For the Job of a `ReleaseJob` or a task, you can
   * leave the hash out of the name.
   *
   * @throws Error unless exactly one object matches
   */
  get(kind: string, name?: string, namespace?: string): ShippedObject;
}

const shipments = new WeakMap<object, Shipment>();

const isApp = (value: unknown): value is GitOpsApp => Construct.isConstruct(value) && !!BUILD_TREE.get(value);

const schema = z.object({
  app: z.custom(isApp, 'a GitOpsApp'),
  options: strict<DryRunOptions>({
    base: z
      .custom<GitOpsApp | DryRun>(
        (value) => isApp(value) || shipments.has(Object(value)),
        'a GitOpsApp, or the result of dryRun',
      )
      .optional(),
    lockFolder: text.refine((folder) => existsSync(join(folder, LOCK_FILE)), `a folder with a ${LOCK_FILE}`).optional(),
  }),
});

/**
 * Synthesizes an app in memory, for a test. It writes no file and prints nothing.
 *
 * @throws SynthError if synth would fail, with all findings
 */
export function dryRun(app: GitOpsApp, options: DryRunOptions = {}): DryRun {
  const faults = shapeFaults(schema, { app, options });
  if (faults.length > 0)
    throw new SynthError(
      faults.map(({ path, ...fault }) => ({ ...fault, severity: 'error', path: 'dryRun', prop: formatPath(path) })),
    );

  const { base: given, lockFolder } = options;
  const now = ship(app, lockFolder);
  const base = isApp(given) ? ship(given, lockFolder) : ((given && shipments.get(given)) ?? NOTHING);
  const context = { ...now.snapshot, base: base.snapshot, cluster: clusterOf(app) };
  const steps = forecast(context).stages.flatMap(({ kustomization, consequences }) =>
    consequences.map((one): PlanStep => ({ kustomization: kustomization?.replace(/.*\//, ''), ...one })),
  );
  const ofTheChange = runRules(context, historyRules).map(({ object, field, rule, severity, message, fix }) => {
    const source: IConstruct = now.sources.get(object) ?? base.sources.get(object) ?? app;
    return { rule, severity, ...describeField(source, field), value: valueToShow(object, field), message, fix };
  });

  const objects: KubeObject[] = parseJson(stringifyJson(now.objects));
  const findings = inEnvironment(app, [...now.findings, ...ofTheChange]);
  const result: DryRun = { objects, steps, findings, get: (...wanted) => oneOf(objects, ...wanted) };
  shipments.set(result, now);
  return result;
}

function ship(app: GitOpsApp, lockFolder: string | undefined): Shipment {
  const tree = BUILD_TREE.get(app)?.(lockFolder);
  if (tree?.findings.some(({ severity }) => severity === 'error'))
    throw new SynthError(inEnvironment(app, tree.findings));
  return tree ? shipmentOf(tree) : NOTHING;
}

function inEnvironment({ environment }: GitOpsApp, findings: readonly SynthFinding[]): readonly SynthFinding[] {
  return environment ? findings.map((finding) => ({ ...finding, environment })) : findings;
}

function oneOf(objects: readonly KubeObject[], kind: string, name?: string, namespace?: string): KubeObject {
  const ofKind = objects.filter((object) => object.kind === kind);
  const found = ofKind.filter(({ metadata }) => {
    const short = metadata.labels?.[ROLE] === 'template' ? metadata.name.replace(HASH_SUFFIX, '') : undefined;
    const isNamed = name === undefined || name === metadata.name || name === short;
    return isNamed && (namespace === undefined || namespace === metadata.namespace);
  });
  const [first] = found;
  if (first && found.length === 1) return first;
  const wanted = `${kind}${name === undefined ? '' : ` '${name}'`}${namespace === undefined ? '' : ` in ${namespace}`}`;
  if (first)
    throw new Error(`More than one ${wanted}: ${found.map(describe).join(', ')}. Give the name, or the namespace.`);
  const others = ofKind.length > 0 ? ofKind.map(describe) : [...new Set(objects.map((object) => object.kind))];
  throw new Error(`The app has no ${wanted}. It has: ${others.join(', ') || 'no objects'}.`);
}
