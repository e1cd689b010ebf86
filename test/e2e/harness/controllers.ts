import { ApiError, eventually, freshNamespace, type KubeObject, kube, type Ref, ref } from '../../cluster/harness';
import { removeNamespace } from './namespaces';

/** What a scenario can need, with what cannot run without it. */
const NEEDS = {
  flux: ["Flux's source- and kustomize-controller", 'every scenario that makes a commit'],
  notifications: ["Flux's notification-controller", 'every scenario that counts error events'],
  flagger: ['Flagger', 'the Canary scenarios'],
  knative: ["Knative Serving's admission and controllers", 'all Knative Serving scenarios'],
  images: ["Flux's image-automation-controller", 'the image update'],
  operator: ['The Knative Operator, with no Knative installed', 'the Knative upgrade'],
  restart: ['A command in ROLLOUTS_E2E_RESTART', 'the restart in mid-rollout'],
  previous: ['A built checkout of release 0.1.0 in ROLLOUTS_E2E_PREVIOUS', 'the upgrades from that release'],
} as const;

export type Need = keyof typeof NEEDS;
export type Present = Record<Need, boolean>;

declare module 'vitest' {
  interface ProvidedContext {
    present: Present;
  }
}

export const nameOf = (need: Need): string => NEEDS[need][0];

export function describeFindings(present: Present): string {
  const lines = Object.entries(NEEDS).map(([need, [name, scenarios]]) =>
    present[need as Need] ? `  found    ${name}` : `  MISSING  ${name}. Not run: ${scenarios}.`,
  );
  return ['In this cluster:', ...lines].join('\n');
}

/** A CRD proves nothing, so each controller is given an object that leads nowhere, and must be seen to touch it. */
export async function findControllers(): Promise<Present> {
  const namespace = await freshNamespace('e2e-probe');
  const answers = async (type: string, spec: object, isTouched: (live: KubeObject) => boolean): Promise<boolean> => {
    const object: Ref & { spec: object } = { ...ref(type, 'probe', namespace), spec };
    try {
      await kube.create(object);
    } catch (error) {
      // No such kind, or a webhook that is not there.
      if (error instanceof ApiError && [404, 500].includes(error.code)) return false;
      throw error;
    }
    const look = async (): Promise<boolean> => isTouched(await kube.get(object));
    return eventually(look, { timeout: 60_000, interval: 1000 }).catch(() => false);
  };
  const hasFinalizer = ({ metadata }: KubeObject): boolean => 'finalizers' in metadata;
  const hasStatus = ({ status }: KubeObject): boolean => status?.conditions !== undefined;
  const idle = { suspend: true, interval: '1h' };
  const sourceRef = { kind: 'GitRepository', name: 'probe' };
  const targetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'absent' };
  const analysis = { interval: '1m', threshold: 1, iterations: 1 };
  const template = { spec: { containers: [{ image: 'registry.invalid/probe:1' }] } };
  // The Operator installs and removes cluster-wide objects, so it is left alone where Knative is in use.
  const isKnativeFree = !(await kube.find(ref('v1/Namespace', 'knative-serving')));

  const [source, kustomize, notifications, flagger, knative, images, operator] = await Promise.all([
    answers('source.toolkit.fluxcd.io/v1/GitRepository', { ...idle, url: 'https://git.invalid' }, hasFinalizer),
    answers('kustomize.toolkit.fluxcd.io/v1/Kustomization', { ...idle, sourceRef, prune: false }, hasFinalizer),
    answers('notification.toolkit.fluxcd.io/v1beta3/Provider', { type: 'generic', suspend: true }, hasFinalizer),
    answers('flagger.app/v1beta1/Canary', { provider: 'kubernetes', targetRef, analysis }, hasStatus),
    answers(
      'serving.knative.dev/v1/Configuration',
      { template },
      (live) => hasStatus(live) && 'serving.knative.dev/creator' in (live.metadata.annotations ?? {}),
    ),
    answers('image.toolkit.fluxcd.io/v1/ImageUpdateAutomation', { ...idle, sourceRef }, hasFinalizer),
    isKnativeFree && answers('operator.knative.dev/v1beta1/KnativeServing', { version: '0.0.1' }, hasFinalizer),
  ]);
  await removeNamespace(namespace);
  const [restart, previous] = [!!process.env.ROLLOUTS_E2E_RESTART, !!process.env.ROLLOUTS_E2E_PREVIOUS];
  return { flux: source && kustomize, notifications, flagger, knative, images, operator, restart, previous };
}
