import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Duration } from 'cdk8s';
import { expect, test } from 'vitest';
import { command as advance } from '../../../../lib/cli/advance';
import { command as rollback } from '../../../../lib/cli/rollback';
import { editLock } from '../../../../lib/lock';
import { isRolledBack } from '../../../../lib/synth/stored/stored-chart';
import { runIn } from '../../../support/checkout';
import { commitAll, git } from '../../../support/git';
import { appProject } from '../../cli/app';
import { scene, shopAt } from './scene';

test('a hold ends only once neither the app nor image automation would bring the bad version back', async () => {
  const { folder, run, read } = appProject(`
    const app = new GitOpsApp();
    new ImageAutomation(app, 'web', { repository: 'ghcr.io/acme/web', initialTag: '1.0.0', policy: { semver: '1.x' } });
    new KnativeService(new Chart(app, 'shop', { namespace: 'shop' }), 'web', { container: { image: 'ghcr.io/acme/web' } });
    app.synth();`);
  const setTag = (tag: string, hold?: true) =>
    editLock(folder, undefined, [{ type: 'set-image', repository: 'ghcr.io/acme/web', tag, hold }]);
  const endHold = () => runIn(folder, rollback, ['shop'], { 'end-hold': true });
  git(folder, 'init');
  writeFileSync(join(folder, '.gitignore'), 'node_modules\n');
  for (const tag of ['1.0.0', '1.1.0']) {
    setTag(tag);
    expect(run('synth').status).toBe(0);
    commitAll(folder);
  }
  expect(run('rollback', 'shop').stdout).toMatch(/^Roll back shop to [0-9a-f]{7}\n/);
  commitAll(folder);

  await expect(endHold()).rejects.toThrow(
    'shop stays held, since the app still gives the version that was rolled back.',
  );
  expect(git(folder, 'status', '--short')).toBe('');
  setTag('1.0.0');
  await expect(endHold()).rejects.toThrow("since Flux's image automation could pick the tag of ghcr.io/acme/web");
  setTag('1.0.0', true);
  expect((await endHold()).out).toContain('no release Job runs and no canary starts');
  expect(existsSync(join(folder, 'rollouts.holds'))).toBe(false);
  expect(read('dist/flux/kustomization.shop-gate.yaml')).not.toContain('cdk8s-rollouts/rollback');
});

test('in an environment that follows others, a rollback and its end are written to live/', async () => {
  const { folder, synth, commit, chart, run, rollBack, plan, released } = scene();
  const follows = { environments: ['staging'], soak: Duration.minutes(1) };
  const release = async (version: number) => {
    synth(shopAt(version), { environment: 'staging' });
    synth(shopAt(version), { environment: 'prod', follows });
    commit();
    await runIn(folder, advance, [], { force: true });
    return commit();
  };
  const record = () => readFileSync(join(folder, 'live/prod/flux/records/shop.yaml'), 'utf8');
  const first = await release(1);
  const [original, originalRecord] = [chart('live/prod'), record()];
  await release(2);

  expect((await rollBack({ environment: 'prod' })).to.sha).toBe(first);
  expect(git(folder, 'status', '--short').replace(/^.* live\/prod\/.*\n?/gm, '')).toBe('');
  expect([isRolledBack(chart('live/prod')), plan('live/prod').rollback]).toEqual([true, { to: first }]);
  expect(record()).toContain(/commit: .*\n *source: .*/.exec(originalRecord)[0]);
  commit();
  await runIn(folder, advance, [], { force: true });
  expect(released('ConfigMap', 'live/prod').data).toMatchObject({ mode: 'm1' });

  const flags = { environment: 'prod', 'end-hold': true };
  await expect(run(flags)).rejects.toThrow('dist/prod still gives the version that was rolled back');
  await run({ ...flags, force: true });
  expect(Object.fromEntries(chart('live/prod').files)).toEqual(Object.fromEntries(original.files));
  expect(chart('live/prod').kustomizations).toEqual(original.kustomizations);
});
