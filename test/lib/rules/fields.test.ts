import { describe, expect, test } from 'vitest';
import { formatPath } from '../../../lib/base/json';
import { BuiltInShapes, builtInShapes } from '../../../lib/rules/kubernetes/schemas/built-in';
import { guessAt } from '../../../lib/rules/kubernetes/schemas/guess';
import { mismatchesIn } from '../../../lib/rules/kubernetes/schemas/walk';
import { deploymentWith, FIELD_CASES, inNamespace, WIDGET_CRD, widget } from '../../support/field-cases';
import { manifest, running } from '../../support/objects';
import { findingsIn } from '../../support/rules';

const found = (object, ...others) =>
  findingsIn([inNamespace(object, 'shop'), ...others]).map(({ rule, severity, field, fix, message }) => ({
    rule,
    severity,
    field: formatPath(field),
    fix,
    message,
  }));
const POD = 'spec.template.spec';
const CONTAINER = `${POD}.containers[0]`;
const probe = { tcpSocket: { port: 80 } };

test.for(FIELD_CASES)('%s is %s', ([, outcome, object]) => {
  const severities = found(object, WIDGET_CRD).map(({ severity }) => severity);

  expect(severities).toEqual({ refused: ['error'], dropped: ['error'], repairable: ['warning'] }[outcome] ?? []);
});

describe('kubernetes/unknown-field', () => {
  test.for([
    [{ spec: { replica: 3 } }, 'spec.replica', 'replicas'],
    [{ spec: { Replicas: '3' } }, 'spec.Replicas', 'replicas'],
    [{ container: { readynessProbe: probe } }, `${CONTAINER}.readynessProbe`, 'readinessProbe'],
    [{ container: { image_pull_policy: 'Always' } }, `${CONTAINER}.image_pull_policy`, 'imagePullPolicy'],
    [{ container: { livelinessProbe: probe } }, `${CONTAINER}.livelinessProbe`, 'livenessProbe'],
    [{ container: { envs: [] } }, `${CONTAINER}.envs`, 'env'],
    [{ metadata: { lables: {} } }, 'metadata.lables', 'labels'],
    [{ replicas: 3 }, 'replicas', 'spec.replicas'],
    [{ spec: { serviceAccountName: 'web' } }, 'spec.serviceAccountName', `${POD}.serviceAccountName`],
    [{ pod: { replicas: 3 } }, `${POD}.replicas`, 'spec.replicas'],
    [{ pod: { readinessProbe: probe } }, `${POD}.readinessProbe`, `${CONTAINER}.readinessProbe`],
    [{ container: { imagePullSecrets: [] } }, `${CONTAINER}.imagePullSecrets`, `${POD}.imagePullSecrets`],
    [{ container: { resources: null, limits: { cpu: 1 } } }, `${CONTAINER}.limits`, `${CONTAINER}.resources.limits`],
    [
      { container: { securityContext: { fsGroup: 1 } } },
      `${CONTAINER}.securityContext.fsGroup`,
      `${POD}.securityContext.fsGroup`,
    ],
  ])('%j is an error with a suggestion', ([parts, field, meant]) => {
    expect(found(deploymentWith(parts))).toMatchObject([
      { rule: 'kubernetes/unknown-field', severity: 'error', field, fix: `Did you mean '${meant}'?` },
    ]);
  });

  test('says what Flux does with the field', () => {
    const role = manifest('rbac.authorization.k8s.io/v1/Role', 'web', { rule: [] });

    expect(found(deploymentWith({ spec: { replica: 3 } }))[0].message).toContain('Flux silently drops it');
    expect(found(role)[0].message).toContain('the API server refuses the object');
  });

  test.for(['constructor', '__proto__', 'toString'])('a field called %s is only unknown', (key) => {
    const spec = JSON.parse(`{ "${key}": 1 }`);

    expect(found(deploymentWith({ spec }))).toMatchObject([{ severity: 'warning', field: `spec.${key}` }]);
  });
});

describe('a field that is newer than the schemas is no error', () => {
  const driver = (spec) => manifest('storage.k8s.io/v1/CSIDriver', 'disks', { spec });
  const projecting = (podCertificate) => ({ volumes: [{ name: 'a', projected: { sources: [{ podCertificate }] } }] });

  test.for([
    ['workloadRef', deploymentWith({ pod: { workloadRef: { name: 'a', podGroup: 'b' } } })],
    ['schedulingGroup', deploymentWith({ pod: { schedulingGroup: { podGroupName: 'a' } } })],
    ['userAnnotations', deploymentWith({ pod: projecting({ userAnnotations: { a: 'b' } }) })],
    ['serviceAccountTokenInSecrets', driver({ serviceAccountTokenInSecrets: true })],
    ['preventPodSchedulingIfMissing', driver({ preventPodSchedulingIfMissing: true })],
  ])('%s, from Kubernetes 1.35 or 1.36', ([, object]) => {
    expect(found(object)).toMatchObject([{ rule: 'kubernetes/unknown-field', severity: 'warning' }]);
  });

  const service = (spec) => manifest('v1/Service', 'web', { spec });
  const mount = { name: 'a', mountPath: '/a', subPathExpr: '$(POD)' };

  // Each of these came after a field with a similar name, or with the same name at another level.
  test.for([
    ['Container', 'restartPolicy', deploymentWith({ container: { restartPolicy: 'Always' } })],
    ['Container', 'restartPolicyRules', deploymentWith({ container: { restartPolicyRules: [] } })],
    ['PodSpec', 'resources', deploymentWith({ pod: { resources: { limits: { cpu: 1 } } } })],
    ['PodSpec', 'hostUsers', deploymentWith({ pod: { hostUsers: false } })],
    ['PodSpec', 'hostnameOverride', deploymentWith({ pod: { hostnameOverride: 'a' } })],
    [
      'Probe',
      'terminationGracePeriodSeconds',
      deploymentWith({ container: { livenessProbe: { terminationGracePeriodSeconds: 1 } } }),
    ],
    [
      'PodSecurityContext',
      'supplementalGroupsPolicy',
      deploymentWith({ pod: { securityContext: { supplementalGroupsPolicy: 'Strict' } } }),
    ],
    [
      'PodSecurityContext',
      'seLinuxChangePolicy',
      deploymentWith({ pod: { securityContext: { seLinuxChangePolicy: 'Recursive' } } }),
    ],
    ['Volume', 'image', deploymentWith({ pod: { volumes: [{ name: 'a', image: { reference: 'a:1' } }] } })],
    ['VolumeMount', 'subPathExpr', deploymentWith({ container: { volumeMounts: [mount] } })],
    ['ServiceSpec', 'clusterIPs', service({ clusterIPs: ['None'] })],
    ['ServiceSpec', 'internalTrafficPolicy', service({ internalTrafficPolicy: 'Local' })],
    ['ServicePort', 'appProtocol', service({ ports: [{ port: 80, appProtocol: 'http' }] })],
  ])('%s.%s, against a schema from before it', ([type, key, object]) => {
    const table = structuredClone(builtInShapes().table);
    delete table.types[type][key];
    const older = new BuiltInShapes(table);
    const mismatches = mismatchesIn(object, older.ofKind(object));

    expect(mismatches).toHaveLength(1);
    expect(guessAt(mismatches[0], older)?.isSure ?? false).toBe(false);
  });

  test('nor is a kind or a version that they lack', () => {
    expect(found(manifest('apps/v2/Deployment', 'web', { spec: { replica: '3' } }))).toEqual([]);
    expect(found(widget({ onwer: 1 }))).toEqual([]);
  });
});

describe('kubernetes/wrong-type', () => {
  test.for([
    [{ spec: { replicas: '3' } }, 'must be a whole number, and is a string', 'Remove the quotes.'],
    [{ spec: { minReadySeconds: '3s' } }, 'must be a whole number', 'Give a whole number, with no unit.'],
    [{ container: { args: [80] } }, 'must be a string, and is a number', 'Put the value in quotes.'],
    [{ container: { command: 'serve' } }, 'must be a list, and is a string', "each item starts with '- '"],
    [{ pod: { nodeSelector: [{ a: 'b' }] } }, 'must be a map, and is a list', "with no '- ' before them"],
  ])('%j says what is expected', ([parts, message, fix]) => {
    expect(found(deploymentWith(parts))).toMatchObject([
      { rule: 'kubernetes/wrong-type', message: expect.stringContaining(message), fix: expect.stringContaining(fix) },
    ]);
  });

  test('an integer above 2^53 is a number, and no string', () => {
    const large = 9223372036854775807n;

    expect(found(widget({ size: large, ratio: large, port: large }), WIDGET_CRD)).toEqual([]);
    expect(found(widget({ owner: large }), WIDGET_CRD)).toMatchObject([{ field: 'spec.owner' }]);
  });

  test("never repeats a Secret's value", () => {
    const findings = found(manifest('v1/Secret', 'web', { stringData: { pin: 271828 } }));

    expect(findings).toMatchObject([{ field: 'stringData.pin' }]);
    expect(JSON.stringify(findings)).not.toContain('271828');
  });
});

describe('a value that a mutating webhook can repair', () => {
  function asKind(group: string, kind: string, spec: object) {
    const crd = structuredClone(WIDGET_CRD);
    Object.assign(crd.spec, { group, names: { kind } });
    return found(manifest(`${group}/v1/${kind}`, 'web', { spec }), crd).filter(({ rule }) =>
      rule.endsWith('wrong-type'),
    );
  }

  test('is an error for Flux, which has no webhook', () => {
    expect(asKind('source.toolkit.fluxcd.io', 'Bucket', { owner: null })).toMatchObject([{ severity: 'error' }]);
  });

  test('is no finding for Knative, which repairs it', () => {
    expect(asKind('serving.knative.dev', 'Service', { owner: null, port: 0.5 })).toEqual([]);
  });
});

test('an object that Flux never applies is not judged', () => {
  const annotations = { 'kustomize.toolkit.fluxcd.io/ssa': 'Ignore' };

  expect(found(deploymentWith({ metadata: { annotations }, spec: { replicas: '3' } }))).toEqual([]);
});

describe('one cause is one finding', () => {
  const numbered = { env: [{ name: 'PORT', value: 80 }] };

  test('a rule that knows the field wins', () => {
    expect(found(deploymentWith({ container: numbered }))).toMatchObject([{ rule: 'kubernetes/invalid-pod-setting' }]);
  });

  test('and its waiver is enough', () => {
    const annotations = { 'waive.cdk8s-rollouts/kubernetes.invalid-pod-setting': 'A patch replaces it' };

    expect(found(deploymentWith({ container: numbered, metadata: { annotations } }))).toEqual([]);
  });
});

describe("Knative's pod template, with no CRD", () => {
  const service = (container, pod = {}) => {
    const object = manifest('serving.knative.dev/v1/Service', 'web', running(container));
    Object.assign(object.spec.template.spec, pod);
    return object;
  };

  test('is checked as a pod', () => {
    expect(found(service({ readynessProbe: probe }, { containerConcurency: 1 }))).toMatchObject([
      { severity: 'error', fix: "Did you mean 'readinessProbe'?" },
      { severity: 'error', fix: "Did you mean 'containerConcurrency'?" },
    ]);
  });

  test('has the fields of a revision too', () => {
    const pod = { containerConcurrency: 1, timeoutSeconds: 9, responseStartTimeoutSeconds: 1, idleTimeoutSeconds: 1 };

    expect(found(service({}, pod))).toEqual([]);
  });
});
