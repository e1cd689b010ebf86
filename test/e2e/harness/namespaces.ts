import { ignoring } from '../../cluster/harness/client';
import { kube } from '../../cluster/harness/cluster';
import { eventually } from '../../cluster/harness/eventually';
import { ref } from '../../cluster/harness/objects';

/** Deletes a namespace and waits until it is gone. Its pods go only while their kubelet runs. */
export async function removeNamespace(name: string): Promise<void> {
  const namespace = ref('v1/Namespace', name);
  await kube.delete(namespace);
  await eventually(
    async () => {
      // Flagger never lets go of a Canary whose target has gone first.
      for (const canary of (await kube.list('flagger.app/v1beta1/Canary', { namespace: name }).catch(ignoring(404))) ??
        []) {
        await kube.patch(canary, { metadata: { finalizers: null } });
      }
      const live = await kube.find(namespace);
      const holds = live?.status?.conditions?.filter(({ status }) => status === 'True').map(({ message }) => message);
      if (live) throw new Error(`The namespace ${name} is still there: ${holds?.join('; ')}`);
    },
    { timeout: 300_000, interval: 1000 },
  );
}
