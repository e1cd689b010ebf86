import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ApiObject, Chart, Duration } from 'cdk8s';
import { Canary, CommitStatuses, GitOpsApp, Metric, ReleaseJob } from 'cdk8s-rollouts';
import { vi } from 'vitest';
import { OutputHistory } from '../../../../lib/commands/releases/history';
import { readProject } from '../../../../lib/commands/shared/config';
import { tempFolder } from '../../../support/app';
import { git } from '../../../support/git';

const NOW = Math.floor(Date.now() / 1000) * 1000;

/** The time that was this many minutes ago. */
export const ago = (minutes: number) => NOW - minutes * 60_000;

/** One chart: a Deployment `web` at a tag. */
export interface ChartSpec {
  readonly tag: number;
  readonly runner?: boolean;
  readonly canary?: boolean;
  /** The content of an object in its gate. */
  readonly account?: string;
}

/** A Git repository with the output of the environment `staging`. Each commit has a time, in minutes ago. */
export function repository({ statuses = true } = {}) {
  const folder = tempFolder();
  writeFileSync(join(folder, 'cdk8s.yaml'), 'app: node main.js\n');
  git(folder, 'init');
  const identity = 'Test <test@example.com>';

  const synth = (charts: Record<string, ChartSpec>) => {
    const app = new GitOpsApp({ environment: 'staging', outdir: join(folder, 'dist'), flux: { path: 'dist' } });
    const address = 'https://git.example.com/acme/deploy';
    if (statuses)
      new CommitStatuses(app, 'statuses', { type: 'github', address, secret: 'git', root: { name: 'apps' } });
    for (const [name, { tag, runner, canary, account = '' }] of Object.entries(charts)) {
      const chart = new Chart(app, name, { namespace: name });
      const [labels, image] = [{ app: 'web' }, `registry.example/web:${tag}`];
      const template = { metadata: { labels }, spec: { containers: [{ name: 'web', image }] } };
      const spec = { selector: { matchLabels: labels }, template };
      const target = new ApiObject(chart, 'web', {
        apiVersion: 'apps/v1',
        kind: 'Deployment',
        metadata: { name: 'web' },
        spec,
      });
      const metadata = { name: 'other', annotations: { account } };
      new ApiObject(chart, 'account', { apiVersion: 'v1', kind: 'ServiceAccount', metadata });
      if (runner) new ReleaseJob(chart, 'migrate', { container: { image } });
      if (canary) new Canary(chart, 'canary', { target, provider: 'istio', port: 80, steps: [20], analysis: ANALYSIS });
    }
    const stderr = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
    app.synth();
    stderr.mockRestore();
  };

  /** Commits that change nothing, in one process however many they are. Gives their ids. */
  const idle = (...minutes: number[]) => {
    const from = (i: number) => (i === 0 ? 'from refs/heads/main^0\n' : '');
    const input = minutes.map(
      (one, i) => `commit refs/heads/main\ncommitter ${identity} ${ago(one) / 1000} +0000\ndata 4\nIdle\n${from(i)}`,
    );
    execFileSync('git', ['fast-import', '--quiet'], { cwd: folder, input: input.join('') });
    return git(folder, 'rev-list', '--reverse', `--max-count=${minutes.length}`, 'HEAD').split('\n');
  };

  const commit = (minutes: number, charts: Record<string, ChartSpec>) => {
    synth(charts);
    vi.stubEnv('GIT_COMMITTER_DATE', `${ago(minutes) / 1000} +0000`);
    git(folder, 'add', '--all');
    git(folder, 'commit', '--allow-empty', '--message', 'Change');
    vi.unstubAllEnvs();
    return git(folder, 'rev-parse', 'HEAD');
  };
  return { folder, commit, idle, history: () => historyIn(folder) };
}

export const historyIn = (folder: string) => new OutputHistory(readProject(folder), process.env);

const ANALYSIS = { interval: Duration.minutes(1), threshold: 3, metrics: [Metric.successRate({ min: 99 })] };
