import { onTestFinished } from 'vitest';
import { ApiError } from './client';
import { kube, uniqueName } from './cluster';
import { eventually } from './eventually';
import { ref } from './objects';

const API = 'admissionregistration.k8s.io/v1';

export interface Policy {
  /** A group and a resource, such as `apps/deployments` or `/pods`. */
  readonly resource: string;
  /** CEL that holds for an `object` that is refused. */
  readonly refuses: string;
  readonly message: string;
}

/** Puts a ValidatingAdmissionPolicy on a namespace until the test ends, and waits until it is in force. */
export async function enforce(namespace: string, { resource, refuses, message }: Policy): Promise<void> {
  const name = uniqueName('policy');
  const [group, plural] = resource.split('/');
  const writes = { apiVersions: ['*'], operations: ['CREATE', 'UPDATE'] };
  const matchConstraints = {
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
    resourceRules: [
      { ...writes, apiGroups: [group], resources: [plural] },
      { ...writes, apiGroups: [''], resources: ['configmaps'], resourceNames: [name] },
    ],
  };
  const validations = [{ expression: `object.metadata.name != '${name}' && !(${refuses})`, message }];
  for (const object of [
    { ...ref(`${API}/ValidatingAdmissionPolicy`, name), spec: { matchConstraints, validations } },
    {
      ...ref(`${API}/ValidatingAdmissionPolicyBinding`, name),
      spec: { policyName: name, validationActions: ['Deny'] },
    },
  ]) {
    await kube.create(object);
    onTestFinished(() => kube.delete(object));
  }

  await eventually(() =>
    kube.create(ref('v1/ConfigMap', name, namespace), { dryRun: true }).then(
      () => false,
      (error) => error instanceof ApiError && error.message.includes(message),
    ),
  );
}
