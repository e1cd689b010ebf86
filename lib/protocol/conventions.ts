import { contentHash } from '../base/hash';
import { PREFIX, withSuffix } from '../base/names';
import type { ObjectRef } from '../kube/object-ref';
import { jobRef } from '../kube/object-ref';

// The names on which synth, the runner and the command agree. Clusters store them, so none can change.

/** On a pod template: a hash of that template and of the config that it uses. */
export const VERSION = `${PREFIX}version`;
/** What an object of ours is, such as `gate`, `template`, `task`, `load`, `backup` or `stamp`. Release 0.1.0 also had `finish`. */
export const ROLE = `${PREFIX}role`;
/** On the gate's Kustomization: the name of the gate Job of the newest commit. */
export const CURRENT_GATE = `${PREFIX}gate`;
/** On the same: the chart's name. */
export const CHART = `${PREFIX}chart`;
/** On the same: the latest promotion of each rollout by name, as JSON. It counts only for the candidate that it names. */
export const PROMOTIONS = `${PREFIX}promotions`;
/** On the same: the chart was rolled back, and is held at this version. */
export const ROLLBACK = `${PREFIX}rollback`;
/** On the Kustomizations of a chart that depends on others: the names of the stamps that they wait for. */
export const AWAITS = `${PREFIX}awaits`;
/** On a copy of a template: what it is, in words, and which start of a task it is. */
export const TASK = `${PREFIX}task`;
export const RUN = `${PREFIX}run`;
/** On a template: a new cluster runs it before the release exists. */
export const ON_INSTALL = `${PREFIX}on-install`;
/** On a Knative Service or a StatefulSet, for as long as its template is the runner's and not Git's. A Deployment has it as a label. */
export const CANDIDATE = `${PREFIX}candidate`;
/** On a StatefulSet, for the same time: the pod template that a rollback restores, as JSON. */
export const STABLE_TEMPLATE = `${PREFIX}stable-template`;
/** On a route or an autoscaler, for as long as a field of it is the runner's: Git's value, as JSON. */
export const ORIGINAL = `${PREFIX}original`;
/** The one label by which a canary or preview Deployment selects its pods. */
export const DEPLOYMENT = `${PREFIX}deployment`;

export const FIELD_MANAGER = 'cdk8s-rollouts';
/** The runner's exit code for a verdict, which fails its Job at once. Node uses the low codes for its own errors. */
export const VERDICT_EXIT_CODE = 42;
export const SIGTERM_EXIT_CODE = 143;

interface ChartRef {
  readonly chart: string;
  readonly namespace: string;
}

export function ledgerRef({ chart, namespace }: ChartRef): ObjectRef {
  return { apiVersion: 'v1', kind: 'ConfigMap', resource: 'configmaps', namespace, name: `${chart}-ledger` };
}

/** All tasks of a chart run under one name, so that the gate of any later commit has the right to wait for them. */
export function taskJobRef({ chart, namespace }: ChartRef): ObjectRef {
  return jobRef(namespace, withSuffix(chart, 'task'));
}

/** The running copy of a load template, whose name ends in a hash. */
export function loadJobRef(namespace: string, template: string): ObjectRef {
  return jobRef(namespace, withSuffix(template.slice(0, -11), `run-${template.slice(-10)}`));
}

/** The names that a rollout's backups of ConfigMaps may have: enough for two versions, with more than this one has. */
export function backupNames({ chart }: ChartRef, rollout: { name: string; config?: readonly unknown[] }): string[] {
  const length = 2 * (rollout.config?.length ?? 0) + 4;
  const base = contentHash([chart, rollout.name]);
  return Array.from({ length }, (_, position) => withSuffix(chart, `backup-${base}-${position + 1}`));
}

/** The name of the runner's ServiceAccount, which also starts the names of its other objects. */
export function runnerAccount(chart: string): string {
  return `${chart}-gate`;
}

/** Whether a name is this base and a hash, as a regular expression. A chart's name has no special characters. */
export function hashedNamePattern(base: string): string {
  return `${withSuffix(base, '0123456789').slice(0, -10)}[0-9a-f]{10}`;
}
