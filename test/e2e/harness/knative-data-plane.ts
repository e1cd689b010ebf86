import { condition, type KubeObject, kube } from '../../cluster/harness';

type Revision = KubeObject<{ containers: { image: string }[] }>;

/**
 * Stands in for all that lies below Knative's Configuration and Route controllers. Each Ingress turns ready, and so does
 * each Revision after `startupMs`, unless its image's name holds `never-ready`. Gives a function that ends it.
 */
export function simulateKnativeDataPlane(namespace: string, startupMs = 0): () => void {
  const report = (object: KubeObject, types: readonly string[], state: object, more: object = {}): void => {
    const { generation } = object.metadata;
    if (object.status?.observedGeneration === generation && condition(object, 'Ready')) return;
    const lastTransitionTime = new Date().toISOString().replace(/\.\d+/, '');
    const conditions = types.map((type) => ({ type, lastTransitionTime, ...state }));
    // It fails for an object that has just been deleted. Any other stays unready, which its test reports.
    kube.patchStatus(object, { observedGeneration: generation, conditions, ...more }).catch(() => {});
  };
  const gateway = { ingress: [{ domainInternal: 'gateway.invalid' }] };
  const watches = [
    kube.watch<Revision>('serving.knative.dev/v1/Revision', { namespace }, (revision) => {
      const isBroken = revision.spec?.containers.some(({ image }) => image.includes('never-ready'));
      const state = isBroken ? { status: 'False', reason: 'ExitCode1', message: 'It crashed.' } : { status: 'True' };
      const types = ['Active', 'ContainerHealthy', 'Ready', 'ResourcesAvailable'];
      const delay = condition(revision, 'Ready') ? 0 : startupMs;
      setTimeout(() => report(revision, types, state), delay).unref();
    }),
    kube.watch('networking.internal.knative.dev/v1alpha1/Ingress', { namespace }, (ingress) => {
      const balancers = { publicLoadBalancer: gateway, privateLoadBalancer: gateway };
      report(ingress, ['LoadBalancerReady', 'NetworkConfigured', 'Ready'], { status: 'True' }, balancers);
    }),
  ];
  return () => {
    for (const stop of watches) stop();
  };
}
