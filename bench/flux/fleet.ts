import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { SERVICES, type Service } from '../../examples/fleet/catalog';
import { kube, sharedCluster } from '../../test/cluster/harness/cluster';
import { eventually } from '../../test/cluster/harness/eventually';
import { startKubelet } from '../../test/cluster/harness/kubelet/kubelet';
import { type KubeObject, ref } from '../../test/cluster/harness/objects';
import { type Series, startPrometheus } from '../../test/cluster/harness/prometheus';
import { SetupError } from '../../test/cluster/harness/tools';
import { cpuSeconds, fixed, printTable, secondsSince, spread } from './figures';
import { only, openSource, sourceIn } from './source';
import { writeTree } from './trees';
import { PATIENT, Watched } from './watched';

const ROOT = join(__dirname, '../..');
const NAMESPACE = 'flux-system';
const EXAMPLE_PROMETHEUS = 'http://prometheus.monitoring:9090';
/** How many services get a new version. They are spread over the catalogue, and so over Flux's queue. */
const CHANGED = 9;

export interface FleetOptions {
  readonly services: number;
  readonly metrics: readonly string[];
  /** Whether the source leaves out the tree of production. */
  readonly ignore: boolean;
}

/** Installs the staging tree of `examples/fleet`, which has two shards, and times a commit to it. It removes nothing. */
export async function fleet({ services: size, metrics, ignore }: FleetOptions): Promise<void> {
  if (await kube.find(sourceIn(NAMESPACE))) {
    throw new SetupError(`The cluster has a GitRepository ${NAMESPACE}, which this would replace. Use a new cluster.`);
  }
  const services = evenly(SERVICES, size);
  const changed = evenly(services, CHANGED);
  const charts = ['namespaces', ...services.map(({ name }) => name)];
  const namespaces = [...new Set(services.map(({ team }) => team))];
  const kubelet = await startKubelet({ namespaces });
  const prometheus = await startPrometheus();
  prometheus.expose(changed.flatMap(healthyTraffic));
  const source = await openSource(NAMESPACE, './dist/staging/flux');
  const watched = new Watched(NAMESPACE);
  const commit = async (catalog: readonly Service[]): Promise<string> => {
    await synthExample(source.checkout, catalog, prometheus.url);
    return source.commit();
  };

  try {
    const first = await commit(services);
    const installing = performance.now();
    await source.announce(first, only('staging'));
    await watched.settled(charts, first, { wake: true });
    for (const service of changed) await eventually(() => isInitialized(service), { ...PATIENT, interval: 1000 });
    console.error(`Installed ${services.length} services in ${fixed(secondsSince(installing))} s`);

    const sha = await commit(services.map((one) => (changed.includes(one) ? { ...one, version: '1.1.0' } : one)));
    const [start, before] = [performance.now(), await cpuSeconds(metrics)];
    await source.announce(sha, ignore ? only('staging') : undefined);
    const releases = changed.map(async ({ name }) => {
      await eventually(() => watched.isReady(name, sha), PATIENT);
      return secondsSince(start);
    });
    const [released] = await Promise.all([Promise.all(releases), watched.settled(charts, sha, { wake: false })]);
    const [last, cpu] = [secondsSince(start), (await cpuSeconds(metrics)) - before];
    printTable(
      ['Services', 'The source holds', 'Seconds to a release', 'Seconds to the last chart', 'CPU seconds'],
      [[services.length, ignore ? 'Staging' : 'Both environments', spread(released), fixed(last), fixed(cpu)]],
    );
  } finally {
    watched.stop();
    source.stop();
    await Promise.all([prometheus.stop(), kubelet.stop()]);
  }
}

/** At most `count` of the items, at even distances. */
function evenly<T>(items: readonly T[], count: number): T[] {
  const positions = Array.from({ length: count }, (_, one) => Math.floor(((one + 0.5) * items.length) / count));
  return items.filter((_, position) => positions.includes(position));
}

async function isInitialized({ name, team }: Service): Promise<boolean> {
  const canary = await kube.get<KubeObject<object, { phase?: string }>>(ref('flagger.app/v1beta1/Canary', name, team));
  return canary.status?.phase === 'Initialized';
}

/** What Istio reports of a service whose requests all succeed at once, so that Flagger fails no Canary. */
function healthyTraffic({ name, team }: Service): Series[] {
  const labels = { reporter: 'destination', destination_workload_namespace: team, destination_workload: name };
  const bucket = 'istio_request_duration_milliseconds_bucket';
  return [
    { name: 'istio_requests_total', labels: { ...labels, response_code: '200' }, rate: 10 },
    ...['10', '+Inf'].map((le) => ({ name: bucket, labels: { ...labels, le }, rate: 10 })),
  ];
}

/** Runs a copy of the example that has this catalogue and this Prometheus. It writes `dist/` in the checkout. */
async function synthExample(checkout: string, services: readonly Service[], prometheus: string): Promise<void> {
  const app = join(sharedCluster().folder, 'app');
  const read = (name: string): string => readFileSync(join(ROOT, 'examples/fleet', name), 'utf8');
  const main = read('main.ts');
  if (!main.includes(EXAMPLE_PROMETHEUS)) throw new Error(`examples/fleet no longer names ${EXAMPLE_PROMETHEUS}.`);
  const files = {
    'main.ts': main.replace(EXAMPLE_PROMETHEUS, prometheus),
    'environments.ts': read('environments.ts'),
    'catalog.ts': `export const SERVICES = ${JSON.stringify(services)};`,
  };
  writeTree(app, new Map(Object.entries(files)));
  mkdirSync(join(app, 'node_modules'));
  symlinkSync(ROOT, join(app, 'node_modules/cdk8s-rollouts'));
  const env = { ...process.env, NODE_PATH: join(ROOT, 'node_modules') };
  const tsx = pathToFileURL(require.resolve('tsx')).href;
  await promisify(execFile)(process.execPath, ['--import', tsx, join(app, 'main.ts')], { cwd: checkout, env });
}
