// Times `rollouts check` on plain files against only parsing them with `yaml`, as whole processes that take turns.
// Usage: npm run bench:check-files -- [FILES] [ROUNDS]
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'yaml';

const [files = 2000, rounds = 5] = process.argv.slice(2).map(Number);
const checkout = join(__dirname, '..');

const PARSE = `
const { parseAllDocuments } = require('yaml');
const folder = process.argv[1];
for (const name of fs.readdirSync(folder, { recursive: true })) {
  if (name.endsWith('.yaml')) parseAllDocuments(fs.readFileSync(path.join(folder, name), 'utf8')).map((one) => one.toJS());
}`;
const REPORT_CPU =
  "process.on('exit', () => { const { user, system } = process.cpuUsage(); console.error((user + system) / 1000); });";

/** The four objects of one service, which have no findings. */
function service(name: string, namespace: string): object[] {
  const metadata = { name, namespace, labels: { app: name } };
  const target = { apiVersion: 'apps/v1', kind: 'Deployment', name };
  const container = {
    name: 'main',
    image: `ghcr.io/acme/${name}:1.0.0`,
    ports: [{ containerPort: 8080 }],
    envFrom: [{ configMapRef: { name } }],
    resources: { requests: { cpu: '100m', memory: '64Mi' }, limits: { memory: '128Mi' } },
    readinessProbe: { httpGet: { path: '/ready', port: 8080 } },
  };
  const template = { metadata: { labels: { app: name } }, spec: { containers: [container] } };
  const metric = { name: 'request-success-rate', interval: '1m', thresholdRange: { min: 99 } };
  const load = { name: 'load', url: 'http://tester.test/', metadata: { cmd: `hey -z 1m http://${name}-canary:8080` } };
  const analysis = { interval: '1m', threshold: 3, stepWeights: [10, 50], metrics: [metric], webhooks: [load] };
  const autoscalerRef = { apiVersion: 'autoscaling/v2', kind: 'HorizontalPodAutoscaler', name };
  const canary = {
    provider: 'istio',
    targetRef: target,
    autoscalerRef,
    revertOnDeletion: true,
    service: { port: 8080 },
    analysis,
  };
  return [
    {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata,
      spec: { selector: { matchLabels: { app: name } }, template },
    },
    { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { LOG_LEVEL: 'info' } },
    {
      apiVersion: 'autoscaling/v2',
      kind: autoscalerRef.kind,
      metadata,
      spec: { scaleTargetRef: target, maxReplicas: 9 },
    },
    { apiVersion: 'flagger.app/v1beta1', kind: 'Canary', metadata, spec: canary },
  ];
}

function write(folder: string, count: number): string {
  for (let i = 0; i < count / 4; i++) {
    const team = `team-${Math.floor(i / 25)}`;
    mkdirSync(join(folder, team), { recursive: true });
    for (const [part, object] of service(`app-${i}`, team).entries()) {
      writeFileSync(join(folder, team, `app-${i}-${part}.yaml`), stringify(object, { aliasDuplicateObjects: false }));
    }
  }
  return folder;
}

const top = mkdtempSync(join(tmpdir(), 'rollouts-bench-'));
try {
  const [small, large] = [write(join(top, 'small'), files), write(join(top, 'large'), files * 10)];
  writeFileSync(join(top, 'cpu.js'), REPORT_CPU);
  const check = [join(checkout, 'build/lib/cli/main.js'), 'check'];
  const runs = [
    { name: `parse ${files} files`, args: ['-e', PARSE, small], says: '' },
    { name: `check ${files} files`, args: [...check, small], says: `Checked ${files} objects: no findings.\n` },
    {
      name: `check ${files * 10} files`,
      args: [...check, large],
      says: `Checked ${files * 10} objects: no findings.\n`,
    },
  ].map((run) => ({ ...run, wall: [] as number[], cpu: [] as number[] }));

  for (let round = 0; round < rounds; round++) {
    for (const { name, args, says, wall, cpu } of runs) {
      const start = performance.now();
      const { status, stdout, stderr } = spawnSync(process.execPath, ['-r', join(top, 'cpu.js'), ...args], {
        cwd: checkout,
      });
      wall.push(performance.now() - start);
      if (status !== 0 || `${stdout}` !== says) throw new Error(`${name}: ${`${stdout}${stderr}`.slice(0, 1000)}`);
      cpu.push(Number(`${stderr}`));
    }
  }

  const median = (times: number[]): number => times.toSorted((a, b) => a - b)[times.length >> 1] ?? Number.NaN;
  for (const clock of ['wall', 'cpu'] as const) {
    const [parse = 0, one = 0, ten = 0] = runs.map((run) => median(run[clock]));
    console.log(
      `${clock}, median of ${rounds}: ${runs.map((run) => `${run.name} ${median(run[clock]).toFixed(0)} ms`).join(', ')}`,
    );
    console.log(
      `  check / parse ${(one / parse).toFixed(2)} (target 2), ten times the files ${(ten / one).toFixed(2)} (target 12)`,
    );
  }
} finally {
  rmSync(top, { recursive: true, force: true });
}
