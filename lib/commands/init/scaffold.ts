import { FLUX_SYSTEM, KUSTOMIZE_API } from '../../systems/flux/names';
import { ENTRY_FILE, ENTRY_NAME } from '../shared/entry-points';
import { literal } from './workflows';

// The files of a new project.

const APP = `import { Chart, Duration, Size } from 'cdk8s';
import * as kplus from 'PLUS';
import { addPreStopSleep, GitOpsApp, Metric, ReplicaRollout, Task } from 'cdk8s-rollouts';

// The address of a Prometheus that scrapes your pods, such as 'http://prometheus.monitoring:9090'.
// Without one, a release needs nothing in the cluster but Flux, and only its pods and its smoke test are judged.
const prometheus: string | undefined = undefined;

export const app = new GitOpsApp({ FLUXcluster: { prometheus } });
const chart = new Chart(app, 'hello', { namespace: 'hello' });

// Change this tag, synthesize and commit: that is a release.
const web = new kplus.Deployment(chart, 'web', {
  metadata: { name: 'web' },
  replicas: 4,
  containers: [
    {
      image: 'ghcr.io/stefanprodan/podinfo:6.7.0',
      portNumber: 9898,
      securityContext: { user: 65532 },
      resources: { cpu: { request: kplus.Cpu.millis(50) }, memory: { limit: Size.mebibytes(128) } },
    },
  ],
});

// A pod that is stopped goes on serving until it has left the Service, so a release fails no request.
addPreStopSleep(web);

new ReplicaRollout(chart, 'rollout', {
  target: web,
  port: 9898,
  steps: [20, 50],
  analysis: {
    interval: Duration.seconds(30),
    threshold: 2,
    smokeTests: Task.job({ image: 'curlimages/curl:8.11.1', args: ['--fail', '--retry', '5', '--retry-all-errors', '$(CANARY_URL)/readyz'] }),
    // Waits until there are enough requests to tell a good version from a bad one.
    metrics: prometheus ? [Metric.successRate({ min: 99, confidence: 0.95 })] : [],
    // Sends those requests. Remove it once the app has users.
    loadTests: prometheus
      ? Task.job({ image: 'curlimages/curl:8.11.1', args: ['--silent', '--rate', '5/s', '--output', '/dev/null', '$(CANARY_URL)/?[1-3000]'] })
      : undefined,
  },
});

// A test imports the app, and must not write dist/.
if (!process.argv[1]?.endsWith('.test.ts')) app.synth();
`;

const TEST = `import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { test } from 'node:test';
import { dryRun } from 'cdk8s-rollouts';
import { app } from './main.js';

function expectToPass(command: string): void {
  const { status, stdout, stderr } = spawnSync(command, { shell: true, encoding: 'utf8' });
  assert.equal(status, 0, stdout + stderr);
}

test('the Service sends requests to the port of the web pods', () => {
  const { get } = dryRun(app, { lockFolder: '.' });
  const [container] = get('Deployment', 'web').spec.template.spec.containers;
  assert.equal(get('Service', 'web').spec.ports[0].targetPort, container.ports[0].containerPort);
});

test('synth has no warnings', () => assert.deepEqual(dryRun(app, { lockFolder: '.' }).findings, []));

test('dist/ is up to date', () => expectToPass('rollouts synth --verify'));

test('nothing in dist/ would fail in the cluster', () => expectToPass('rollouts check --project'));
`;

const TSCONFIG = `{
  "compilerOptions": {
    "target": "es2022",
    "module": "nodenext",
    "types": ["node"],
    "strict": true,
    "noEmit": true,
    "skipLibCheck": true
  },
  "exclude": ["node_modules", "dist"]
}
`;

const KUSTOMIZATION = `# Points Flux at this project, once. Put this file where your cluster's Flux already looks, such as clusters/production/.
apiVersion: ${KUSTOMIZE_API}
kind: Kustomization
metadata:
  name: ${ENTRY_NAME}
  namespace: ${FLUX_SYSTEM}
spec:
  sourceRef:
    kind: GitRepository
    name: ${FLUX_SYSTEM}
  # With environments, each cluster needs its own copy, with dist/ENVIRONMENT/flux in the path,
  # or live/ENVIRONMENT/flux if the environment follows others. 'rollouts check' reports a wrong path.
  path: PATH
  prune: true
  interval: 10m
  # No 'wait' and no 'healthChecks': this has to pass each commit on, also while a release is held or has failed.
  # The Kustomization 'hello-verdict' says how a release has ended.
`;

/** By path. `prefix` is the project's folder in its repository, ending in '/', or empty at the root. */
export function scaffold(
  prefix: string,
  lock: readonly [name: string, text: string],
  plus: string,
): Map<string, string> {
  const flux = prefix === '' ? '' : `flux: { path: ${JSON.stringify(`${prefix}dist`)} }, `;
  return new Map([
    ['cdk8s.yaml', 'language: typescript\napp: node --import tsx main.ts\n'],
    ['main.ts', APP.replace('PLUS', plus).replace('FLUX', () => flux)],
    ['main.test.ts', TEST],
    ['tsconfig.json', TSCONFIG],
    [lock[0], lock[1]],
    [ENTRY_FILE, KUSTOMIZATION.replace('PATH', () => literal(`./${prefix}dist/flux`))],
  ]);
}
