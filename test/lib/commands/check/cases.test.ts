import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checkRepository } from '../../../../lib/commands/check/check';
import { readRepository } from '../../../../lib/sources/read-repository';
import { readTree } from '../../../support/app';
import { checkoutOf } from '../../../support/repository';

function findingsOf(files) {
  const options = { cwd: checkoutOf(files), env: {} };
  const hasBase = Object.keys(files).some((name) => name.startsWith('base/'));
  const base = hasBase ? readRepository(['base'], options) : undefined;
  return checkRepository(readRepository(['now'], options), {}, base).findings;
}

/** A case, the severity and the words of its finding, and an edit that fixes it. */
test.each([
  ['canary-target-has-replicas', 'error', "Remove 'replicas'", '  replicas: 3\n', ''],
  [
    'two-targets-share-a-label',
    'error',
    'reach both workloads',
    /name: shop, app.kubernetes.io\/instance: (\w+)/g,
    'name: shop-$1',
  ],
  ['metric-without-a-query', 'error', 'every release rolls back', 'http_requests_total', 'request-success-rate'],
  [
    'config-under-two-canaries',
    'warning',
    'promotes a change for both',
    'configMap: {name: common}',
    'configMap: {name: own}',
  ],
  ['hook-that-cannot-fail', 'warning', 'bash', /( +)metadata: \{cmd:/, '$1timeout: 30s\n$1metadata: {type: bash, cmd:'],
  ['marker-in-a-job', 'error', 'immutable', 'prune: true', 'prune: true, force: true'],
  ['depends-on-cycle', 'error', 'store -> queue -> store', ', dependsOn: [{name: store}]', ''],
  ['replicas-under-an-hpa', 'warning', "both write 'replicas'", '  replicas: 1\n', ''],
  [
    'policy-without-a-marker',
    'warning',
    'never updated',
    ':1.0.0"}',
    ':1.0.0" # {"$$imagepolicy": "flux-system:quote"}\n}',
  ],
  [
    'substitution-in-a-script',
    'error',
    "'${weight}' is not a postBuild variable",
    'name: steps,',
    '$& annotations: {kustomize.toolkit.fluxcd.io/substitute: disabled},',
  ],
  [
    'stray-yaml-in-the-path',
    'error',
    'cdk8s.yaml is not a Kubernetes object',
    'branch: main}',
    '$&, ignore: cdk8s.yaml',
  ],
  ['revision-not-in-git', 'warning', 'basket-a', /.*basket-a.*\n(.*)20/, '$1100'],
  [
    'named-revision-lacks-defaults',
    'error',
    'readinessProbe',
    '{image:',
    '{name: app, readinessProbe: {successThreshold: 1, tcpSocket: {port: 0}}, image:',
  ],
  ['template-changed-name-kept', 'error', 'search-a', 'search-a', 'search-b'],
  ['tag-host-too-long', 'error', '63', 'candidate', 'next'],
  ['upgrade-skips-minors', 'error', '1.19', '1.21', '1.19'],
  ['discovered-port-named-http', 'error', "Set 'portName'", 'portDiscovery: true', '$&, portName: console'],
  ['recreate-under-a-canary', 'warning', 'no working pod', 'Recreate', 'RollingUpdate'],
  [
    'target-namespace-renames-namespace',
    'error',
    "prune deletes 'flux-system'",
    'targetNamespace: flux-system',
    'targetNamespace: preview',
  ],
  ['sops-without-decryption', 'error', 'not inherited', 'path: ./app', '$&\n  decryption: {provider: sops}'],
  ['commit-template-uses-updated', 'error', "Use '.Changed'", '.Updated.Images', '.Changed.Changes'],
  ['idle-replicas-above-zero', 'warning', 'at each poll', 'idleReplicaCount: 1', 'idleReplicaCount: 0'],
])('%s is found, and quiet once fixed', (name, severity, words, from, to) => {
  const files = readTree(join(__dirname, 'cases', name));
  const withFix = ([file, text]) => [file, file.startsWith('now/') ? text.replace(from, to) : text];

  const [finding] = findingsOf(files);
  expect(finding.severity).toBe(severity);
  expect(`${finding.message} ${finding.fix}`).toContain(words);
  expect(findingsOf(Object.fromEntries(Object.entries(files).map(withFix)))).toEqual([]);
});

test('canary-drops-second-port is found, with or without the base, and once fixed only its Service in Git is left', () => {
  const { 'base/app.yaml': base, 'now/app.yaml': now } = readTree(join(__dirname, 'cases/canary-drops-second-port'));
  const apex = { rule: 'flagger/apex-in-git' };
  const dropped = {
    severity: 'warning',
    message: expect.stringContaining('9400 stops serving'),
    fix: "Set 'portDiscovery' to true.",
  };
  const fixed = now.replace('{port: 8080}', '{port: 8080, portDiscovery: true}');

  expect(findingsOf({ 'base/app.yaml': base, 'now/app.yaml': now })).toMatchObject([apex, dropped]);
  expect(findingsOf({ 'now/app.yaml': now })).toMatchObject([apex, dropped]);
  expect(findingsOf({ 'base/app.yaml': base, 'now/app.yaml': fixed })).toMatchObject([apex]);
});
