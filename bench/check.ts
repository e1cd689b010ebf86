// Times `check` and `plan` on a repository whose clusters share overlays, against another checkout that is built.
// Usage: npm run bench:check -- OTHER-CHECKOUT [ROUNDS] [CLUSTERS]
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { type Contender, race } from './measure';
import { rollouts, scratch } from './places';
import { CHANGE, writeRepository } from './repository';

function repositoryOf(clusters: number): string {
  const cwd = join(scratch, `${clusters}-clusters`);
  console.log(`${clusters} clusters: ${writeRepository(cwd, clusters)} files`);
  const settings = ['user.name=bench', 'user.email=bench@example.com', 'commit.gpgsign=false', 'gc.auto=0'];
  for (const args of [['init'], ['add', '.'], ['commit', '-m', 'Add the clusters']])
    execFileSync('git', [...settings.flatMap((one) => ['-c', one]), ...args], { cwd, stdio: 'ignore' });
  const file = join(cwd, CHANGE.file);
  writeFileSync(file, readFileSync(file, 'utf8').replace(CHANGE.from, CHANGE.to));
  return cwd;
}

async function main([other, rounds = '1', clusters = '12']: string[]): Promise<void> {
  if (!other) throw new Error('Give the path of a checkout to compare with, such as one of release 0.1.0.');
  // Without it, both would skip the builds.
  execFileSync('kustomize', ['version']);
  const theirs = resolve(other, 'build/lib/cli/main.js');
  const [small, large] = [repositoryOf(Number(clusters)), repositoryOf(Number(clusters) * 10)];
  const run = (name: string, program: string, command: string, cwd: string): Contender => ({
    name,
    command: [process.execPath, program, command],
    cwd,
  });
  const contenders = [
    run('check', rollouts, 'check', small),
    run('check, other checkout', theirs, 'check', small),
    run('plan', rollouts, 'plan', small),
    run('plan, other checkout', theirs, 'plan', small),
    run('check, ten times the clusters', rollouts, 'check', large),
    run('plan, ten times the clusters', rollouts, 'plan', large),
  ];
  const figures = await race(contenders, Number(rounds), scratch);
  const wall = (name: string): number => figures.get(name)?.wall ?? Number.NaN;

  console.log('\n| Run | Wall seconds |\n| --- | --- |');
  for (const { name } of contenders) console.log(`| ${name} | ${wall(name).toFixed(2)} |`);
  console.log('\n| Measure | Figure | Target | Met |\n| --- | --- | --- | --- |');
  const row = (what: string, figure: number, target: string, isMet: boolean): void =>
    console.log(`| ${what} | ${figure.toFixed(2)} | ${target} | ${isMet ? 'yes' : '**no**'} |`);
  for (const command of ['check', 'plan']) {
    const gain = wall(`${command}, other checkout`) / wall(command);
    const growth = wall(`${command}, ten times the clusters`) / wall(command);
    row(`\`${command}\`, times as fast as the other checkout`, gain, 'at least 3', gain >= 3);
    row(`\`${command}\`, ten times the clusters`, growth, 'at most 11', growth <= 11);
  }
}

main(process.argv.slice(2)).catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 1;
});
