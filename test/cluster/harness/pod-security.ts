import { kube } from './cluster';
import { ref } from './objects';

const namespace = 'pod-security-restricted';

/** What the real Pod Security admission has against a pod template at the level `restricted`. Empty if it passes. */
export async function restrictedViolations(template: { metadata?: object; spec?: object }): Promise<string[]> {
  const space = ref('v1/Namespace', namespace);
  const labelled = {
    ...space,
    metadata: { name: namespace, labels: { 'pod-security.kubernetes.io/warn': 'restricted' } },
  };
  await kube.apply(labelled);

  // A PodTemplate is judged like a pod, and needs neither its ServiceAccount nor a certain restart policy.
  const warnings: string[] = [];
  const object = { ...ref('v1/PodTemplate', 'probe', namespace), template };
  await kube.create(object, { dryRun: true, warnings });
  return warnings.filter((warning) => warning.includes('PodSecurity'));
}
