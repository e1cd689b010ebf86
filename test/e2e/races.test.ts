import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import {
  CURRENT,
  DEPLOYMENT,
  declareDeployment,
  image,
  previousRelease,
  scenario,
  startRepository,
  tagOf,
} from './harness';

/** A repository whose migrations end at once, or only after Flux has retried the release. */
async function startRace(context) {
  const repository = await startRepository(context, {
    task: (pod) => sleep(Number(tagOf(pod)) % 2 === 0 ? 35_000 : 0, 0),
  });
  // The API server's own order of writes decides, which no delay in a watch can change.
  const writes = [];
  const note = (what, object) =>
    void writes.push([`${what} ${tagOf(object)}`, Number(object.metadata.resourceVersion)]);
  const once = new Set();
  const isNew = (key) => !once.has(key) && once.add(key);
  const tags = {};
  repository.record(DEPLOYMENT, (one) => {
    const { name } = one.metadata;
    if (tags[name] !== tagOf(one)) note(`release ${name}`, one);
    tags[name] = tagOf(one);
  });
  repository.record('v1/Pod', (pod) => {
    const [command, name] = pod.spec.containers[0].command ?? [];
    if (command !== 'migrate') return;
    if (isNew(`start ${pod.metadata.uid}`)) note(`start ${name}`, pod);
    if (pod.status.phase === 'Succeeded' && isNew(`end ${pod.metadata.uid}`)) note(`migrated ${name}`, pod);
  });
  return { repository, order: () => writes.toSorted((a, b) => a[1] - b[1]).map(([write]) => write) };
}

function declareService({ ReleaseJob }, chart, name, tag, hasMigration = true) {
  if (hasMigration) new ReleaseJob(chart, 'migrate', { container: { image: image(tag), command: ['migrate', name] } });
  declareDeployment(chart, tag, {}, name);
}

/** Each commit comes as soon as the last one is applied, so the last runner is often still at work. */
async function commitInTurn(context, commits) {
  const { repository, order } = await startRace(context);
  for (const { tag, hasMigration = true, library = CURRENT } of commits) {
    repository.library = library;
    await repository.commit((chart) => declareService(library, chart, 'web', tag, hasMigration));
    await repository.applied('shop');
  }
  await repository.released();

  expect(order()).toEqual(
    commits.flatMap(({ tag, hasMigration = true }) => [
      ...(hasMigration ? [`start web ${tag}`, `migrated web ${tag}`] : []),
      `release web ${tag}`,
    ]),
  );
}

// Several repositories at once keep Flux's workers busy, which is when its races show.
const times = (count, race) => Promise.all(Array.from({ length: count }, (_, number) => race(number)));
const tagged = (...tags) => tags.map((tag) => ({ tag: `${tag}` }));

scenario('in 15 commits that change a migration and the release, none lands early', ['flux'], async (context) => {
  await times(3, () => commitInTurn(context, tagged(1, 2, 3, 4, 5, 6)));
});

scenario('in 15 commits, 9 of them reverts to an earlier gate, none lands early', ['flux'], async (context) => {
  await times(3, () => commitInTurn(context, tagged(1, 2, 1, 3, 2, 3)));
});

scenario("in 12 commits that add a chart's only migration, none lands early", ['flux'], async (context) => {
  const commits = tagged(1, 2, 4, 3, 5, 7).map((commit, position) => ({ ...commit, hasMigration: position % 2 === 1 }));
  await times(4, () => commitInTurn(context, commits));
});

scenario(
  'in 3 commits that leave 0.1.0 with a new migration, none lands early',
  ['flux', 'previous'],
  async (context) => {
    const first = (number) => ({ tag: '1', library: previousRelease(), hasMigration: number > 0 });
    await times(3, (number) => commitInTurn(context, [first(number), { tag: `${number + 2}` }]));
  },
);

scenario('in 8 commits that come in pairs, seconds apart, a chain keeps its order', ['flux'], async (context) => {
  await times(4, async (number) => {
    const { repository, order } = await startRace(context);
    const { namespace } = repository;
    const names = ['db', 'api', 'web'];
    const define = (tag) => (_shop, app) => {
      const charts = names.map((name) => new CURRENT.Chart(app, name, { namespace }));
      for (const [position, chart] of charts.entries()) {
        declareService(CURRENT, chart, names[position], tag, position < 2);
        if (position > 0) chart.addDependency(charts[position - 1]);
      }
    };
    await repository.commit(define('1'));
    await repository.released('web');

    await repository.commit(define('3'));
    // The second commit meets the first at the gate, at the release, and around Flux's retry.
    await sleep([2, 8, 29, 33][number] * 1000);
    await repository.commit(define('4'));
    await repository.released('web');

    const needs = {
      'release db': 'migrated db',
      'start api': 'release db',
      'release api': 'migrated api',
      'release web': 'release api',
    };
    const writes = order();
    for (const [position, write] of writes.entries()) {
      const [, what, tag] = /(.*) (.*)/.exec(write);
      if (needs[what]) expect(writes.slice(0, position), write).toContain(`${needs[what]} ${tag}`);
    }
    expect(writes.at(-1)).toBe('release web 4');
  });
});
