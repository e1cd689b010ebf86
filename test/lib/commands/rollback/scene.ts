import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type GitOpsAppProps, ReleaseJob, ReplicaRollout } from 'cdk8s-rollouts';
import { onTestFinished, vi } from 'vitest';
import { command as history } from '../../../../lib/cli/history';
import { command as rollback } from '../../../../lib/cli/rollback';
import { OutputHistory } from '../../../../lib/commands/releases/history';
import { readProject } from '../../../../lib/commands/shared/config';
import { objectsOf, runnerOf } from '../../../../lib/synth/stored/runner';
import { splitTree } from '../../../../lib/synth/stored/split';
import { readTree } from '../../../../lib/synth/tree/write';
import { tempFolder } from '../../../support/app';
import { type Define, runIn, synthIn } from '../../../support/checkout';
import { git } from '../../../support/git';
import { analysis } from '../../runner/scenarios';
import { container, deployment, flags } from '../../runner/workloads';

/** A Deployment with its config, a migration and a rollout. */
export const shopAt =
  (version: number): Define =>
  (chart) => {
    const target = deployment(chart, 'web', version, 4, flags(chart, version));
    new ReleaseJob(chart, 'migrate', { container: container('migrate', String(version)) });
    new ReplicaRollout(chart, 'rollout', { target, port: 8080, steps: [20], analysis });
  };

/** A Git repository whose app always fails when a command runs it. The test synthesizes in its own process. */
export function scene(props: GitOpsAppProps = {}) {
  const folder = tempFolder();
  git(folder, 'init');
  writeFileSync(join(folder, 'cdk8s.yaml'), 'app: exit 1\n');
  const warnings: string[] = [];
  const stderr = vi.spyOn(process.stderr, 'write').mockImplementation((text) => warnings.push(String(text)) > 0);
  onTestFinished(() => stderr.mockRestore());

  const synth = (define: Define, more: GitOpsAppProps = {}) => synthIn(folder, define, { ...props, ...more });
  const commit = (subject = 'Change') => {
    git(folder, 'add', '--all');
    git(folder, 'commit', '--allow-empty', '--message', subject);
    return git(folder, 'rev-parse', 'HEAD');
  };
  const chart = (root = 'dist', name = 'shop') => splitTree(readTree(join(folder, root))).charts.get(name);
  const run = (flags = {}, operands = ['shop']) => runIn(folder, rollback, operands, flags);
  return {
    folder,
    warnings,
    synth,
    commit,
    chart,
    run,
    release(define: Define, subject?: string) {
      synth(define);
      return commit(subject);
    },
    /** Rolls `shop` back, and gives what the command says of that. */
    rollBack: async (flags = {}) => JSON.parse((await run({ ...flags, format: 'json' })).out).rollbacks[0],
    history: (flags = {}) => runIn(folder, history, ['shop'], flags),
    outputHistory: () => new OutputHistory(readProject(folder), process.env),
    released: (kind: string, root?: string) => objectsOf(chart(root), 'release').find((one) => one.kind === kind),
    plan: (root?: string) => runnerOf(chart(root))?.plan,
  };
}
