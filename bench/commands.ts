import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Contender, type Figures, race } from './measure';
import { checkout, rollouts, scratch } from './places';

/** The two commands on a copy of the shop example, and what they cost before any work. */
export function raceCommands(rounds: number): Promise<Figures> {
  const cwd = join(scratch, 'project');
  mkdirSync(cwd);
  symlinkSync(join(checkout, 'node_modules'), join(cwd, 'node_modules'));
  writeFileSync(
    join(cwd, 'cdk8s.yaml'),
    `language: typescript\napp: node --import tsx ${JSON.stringify(join(checkout, 'examples/shop/main.ts'))}\n`,
  );
  const prepare = (): Record<string, string> => ({
    PATH: `${join(cwd, 'node_modules/.bin')}${delimiter}${process.env.PATH}`,
  });
  const node = (name: string, ...args: string[]): Contender => ({
    name,
    command: [process.execPath, ...args],
    cwd,
    prepare,
  });
  const contenders = [
    node('cdk8s synth', join(checkout, 'node_modules/cdk8s-cli/bin/cdk8s'), 'synth'),
    node('rollouts synth', rollouts, 'synth'),
    node('rollouts --help', rollouts, '--help'),
    node('node', '-e', '0'),
  ];
  return race(contenders, rounds, scratch);
}
