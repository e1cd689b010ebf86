import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import { ApiError, type Client } from './client';
import { condition, type KubeObject, ref } from './objects';

export const HELM_RELEASE = 'helm.toolkit.fluxcd.io/v2/HelmRelease';
const KINDS = { serving: 'KnativeServing', eventing: 'KnativeEventing' } as const;

type Component = KubeObject<{ version?: string; config?: { broken?: object } }, { version?: string }>;
type HelmRelease = KubeObject<{ chart: { spec: { version: string } } }>;

/**
 * A stand-in for helm-controller and the Knative Operator that it installs. Like the real Operator, it holds four
 * minors, moves one at a time, and reports Ready without waiting for the Deployment or the migration that it starts.
 * A component with `spec.config.broken` cannot get to another version.
 */
export interface StandInOperator {
  /** Each version that was installed, in order, such as `operator 1.18` or `serving 1.18`. */
  readonly installed: string[];
  /** What the real Operator would refuse, and each version that was asked for before the last one was truly done. */
  readonly faults: ReadonlySet<string>;
}

/** The migration's pod runs the command `step migrate-<part>`. It ends with the test. */
export function startOperator(kube: Client, namespace: string, componentsIn: string): StandInOperator {
  const installed: string[] = [];
  const faults = new Set<string>();
  let operator: number | undefined;

  const report = (object: KubeObject<object, object>, fault?: string, more: object = {}): Promise<unknown> => {
    const ready = { type: 'Ready', status: fault ? 'False' : 'True', reason: 'StandIn', message: fault ?? '' };
    const conditions = [{ ...ready, lastTransitionTime: new Date().toISOString() }];
    return kube.patchStatus(object, { observedGeneration: object.metadata.generation, conditions, ...more });
  };
  const changed = async <T extends KubeObject<object, object>>(type: string, within: string): Promise<T[]> =>
    (await kube.list<T>(type, { namespace: within })).filter(
      ({ metadata, status }) => status?.observedGeneration !== metadata.generation,
    );

  const helm = async (release: HelmRelease): Promise<void> => {
    const { version } = release.spec?.chart.spec ?? {};
    if (minorOf(version) !== operator) installed.push(`operator 1.${minorOf(version)}`);
    operator = minorOf(version);
    for (const kind of Object.values(KINDS)) {
      for (const { status } of await kube.list<Component>(typeOf(kind), { namespace: componentsIn })) {
        if (status?.version && !holds(operator, minorOf(status.version)))
          faults.add(`operator ${version} lacks the running ${status.version}`);
      }
    }
    const now = new Date().toISOString();
    const chart = { chartName: 'knative-operator', chartVersion: version, configDigest: '-', digest: '-' };
    const entry = { name: release.metadata.name, namespace, status: 'deployed', version: installed.length };
    await report(release, undefined, { history: [{ ...chart, ...entry, firstDeployed: now, lastDeployed: now }] });
  };

  const operate = async (part: string, component: Component): Promise<unknown> => {
    const [from, to] = [minorOf(component.status?.version), minorOf(component.spec?.version) ?? operator];
    const refusal = !holds(operator, to)
      ? `${part} 1.${to} is not available to operator 1.${operator}`
      : Math.abs(Number(from) - Number(to)) > 1 && `${part} cannot go from 1.${from} to 1.${to}`;
    if (refusal) {
      faults.add(refusal);
      return report(component, refusal);
    }
    if (from === to) return report(component);
    if (component.spec?.config?.broken) return report(component, 'the config is broken');

    const objectsAt = (minor?: number) => objectsOf(part, component, `1.${minor}.2`);
    if (from !== undefined) {
      const [deployment, job] = await Promise.all(objectsAt(from).map((object) => kube.get(object)));
      const { observedGeneration, replicas, updatedReplicas } = deployment?.status ?? {};
      if (observedGeneration !== deployment?.metadata.generation || replicas !== 1 || updatedReplicas !== 1)
        faults.add(`${part} left 1.${from} before it had rolled out`);
      if (condition(job ?? {}, 'Complete')?.status !== 'True')
        faults.add(`${part} left 1.${from} before its migration was done`);
    }
    for (const object of objectsAt(to)) await kube.apply(object);
    installed.push(`${part} 1.${to}`);
    return report(component, undefined, { version: `1.${to}.2` });
  };

  const round = async (): Promise<void> => {
    for (const source of await changed('source.toolkit.fluxcd.io/v1/HelmRepository', namespace)) await report(source);
    for (const [part, kind] of Object.entries(KINDS)) {
      for (const component of await changed<Component>(typeOf(kind), componentsIn)) await operate(part, component);
    }
    for (const release of await changed<HelmRelease>(HELM_RELEASE, namespace)) await helm(release);
  };

  let isStopped = false;
  const loop = (async () => {
    while (!isStopped) {
      await round().catch((error) => {
        if (!(error instanceof ApiError && error.code === 409)) faults.add(String(error));
      });
      await sleep(200);
    }
  })();
  onTestFinished(() => {
    isStopped = true;
    return loop;
  });
  return { installed, faults };
}

function typeOf(kind: string): string {
  return `operator.knative.dev/v1beta1/${kind}`;
}

function minorOf(version: string | undefined): number | undefined {
  return version ? Number(version.split('.')[1]) : undefined;
}

function holds(operator: number | undefined, minor: number | undefined): boolean {
  return operator !== undefined && minor !== undefined && minor <= operator && minor >= operator - 3;
}

function objectsOf(part: string, { apiVersion, kind, metadata: { name, namespace, uid } }: Component, version: string) {
  const owned = (type: string, own: string, spec: object) => ({
    ...ref(type, own),
    metadata: { name: own, namespace, ownerReferences: [{ apiVersion, kind, name, uid }] },
    spec,
  });
  const main = { name: 'main', image: `ghcr.io/acme/${part}:${version}` };
  const labels = { app: part };
  return [
    owned('apps/v1/Deployment', `${part}-controller`, {
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers: [main] } },
    }),
    owned('batch/v1/Job', `storage-version-migration-${part}-${part}-${version}`, {
      template: { spec: { restartPolicy: 'Never', containers: [{ ...main, command: ['step', `migrate-${part}`] }] } },
    }),
  ];
}
