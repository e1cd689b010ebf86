import { mkdirSync, writeFileSync } from 'node:fs';
import { loadavg } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Chart } from 'cdk8s';
import { expect } from 'vitest';
import { stringify } from 'yaml';
import { deployment } from '../cluster/harness/manifests';
import {
  DEPLOYMENT,
  declareDeployment,
  eventually,
  image,
  KUSTOMIZATION,
  PATIENT,
  type Repository,
  ref,
  scenario,
  startRepository,
  tagOf,
} from './harness';

const CHAIN = ['db', 'api', 'web'];
const SAMPLES = 4;

function writeCharts(repository: Repository, tag: string, unrelated: string) {
  repository.synth((shop, app) => {
    declareDeployment(shop, unrelated, {}, 'shop');
    const charts = CHAIN.map((name) => new Chart(app, name, { namespace: repository.namespace }));
    for (const [position, chart] of charts.entries()) {
      declareDeployment(chart, tag, {}, CHAIN[position]);
      if (position > 0) chart.addDependency(charts[position - 1]);
    }
  });
}

/** The same four Deployments, as a user of Flux would write them by hand. */
function writePlain({ checkout, namespace }: Repository, tag: string, unrelated: string) {
  const write = (folder, object) => {
    mkdirSync(join(checkout, folder), { recursive: true });
    writeFileSync(join(checkout, folder, `${object.metadata.name}.yaml`), stringify(object));
  };
  for (const name of ['shop', ...CHAIN]) {
    const upstream = CHAIN[CHAIN.indexOf(name) - 1];
    const sourceRef = { kind: 'GitRepository', name: 'repository' };
    const spec = { sourceRef, path: name, interval: '10m', prune: true, wait: true };
    write(name, deployment(name, namespace, image(name === 'shop' ? unrelated : tag)));
    write('dist/flux', {
      ...ref(KUSTOMIZATION, name, namespace),
      spec: { ...spec, dependsOn: upstream && [{ name: upstream }] },
    });
  }
}

/** For each sample, the seconds from a commit until each Deployment of the chain has it. */
async function measure(context, write, isBusy) {
  const repository = await startRepository(context);
  const landed = new Map();
  repository.record(DEPLOYMENT, (one) => {
    const key = `${one.metadata.name} ${tagOf(one)}`;
    if (!landed.has(key)) landed.set(key, Date.now());
  });
  let unrelated = 0;
  const commit = (tag) => {
    write(repository, `${tag}`, `${unrelated}`);
    return repository.push();
  };
  await commit(0);
  await repository.released('web');

  const samples = [];
  for (let tag = 1; tag <= SAMPLES; tag++) {
    await commit(tag);
    const start = Date.now();
    // Unrelated commits come at another phase of Flux's retries in each sample.
    // They end after four, since plain Flux might never get through.
    const due = isBusy ? [0, 1, 2, 3].map((minute) => start + (minute * 60 + tag * 15 - 5) * 1000) : [];
    await eventually(
      async () => {
        if (Date.now() >= due[0] && !landed.has(`web ${tag}`)) {
          due.shift();
          unrelated++;
          await commit(tag);
        }
        return landed.has(`web ${tag}`);
      },
      { ...PATIENT, interval: 250 },
    );
    samples.push(CHAIN.map((name) => Math.round((landed.get(`${name} ${tag}`) - start) / 1000)));
    await repository.released('web');
    await sleep(2000);
  }
  return samples;
}

const mean = (samples) => samples.reduce((sum, sample) => sum + sample.at(-1), 0) / samples.length;

for (const isBusy of [false, true]) {
  const title = isBusy ? 'with an unrelated commit every minute' : 'with no other commit';
  scenario(`${title}, a chain of three takes at most 1.25 times plain Flux's time`, ['flux'], async (context) => {
    const [ours, plain] = await Promise.all([writeCharts, writePlain].map((write) => measure(context, write, isBusy)));

    await context.annotate(JSON.stringify({ ours, plain, load: loadavg() }));
    expect(mean(ours) / mean(plain)).toBeLessThanOrEqual(1.25);
  });
}
