import { contentHash } from '../../base/hash';
import { type JsonObject, listAt } from '../../base/json';
import { stringifyJson } from '../../base/json-text';
import { withSuffix } from '../../base/names';
import type { KubeObject } from '../../kube/object';
import { accessFor } from '../../protocol/access';
import { ROLE, runnerAccount, SIGTERM_EXIT_CODE, VERDICT_EXIT_CODE } from '../../protocol/conventions';
import type { Plan } from '../../protocol/plan';
import { notePlan } from '../../protocol/planned-jobs';
import { textsToSubstitute } from '../../protocol/variables';
import { runnerBundle } from './bundle';
import { AZURE_POD_LABELS, signsInTo } from './cloud-identity';
import { NO_SUBSTITUTION } from './config';
import { restrictedContainer } from './pod-defaults';

/** The runner's pod as the user has set it up, as plain Kubernetes fields. */
export interface RunnerPod {
  readonly labels?: Readonly<Record<string, string>>;
  readonly annotations?: Readonly<Record<string, string>>;
  readonly spec: JsonObject;
  readonly container: JsonObject;
  /** Added to the variables that the runner needs. */
  readonly env: readonly JsonObject[];
  readonly accountAnnotations?: Readonly<Record<string, string>>;
  /** Has the last word on the Job, before that is named. */
  patch(job: KubeObject): KubeObject;
}

export interface RunnerObjects {
  readonly job: KubeObject;
  /** The chart's copy of the script. */
  readonly script: KubeObject;
  /** All but the script. */
  readonly objects: readonly KubeObject[];
}

/** Node.js 24 is supported until April 2028, and its image exists for more processors than that of Node.js 26. */
export const RUNNER_IMAGE = 'node:24.22.0-alpine3.24';

/** The variables that synth sets for the runner. */
export const RUNNER_VARIABLES = [
  'ROLLOUTS_PLAN',
  'ROLLOUTS_ACCOUNT_DIR',
  'ROLLOUTS_SECRETS_DIR',
  'ROLLOUTS_MESSAGE_FILE',
  'ROLLOUTS_JOB',
] as const;

const ACCOUNT_DIR = '/var/run/secrets/kubernetes.io/serviceaccount';
const MESSAGE_FILE = '/dev/termination-log';
const RBAC = 'rbac.authorization.k8s.io';

let bundleHash: string | undefined;

/** The Job that carries out a plan, and all that it needs. `credentials` are the sources of a projected volume. */
export function runnerObjects(plan: Plan, pod: RunnerPod, credentials: readonly JsonObject[]): RunnerObjects {
  const script = scriptObject(scriptNameOf(plan.chart), plan.namespace);
  const planName = planNameOf(plan);
  const volumes: JsonObject[] = [
    { name: 'runner', configMap: { name: script.metadata.name } },
    { name: 'plan', configMap: { name: planName } },
    ...(credentials.length > 0 ? [{ name: 'credentials', projected: { sources: [...credentials] } }] : []),
  ];
  const job = pod.patch(jobFor(plan, runnerAccount(plan.chart), pod, volumes));
  const annotations = pod.accountAnnotations && { ...pod.accountAnnotations };
  return { job, script, objects: completeRunner(plan, planName, job, annotations) };
}

/** The name of a chart's copy of this package's script. */
export function scriptNameOf(chart: string): string {
  bundleHash ??= contentHash(runnerBundle());
  return `${runnerAccount(chart)}-runner-${bundleHash}`;
}

export function planNameOf(plan: Plan): string {
  return `${runnerAccount(plan.chart)}-plan-${contentHash(plan)}`;
}

/** Names a Job that mounts its script and its plan. Gives that Job, and then its plan, its account and its rights. */
export function completeRunner(
  plan: Plan,
  planName: string,
  job: KubeObject,
  annotations: Record<string, string> | undefined,
): KubeObject[] {
  const { chart, namespace } = plan;
  const account = runnerAccount(chart);
  // A cloud reads the account's annotations when a pod is created, so a change of them needs a new Job.
  const name = withSuffix(account, contentHash([chart, job.spec, ...(annotations ? [annotations] : [])]));
  job.metadata.name = name;
  listAt(job, 'spec', 'template', 'spec', 'containers', 0, 'env').push({ name: 'ROLLOUTS_JOB', value: name });

  const planFile = configMap(planName, namespace, { 'plan.json': planText(plan), ...textsToSubstitute(plan) });
  if (plan.variables) planFile.metadata.annotations = undefined;
  notePlan(planFile, plan);
  const serviceAccount = {
    apiVersion: 'v1',
    kind: 'ServiceAccount',
    metadata: { annotations, name: account, namespace },
  };
  return [job, planFile, serviceAccount, ...rolesFor(plan, account, name)];
}

/** A line for each field keeps a diff small. The indent is one space, since plans are the largest part of a tree. */
function planText(plan: Plan): string {
  const text = `${stringifyJson(plan, undefined, 1)}\n`;
  // The same JSON, in which Flux finds nothing to substitute.
  return plan.variables ? text.replace(/\$(?=[${])/g, '\\u0024') : text;
}

/** The ConfigMap with the runner's script. */
export function scriptObject(name: string, namespace?: string): KubeObject {
  return configMap(name, namespace, { 'runner.js': runnerBundle() });
}

function configMap(name: string, namespace: string | undefined, data: Record<string, string>): KubeObject {
  return {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { annotations: { ...NO_SUBSTITUTION }, name, namespace },
    data,
  };
}

function jobFor(plan: Plan, account: string, pod: RunnerPod, volumes: JsonObject[]): KubeObject {
  const { namespace } = plan;
  const env: Partial<Record<(typeof RUNNER_VARIABLES)[number], string>> = {
    ROLLOUTS_PLAN: '/plan/plan.json',
    ROLLOUTS_ACCOUNT_DIR: ACCOUNT_DIR,
    ROLLOUTS_SECRETS_DIR: volumes.some(({ name }) => name === 'credentials') ? '/credentials' : undefined,
    ROLLOUTS_MESSAGE_FILE: MESSAGE_FILE,
  };
  const container = {
    name: 'runner',
    image: RUNNER_IMAGE,
    // A small young generation keeps a runner that polls for days inside its memory request.
    command: ['node', '--max-semi-space-size=2', '/runner/runner.js'],
    env: [...Object.entries(env).flatMap(([name, value]) => (value ? { name, value } : [])), ...pod.env],
    // A quota on limits refuses a pod that lacks one of the two.
    resources: { requests: { cpu: '20m', memory: '96Mi' }, limits: { cpu: '500m', memory: '192Mi' } },
    securityContext: restrictedContainer({ readOnlyRootFilesystem: true }),
    terminationMessagePath: MESSAGE_FILE,
    volumeMounts: volumes.map(({ name }) => ({ name, mountPath: `/${name}`, readOnly: true })),
    ...pod.container,
  };
  return {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: { annotations: { ...NO_SUBSTITUTION }, labels: { [ROLE]: 'gate' }, name: account, namespace },
    spec: {
      // Only crashes count. There is no deadline, since a rollout may be paused, and no TTL, or Flux would run it again.
      backoffLimit: 10,
      podFailurePolicy: {
        rules: [
          { action: 'FailJob', onExitCodes: { containerName: 'runner', operator: 'In', values: [VERDICT_EXIT_CODE] } },
          { action: 'Ignore', onPodConditions: [{ type: 'DisruptionTarget', status: 'True' }] },
          { action: 'Ignore', onExitCodes: { containerName: 'runner', operator: 'In', values: [SIGTERM_EXIT_CODE] } },
        ],
      },
      template: {
        metadata: {
          annotations: pod.annotations,
          labels: { [ROLE]: 'gate', ...(signsInTo('azure', plan) ? AZURE_POD_LABELS : {}), ...pod.labels },
        },
        spec: { restartPolicy: 'Never', serviceAccountName: account, ...pod.spec, containers: [container], volumes },
      },
    },
  };
}

function rolesFor(plan: Plan, account: string, job: string): KubeObject[] {
  const subjects = [{ kind: 'ServiceAccount', name: account, namespace: plan.namespace }];
  return [...accessFor(plan, job)].flatMap(([namespace, rules]) => {
    const kind = namespace === undefined ? 'ClusterRole' : 'Role';
    const name = namespace === plan.namespace ? account : `${plan.namespace}.${account}`;
    const roleRef = { apiGroup: RBAC, kind, name };
    return [
      { apiVersion: `${RBAC}/v1`, kind, metadata: { name, namespace }, rules },
      { apiVersion: `${RBAC}/v1`, kind: `${kind}Binding`, metadata: { name, namespace }, roleRef, subjects },
    ];
  });
}
