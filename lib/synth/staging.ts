import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathWithin } from '../base/paths';

// How the command runs an app without letting it touch the project. The app gets a scratch folder with a copy of the
// lock, and hands each tree over in one file, so that the command writes only what has changed.

const FOLDER = 'ROLLOUTS_STAGING';
const OUTPUT = 'ROLLOUTS_OUTPUT';

export interface Staging {
  readonly folder: string;
  /** The real output folder. */
  readonly output: string;
}

/** What one `GitOpsApp` has synthesized. */
export interface StagedTree {
  /** The absolute path of the folder that it would have written. */
  readonly root: string;
  readonly environment?: string;
  /** The repositories whose images took their tag from the lock. */
  readonly lockedImages: readonly string[];
  /** The repositories of the containers that are left with no tag, and have no waiver for that. */
  readonly untaggedImages: readonly string[];
  readonly files: readonly (readonly [path: string, content: string])[];
}

/** Where a plain `App` in the same program writes. */
export function scratchOutput({ folder }: Staging): string {
  return join(folder, 'output');
}

export function stagingVariables(staging: Staging): NodeJS.ProcessEnv {
  return { [FOLDER]: staging.folder, [OUTPUT]: staging.output, CDK8S_OUTDIR: scratchOutput(staging) };
}

/** Set when this process is an app that the command runs. */
export function currentStaging(): Staging | undefined {
  const { [FOLDER]: folder, [OUTPUT]: output } = process.env;
  return folder && output ? { folder, output } : undefined;
}

/** What an app's `outdir` would be under `cdk8s synth`. */
export function realOutdir(staging: Staging | undefined, outdir: string): string {
  const inner = staging && pathWithin(scratchOutput(staging), outdir);
  return staging && inner !== undefined ? join(staging.output, inner) : outdir;
}

export function handOver({ folder }: Staging, tree: StagedTree): void {
  writeFileSync(join(folder, 'trees'), `${JSON.stringify(tree)}\n`, { flag: 'a' });
}

export function handedOver({ folder }: Staging): StagedTree[] {
  const file = join(folder, 'trees');
  const lines = existsSync(file) ? readFileSync(file, 'utf8').split('\n') : [];
  return lines.filter(Boolean).map((line) => JSON.parse(line));
}

/** Has the app run as if this file of a hold were gone. */
export function endHoldIn(folder: string, path: string): void {
  writeFileSync(join(folder, 'ended-hold'), path);
}

export function isHoldEnded(staging: Staging | undefined, path: string): boolean {
  const file = staging && join(staging.folder, 'ended-hold');
  return file !== undefined && existsSync(file) && readFileSync(file, 'utf8') === path;
}
