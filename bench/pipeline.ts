import { match } from 'node:assert';
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { statusName } from '../lib/protocol/commit-statuses';
import { verdictNameOf } from '../lib/protocol/output-layout';
import { startGitHost } from '../test/support/git-host';
import { ENVIRONMENTS, serviceAt } from './apps/service';
import { type Contender, type Figures, lastOutput, race, time } from './measure';
import { apps, rollouts, scratch } from './places';

/** The daily commands on a repository of gated services in four environments. A mock Git host gives the evidence. */
export async function racePipeline(size: number, rounds: number): Promise<Figures> {
  const cwd = join(scratch, 'pipeline');
  const services = Array.from({ length: size }, (_, position) => serviceAt(position));
  const [first = '', ...followers] = ENVIRONMENTS;
  const host = await startGitHost();

  const git = (...args: string[]): string => {
    const settings = ['user.name=bench', 'user.email=bench@example.com', 'commit.gpgSign=false', 'gc.auto=0'];
    return execFileSync('git', [...settings.flatMap((one) => ['-c', one]), ...args], { cwd, encoding: 'utf8' }).trim();
  };
  const commitAndPass = (): string => {
    git('add', '--all');
    git('commit', '--quiet', '--message', 'Change');
    const sha = git('rev-parse', 'HEAD');
    const passed = { sha, state: 'success', description: 'reconciliation succeeded', time: Date.now() } as const;
    host.statuses.github = ENVIRONMENTS.flatMap((environment) =>
      services.map(({ name }) => ({ ...passed, name: statusName(environment, verdictNameOf(name)) })),
    );
    return sha;
  };
  const command = (name: string, args: readonly string[], before?: () => unknown): Contender => ({
    name,
    command: [process.execPath, rollouts, ...args],
    cwd,
    prepare() {
      before?.();
      return { ...host.env, SERVICES: String(size) };
    },
  });
  const setImage = (...images: string[]): string[] => ['set-image', ...images, '--environment', first];
  const run = (...args: string[]): Promise<unknown> => time(command(String(args[0]), args), 0, scratch);

  try {
    mkdirSync(cwd);
    const app = `${JSON.stringify(process.execPath)} ${JSON.stringify(join(apps, 'pipeline.js'))}`;
    writeFileSync(join(cwd, 'cdk8s.yaml'), `language: typescript\napp: ${JSON.stringify(app)}\n`);
    git('init', '--quiet');
    await run('synth');
    await run(...setImage(...services.map(({ image }) => image)));
    commitAndPass();
    for (const environment of followers) await run('advance', '--force', '--environment', environment);
    const start = commitAndPass();
    // As in the fresh clone of a CI job.
    git('repack', '-adq');

    const advance = ['advance', '--commit-statuses', 'github'];
    const contenders = [
      command('synth', ['synth'], () => git('reset', '--quiet', '--hard', start)),
      command('idle', advance),
      command('set-image', setImage(`${serviceAt(0).repository}:2.0.0`)),
      command('move', advance, commitAndPass),
    ];
    const figures = await race(contenders, rounds, scratch);
    match(lastOutput(scratch), /moved +service-0/);
    return figures;
  } finally {
    host.stop();
  }
}
