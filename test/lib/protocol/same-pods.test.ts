import { describe, expect, test } from 'vitest';
import { runsTemplate } from '../../../lib/protocol/same-pods';

const templateOf = ({ container = {}, pod = {}, metadata = {} } = {}) => ({
  metadata,
  spec: { containers: [{ name: 'web', image: 'web:1', ...container }], ...pod },
});
const liveOf = (template, managedFields?: object[], apiVersion = 'apps/v1') => ({
  apiVersion,
  metadata: { name: 'web', managedFields },
  spec: { template },
});
const KNATIVE = 'serving.knative.dev/v1';

describe.each(['apps/v1', KNATIVE])('in %s', (apiVersion) => {
  const bothWays = (part) => [
    runsTemplate(liveOf(templateOf(part), undefined, apiVersion), { template: templateOf() }),
    runsTemplate(liveOf(templateOf(), undefined, apiVersion), { template: templateOf(part) }),
  ];

  test.each([
    { container: { env: [{ name: 'A', value: '1' }] } },
    { container: { args: ['--safe'] } },
    { container: { resources: { limits: { memory: '1Gi' } } } },
    { container: { livenessProbe: { httpGet: { port: 80 } } } },
    { container: { securityContext: { allowPrivilegeEscalation: false } } },
    { pod: { securityContext: { runAsUser: 0 } } },
    { pod: { automountServiceAccountToken: false } },
    { pod: { serviceAccountName: 'web' } },
    { metadata: { annotations: { 'prometheus.io/scrape': 'true' } } },
    { metadata: { labels: { 'sidecar.istio.io/inject': 'true' } } },
  ])('removing or adding %j changes the pods', (part) => {
    expect(bothWays(part)).toEqual([false, false]);
  });

  test.each([
    { container: { env: [], resources: {}, tty: false } },
    { metadata: { annotations: { 'cdk8s-rollouts/version': 'a' }, labels: { 'cdk8s-rollouts/service': 'web' } } },
    apiVersion === KNATIVE
      ? { container: { readinessProbe: { successThreshold: 1, tcpSocket: { port: 0 } } }, pod: { timeoutSeconds: 300 } }
      : { container: { imagePullPolicy: 'IfNotPresent' }, pod: { dnsPolicy: 'ClusterFirst', securityContext: {} } },
  ])('removing or adding %j changes nothing', (part) => {
    expect(bothWays(part)).toEqual([true, true]);
  });
});

describe('a field that the commit lacks', () => {
  const container = { 'k:{"name":"web"}': { '.': {}, 'f:name': {}, 'f:image': {} } };
  const owns = (manager: string, containers: object) => ({
    manager,
    fieldsV1: { 'f:spec': { 'f:template': { 'f:spec': { 'f:containers': containers } } } },
  });
  const args = { 'k:{"name":"web"}': { 'f:args': {} } };
  const runs = (...managedFields) =>
    runsTemplate(liveOf(templateOf({ container: { args: ['--safe'] } }), managedFields), { template: templateOf() });

  test.each(['kustomize-controller', 'kubectl-client-side-apply'])('is a change if %s set it', (manager) => {
    expect(runs(owns('helm', container), owns(manager, args))).toBe(false);
  });

  test('is no change if admission or another controller set it, since it stays', () => {
    expect(runs(owns('kustomize-controller', container))).toBe(true);
    expect(runs(owns('kustomize-controller', container), owns('reloader', args))).toBe(true);
  });
});

test("the resources that a cluster's Knative adds are no change, if the settings state them", () => {
  const live = liveOf(templateOf({ container: { resources: { requests: { cpu: '400m' } } } }), undefined, KNATIVE);
  const runs = (cpu) =>
    runsTemplate(live, { template: templateOf(), knative: { defaultResources: { requests: { cpu } } } });

  expect(['0.4', '1'].map(runs)).toEqual([true, false]);
});

test('a changed label is a change, but not in an adoption', () => {
  const labelled = (tool) => ({
    metadata: { labels: { tool } },
    spec: { containers: [{ name: 'web', image: 'web:1' }] },
  });
  const live = {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: 'web' },
    spec: { template: labelled('helm') },
  };

  expect([false, true].map((isAdoption) => runsTemplate(live, { template: labelled('cdk8s') }, isAdoption))).toEqual([
    false,
    true,
  ]);
});
