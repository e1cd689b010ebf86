import { execFileSync } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ApiObject, Chart, Duration } from 'cdk8s';
import { GitOpsApp, ReleaseJob } from 'cdk8s-rollouts';
import { planAdvance } from '../../lib/commands/advance/advance';
import { OutputHistory } from '../../lib/commands/releases/history';
import { readPipelines } from '../../lib/commands/releases/pipelines';
import { readProject } from '../../lib/commands/shared/config';
import { readTree, tempFolder } from './app';
import { git } from './git';

export const MINUTE = 60_000;

/** A chart of one ConfigMap, whose `version` is the same in all environments unless `versions` says otherwise. */
export interface ChartSpec {
  version: string;
  versions?: Record<string, string>;
  only?: string[];
  dependsOn?: string[];
  hasJob?: boolean;
  declare?: (chart: Chart, environment: string) => void;
}

export const THREE = {
  staging: undefined,
  eu: { environments: ['staging'], soak: Duration.minutes(10) },
  us: { environments: ['eu'], soak: Duration.minutes(10) },
};

/**
 * A Git repository with a pipeline, a clock of its own, and clusters that give each release its verdict a minute after
 * its commit. `advance` runs in this process.
 */
export class PipelineRepository {
  readonly folder = tempFolder();
  now = Date.parse('2026-06-01T08:00:00Z');
  /** The versions that fail, as `environment/chart/version`. */
  readonly failing = new Set<string>();
  /** The environments that give no answer. */
  readonly silent = new Set<string>();

  constructor(
    public charts: Record<string, ChartSpec>,
    public environments: Record<string, object | undefined> = THREE,
  ) {
    writeFileSync(join(this.folder, 'cdk8s.yaml'), 'language: typescript\napp: node main.js\n');
    git(this.folder, 'init');
  }

  synth() {
    const before = process.cwd();
    process.chdir(this.folder);
    try {
      for (const [environment, follows] of Object.entries(this.environments)) this.app(environment, follows).synth();
    } finally {
      process.chdir(before);
    }
  }

  commit(message = 'Change') {
    const date = `${Math.floor(this.now / 1000)} +0000`;
    const env = { ...process.env, GIT_CONFIG_GLOBAL: '/dev/null', GIT_COMMITTER_DATE: date, GIT_AUTHOR_DATE: date };
    const script =
      'git add -A && git -c user.name=Test -c user.email=t@example.com commit -q --allow-empty -m "$0" && git rev-parse HEAD';
    return execFileSync('sh', ['-c', script, message], { cwd: this.folder, env, encoding: 'utf8' }).trim();
  }

  /** Changes charts, or with `undefined` deletes them, and commits the output. */
  release(changes: Record<string, Partial<ChartSpec> | undefined> = {}, message?: string) {
    for (const [name, change] of Object.entries(changes)) {
      if (change) this.charts[name] = { ...this.charts[name], ...change };
      else delete this.charts[name];
    }
    this.synth();
    return this.commit(message);
  }

  wait(minutes: number) {
    this.now += minutes * MINUTE;
  }

  /** Advances each environment, or the one that is named, and commits unless told not to. Gives the results by environment. */
  async advance({ environment = '', charts = [], flags = [], commit = true } = {}) {
    const project = readProject(this.folder);
    const history = new OutputHistory(project, process.env);
    const pipelines = readPipelines(project);
    const evidence = { outcomeOf: async (release) => this.outcomeOf(release) };
    const options = { history, evidence, now: this.now, pipelines, charts, flags: new Set(flags) };
    const results = {};
    let isChanged = false;
    for (const pipeline of pipelines.values()) {
      if (environment && pipeline.environment !== environment) continue;
      const { result, live, files } = await planAdvance(pipeline, options);
      isChanged ||= !live.holds(files);
      await live.write(files);
      results[pipeline.environment] = result;
    }
    if (commit && isChanged) this.commit('Advance');
    return results;
  }

  /** Brings every environment to the last commit. */
  async settle() {
    for (let round = 1; round < Object.keys(this.environments).length; round++) {
      this.wait(11);
      await this.advance();
    }
    this.wait(11);
    return this;
  }

  tree(path: string) {
    return existsSync(join(this.folder, path)) ? readTree(join(this.folder, path)) : {};
  }

  /** The version of each chart in `live/`. */
  live(environment: string) {
    const versions = Object.entries(this.tree(`live/${environment}`)).flatMap(([path, text]) => {
      const [, chart] = /^(.*)\/release\/configmap\.version\.yaml$/.exec(path) ?? [];
      return chart ? [[chart, versionIn(text)]] : [];
    });
    return Object.fromEntries(versions);
  }

  private outcomeOf(release) {
    const { environment, chart, commits, next } = release;
    const since = commits[0].time + MINUTE;
    const version = versionIn(release.read()?.files.get('release/configmap.version.yaml') ?? '');
    if (this.silent.has(environment)) return { state: 'unknown', detail: 'No answer.', isError: true };
    if (next && next.commits[0].time < since) return { state: 'unknown', detail: 'It was overtaken.' };
    if (this.now < since) return { state: 'running', detail: 'It runs.' };
    if (this.failing.has(`${environment}/${chart}/${version}`)) return { state: 'failed', detail: 'It crashed.' };
    return { state: 'passed', since, detail: 'It is healthy.' };
  }

  private app(environment: string, follows) {
    const app = new GitOpsApp({ environment, follows, outdir: 'dist' });
    const specs = Object.entries(this.charts).filter(([, { only }]) => only?.includes(environment) ?? true);
    const charts = new Map(specs.map(([name]) => [name, new Chart(app, name, { namespace: name })]));
    for (const [name, spec] of specs) {
      const chart = charts.get(name);
      const data = { version: spec.versions?.[environment] ?? spec.version };
      new ApiObject(chart, 'version', { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'version' }, data });
      if (spec.hasJob)
        new ReleaseJob(chart, 'migrate', { container: { image: `example.com/migrate:${data.version}` } });
      for (const other of spec.dependsOn ?? []) if (charts.has(other)) chart.addDependency(charts.get(other));
      spec.declare?.(chart, environment);
    }
    return app;
  }
}

function versionIn(text: string) {
  return /^ {2}version: (.*)$/m.exec(text)?.[1];
}

/** A repository whose environments all run these charts. */
export function settled(charts: Record<string, ChartSpec>, environments?: Record<string, object | undefined>) {
  const repository = new PipelineRepository(charts, environments);
  repository.release();
  return repository.settle();
}
