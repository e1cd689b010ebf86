import { KnativeUpgrade } from 'cdk8s-rollouts';
import { expect } from 'vitest';
import { ignoring } from '../cluster/harness/client';
import { condition, eventually, kube, PATIENT, ref, scenario, startRepository } from './harness';

const SERVING = 'operator.knative.dev/v1beta1/KnativeServing';
const HOME = 'knative-serving';
const minorOf = (version) => /^1\.\d+/.exec(version ?? '')?.[0];

/** No helm-controller runs, so a HelmRelease reports what it is asked for. The Operator stays the one that runs. */
function simulateHelm(namespace) {
  return kube.watch('helm.toolkit.fluxcd.io/v2/HelmRelease', { namespace }, (release) => {
    const { generation: observedGeneration, name } = release.metadata;
    if (release.status?.observedGeneration === observedGeneration) return;
    const now = new Date().toISOString();
    const conditions = [{ type: 'Ready', status: 'True', reason: 'Simulated', message: '', lastTransitionTime: now }];
    const chart = { chartName: name, chartVersion: release.spec.chart.spec.version, configDigest: '', digest: '' };
    const history = [
      { ...chart, name, namespace, firstDeployed: now, lastDeployed: now, status: 'deployed', version: 1 },
    ];
    kube.patchStatus(release, { observedGeneration, conditions, history }).catch(ignoring(404));
  });
}

/** The pods of the webhooks that the Operator installs are simulated too, so nothing may be sent to them. */
function muteWebhooks() {
  const matchConditions = [{ name: 'simulated', expression: 'false' }];
  return ['Mutating', 'Validating'].map((kind) =>
    kube.watch(`admissionregistration.k8s.io/v1/${kind}WebhookConfiguration`, {}, (configuration) => {
      const patch = (configuration.webhooks ?? []).flatMap((webhook, position) =>
        webhook.clientConfig.service?.namespace === HOME && !webhook.matchConditions
          ? { op: 'add', path: `/webhooks/${position}/matchConditions`, value: matchConditions }
          : [],
      );
      if (patch.length > 0) kube.patch(configuration, patch).catch(ignoring(404));
    }),
  );
}

scenario(
  'Knative goes from 1.21 to 1.23 one minor at a time, each after its storage migration',
  ['flux', 'operator'],
  async (context) => {
    const events = [];
    const stops = muteWebhooks();
    context.onTestFinished(() => stops.forEach((stop) => void stop()));
    const serving = ref(SERVING, HOME, HOME);
    const repository = await startRepository(context, {
      namespaces: [HOME],
      async task(_pod, { job }) {
        const version = /^storage-version-migration-.*-(1\.\d+)\.\d+$/.exec(job)?.[1];
        if (!version) return 0;
        // It outlasts the Operator's own Ready, which does not wait for it.
        await eventually(async () => minorOf((await kube.get(serving)).status.version) === version, PATIENT);
        await new Promise((resolve) => setTimeout(resolve, 10_000));
        events.push(`${version} migrated while ${(await kube.get(serving)).spec.version} is asked for`);
        return 0;
      },
    });
    const faults = [];
    stops.push(
      simulateHelm(repository.namespace),
      kube.watch(SERVING, { namespace: HOME }, (live) => {
        const eligible = condition(live, 'VersionMigrationEligible');
        if (eligible?.status === 'False') faults.push(eligible.message);
      }),
    );
    const to = (version) => (chart) => {
      // Flux fetches nothing from an OCI repository of charts until a chart is asked for.
      const operator = { repository: 'oci://registry.invalid/charts' };
      const spec = { ingress: { istio: { enabled: false } } };
      new KnativeUpgrade(chart, 'knative', { from: '1.21', to: version, operator, serving: { spec } });
    };

    await repository.commit(to('1.21'));
    await repository.released('shop-knative-resources');
    await eventually(() => events.length === 1, PATIENT);
    await repository.commit(to('1.23'));
    await repository.released('shop-knative-resources');

    expect(events).toEqual(['1.21', '1.22', '1.23'].map((minor) => `${minor} migrated while ${minor} is asked for`));
    expect(faults).toEqual([]);
    const controller = await kube.get(ref('apps/v1/Deployment', 'controller', HOME));
    expect(minorOf(controller.metadata.labels['app.kubernetes.io/version'])).toBe('1.23');
    expect((await repository.ledger()).upgrades.knative).toMatchObject({ state: 'Stable', version: '1.23' });
  },
);
