import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Chart } from 'cdk8s';
import { ReleaseJob } from 'cdk8s-rollouts';
import { expect, test } from 'vitest';
import { command as rollback } from '../../lib/cli/rollback';
import { runIn } from '../support/checkout';
import { commitAll, git } from '../support/git';
import { eventually } from './harness';
import { historyFromNow, PATIENCE, useStandIns } from './scenarios/environment';
import { replica } from './scenarios/workloads';

const start = useStandIns();

test('a rollback passes bad metrics and a red dependency, and neither it nor the end of its hold runs a Job', async () => {
  const ran: string[] = [];
  const environment = await start({
    task(pod) {
      const { image } = Object(pod.spec).containers[0];
      ran.push(image.replace('registry.example/', ''));
      return image.endsWith('broken') ? 1 : 0;
    },
  });
  const { delivery } = environment;
  const { folder, namespace } = delivery;
  const load = replica.watchLoad(environment);
  const job = (chart: Chart, name: string, tag: string) =>
    new ReleaseJob(chart, name, { container: { image: `registry.example/${name}:${tag}`, command: [name] } });
  const commit = async (tag: string, database = '1') => {
    await delivery.commit((chart, app) => {
      replica.define(environment, { tag })(chart);
      job(chart, 'migrate', tag);
      const db = new Chart(app, 'db', { namespace });
      job(db, 'prepare', database);
      chart.addDependency(db);
    });
    commitAll(folder);
  };
  git(folder, 'init');
  writeFileSync(join(folder, 'cdk8s.yaml'), 'app: exit 1\n');
  // A first install is not judged, and the test app fails the requests of this tag.
  for (const tag of ['1-bad', '2']) {
    await commit(tag);
    await delivery.released();
  }
  await commit('2', 'broken');
  await delivery.refused('db');
  const history = await historyFromNow(environment);

  await runIn(folder, rollback, ['shop']);
  await delivery.flux.commit(folder);
  await delivery.released();
  await eventually(() => expect(load().at(-1)).toEqual({ '1-bad': replica.whole }), PATIENCE);

  rmSync(join(folder, 'rollouts.holds'), { recursive: true });
  await commit('1-bad');
  await delivery.released();
  expect(ran).toEqual(['prepare:1', 'migrate:1-bad', 'migrate:2', 'prepare:broken']);
  expect(await history(/candidate/)).toEqual([]);
});
