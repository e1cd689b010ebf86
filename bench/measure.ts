import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';

export interface Contender {
  readonly name: string;
  readonly command: readonly [string, ...string[]];
  readonly cwd?: string;
  /** Runs before each round, untimed, and gives that round's environment. */
  prepare?(round: number): Readonly<Record<string, string>>;
  /** Fewer rounds than the others, for one that takes minutes. */
  readonly maxRounds?: number;
}

export interface Figure {
  /** The median, in seconds. */
  readonly wall: number;
  /** The highest resident memory of a Node process, in MB. */
  readonly memory?: number;
}

/** By the name of the contender. */
export type Figures = ReadonlyMap<string, Figure>;

/** Times whole processes in turn, round after round, so that a busy moment falls on all of them alike. */
export async function race(contenders: readonly Contender[], rounds: number, scratch: string): Promise<Figures> {
  const runs = new Map(contenders.map(({ name }): [string, Figure[]] => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (const contender of contenders) {
      if (round < (contender.maxRounds ?? rounds))
        runs.get(contender.name)?.push(await time(contender, round, scratch));
    }
  }
  return new Map(
    [...runs].map(([name, figures]) => {
      const walls = figures.map(({ wall }) => wall).sort((a, b) => a - b);
      const memory = Math.max(...figures.map((figure) => figure.memory ?? 0)) || undefined;
      return [name, { wall: walls[Math.floor(walls.length / 2)] ?? Number.NaN, memory }];
    }),
  );
}

/** Runs a contender once. What it prints goes to `stdout` in the scratch folder. */
export async function time(
  { name, command: [program, ...args], cwd, prepare }: Contender,
  round: number,
  scratch: string,
): Promise<Figure> {
  const env = { ...process.env, CDK8S_CHECK_UPGRADE: 'false', ...prepare?.(round) };
  const stdout = openSync(join(scratch, 'stdout'), 'w');
  const started = performance.now();
  const child = spawn(program, args, { cwd, env, stdio: ['ignore', stdout, 'pipe'] });
  const [[status], stderr] = await Promise.all([once(child, 'close'), child.stderr ? text(child.stderr) : '']);
  const wall = (performance.now() - started) / 1000;
  closeSync(stdout);
  if (status !== 0) throw new Error(`${name} failed: ${stderr}`);
  return { wall, memory: Number(/^peak-kB (\d+)$/m.exec(stderr)?.[1]) / 1000 || undefined };
}

export function lastOutput(scratch: string): string {
  return readFileSync(join(scratch, 'stdout'), 'utf8');
}
