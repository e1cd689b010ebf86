import { join, relative, resolve } from 'node:path';
import { App, Chart, type IResolver } from 'cdk8s';
import * as z from 'zod';
import { compareText } from '../../lib/base/names';
import { dnsLabel, shapeFaults, strict, text } from '../../lib/base/schema';
import { editLock } from '../../lib/lock';
import { PIPELINE_FILE } from '../../lib/protocol/output-layout';
import { currentStaging, handOver, realOutdir } from '../../lib/synth/staging';
import { readAhead } from '../../lib/synth/tree/read-ahead';
import { writeTree } from '../../lib/synth/tree/write';
import { type Cluster, clusterSchema } from '../../lib/systems/cluster';
import { checkProps, report } from '../core/check';
import { note } from '../core/notes';
import { conclude, concludeOnce } from '../core/synth-error';
import { type RunnerOptions, runnerOptionsSchema } from '../gate/runner-options';
import { filesOf } from './assemble';
import { BUILD_TREE, buildTree, lockFinding, type Tree } from './build-tree';
import {
  type ChartOptions,
  chartOptionsSchema,
  type FluxOptions,
  fluxOptionsSchema,
  isInsideRepository,
} from './flux-options';
import { type FollowOptions, followOptionsSchema } from './follow-options';
import { followProblem, livePathOf } from './follower';
import { withHolds } from './holds';
import { type ImageUpdateOptions, imageUpdateSchema } from './image-update-options';
import { addedUp } from './kustomization-options';
import { APP_LAYOUT } from './ungated';

export interface GitOpsAppProps {
  /**
   * Puts the whole tree in a subfolder of this name. Make one app for each environment.
   *
   * @default - the tree is directly in the output folder
   */
  readonly environment?: string;

  /**
   * Stages every change: Flux applies this environment from `live/<environment>/`, which lies beside the output.
   * `rollouts advance` copies a chart there once it has passed in the environments that are named here.
   * Image tags come from those environments too, so an `ImageAutomation` in this app declares nothing.
   *
   * @default - Flux applies the output itself
   */
  readonly follows?: FollowOptions;

  /**
   * What the rules and the metrics need to know about the cluster.
   *
   * @default - nothing is known
   */
  readonly cluster?: Cluster;

  /**
   * How Flux applies every chart. `configure` changes it for one.
   *
   * @default - as after `flux bootstrap`, with `cdk8s.yaml` at the root of the repository
   */
  readonly flux?: FluxOptions;

  /**
   * How Flux commits new tags, if the app has an `ImageAutomation`. `false` writes no ImageUpdateAutomation, for a
   * cluster that has its own.
   *
   * @default - straight to the branch of `flux.source`
   */
  readonly imageUpdates?: ImageUpdateOptions | false;

  /**
   * The pod of every runner. `configure` changes it for one chart.
   *
   * @default - a stock Node image, with small requests
   */
  readonly runner?: RunnerOptions;

  /**
   * The output folder. `cdk8s synth` sets it through the environment.
   *
   * @default - `CDK8S_OUTDIR`, or else `dist`
   */
  readonly outdir?: string;

  /**
   * cdk8s resolvers, which can replace values before they are written.
   *
   * @default - none
   */
  readonly resolvers?: readonly IResolver[];
}

const shape = {
  environment: dnsLabel.refine((name) => name !== 'flux', "a name other than 'flux'").optional(),
  follows: followOptionsSchema.optional(),
  cluster: clusterSchema.optional(),
  flux: fluxOptionsSchema.optional(),
  imageUpdates: z.union([imageUpdateSchema, z.literal(false)]).optional(),
  runner: runnerOptionsSchema.optional(),
  outdir: text.optional(),
  resolvers: z
    .array(z.custom<IResolver>((value) => typeof Object(value).resolve === 'function', 'a resolver'))
    .optional(),
};
const schema = strict<GitOpsAppProps>(shape);

/** Below this, a second thread costs more than it saves. */
const MANY_CHARTS = 200;

/**
 * An app that synthesizes a tree for Flux. Each chart becomes a `gate/` folder, a `release/` folder that is applied
 * only after the gate has passed at the same commit, and a Kustomization for each in `flux/`. A chart with a runner
 * gets a third Kustomization, its verdict.
 */
export class GitOpsApp extends App {
  /**
   * The subfolder of the output that this app writes.
   *
   * @default - the app writes the whole output
   */
  readonly environment?: string;

  private readonly flux: FluxOptions;
  private readonly follows?: FollowOptions;
  private readonly runner?: RunnerOptions;
  private readonly chartOptions = new Map<Chart, ChartOptions>();

  constructor(props: GitOpsAppProps = {}) {
    // Keeping the valid props avoids follow-on errors when another prop is invalid.
    const usable = <K extends keyof GitOpsAppProps>(key: K): GitOpsAppProps[K] =>
      shapeFaults(shape[key], props?.[key]).length === 0 ? props?.[key] : undefined;

    super({ outdir: usable('outdir'), resolvers: [...(usable('resolvers') ?? [])] });
    note(this, { cluster: usable('cluster') ?? {} });
    checkProps(this, schema, props);
    this.environment = usable('environment');
    this.flux = { ...usable('flux'), path: usable('flux')?.path ?? this.defaultPath() };
    this.runner = usable('runner');
    const follows = usable('follows');
    const problem = follows && followProblem(props.environment, follows, this.flux.path);
    if (problem) report(this, { rule: 'pipeline/cannot-follow', ...problem });
    else this.follows = follows;
    BUILD_TREE.set(this, (folder) => buildTree(this, folder, (chart) => this.optionsFor(chart)));
    APP_LAYOUT.set(this, {
      environment: this.environment,
      flux: this.flux,
      follows: this.follows,
      imageUpdates: usable('imageUpdates'),
    });
  }

  /** Sets how one chart is delivered. Later calls add to earlier ones. */
  configure(chart: Chart, options: ChartOptions): void {
    const ownChart = z.custom((value) => Chart.isChart(value) && value.node.root === this, 'a Chart of this app');
    if (!checkProps(this, z.object({ chart: ownChart }), { chart })) return;
    if (!checkProps(chart, chartOptionsSchema, options)) return;
    const given = Object.entries(options).filter(([, value]) => value !== undefined);
    const earlier = this.chartOptions.get(chart) ?? {};
    this.chartOptions.set(chart, { ...earlier, ...Object.fromEntries(given), ...addedUp(earlier, options) });
  }

  /**
   * Checks the whole app and writes its tree, and gives each new `ImageAutomation` its entry in the lock.
   * Warnings go to stderr.
   *
   * @throws SynthError with every error, before anything is written
   */
  override synth(): void {
    const { environment } = this;
    const staging = currentStaging();
    const root = join(realOutdir(staging, this.outdir), environment ?? '');
    const oldFiles = !staging && this.node.children.length >= MANY_CHARTS ? readAhead(root) : undefined;
    const tree = this.build(concludeOnce);
    const files = withHolds(filesOf(tree), environment, lockFolder());
    const { lockedImages } = tree;
    const untaggedImages = tree.findings.flatMap(({ rule, value }) =>
      rule === 'images/untagged' ? String(value) : [],
    );
    try {
      if (tree.lockEdits.length > 0) editLock(lockFolder(), environment, tree.lockEdits);
    } catch (error) {
      conclude([lockFinding(error)]);
    }

    try {
      if (!staging) writeTree(root, files, oldFiles?.());
      else handOver(staging, { root: resolve(root), environment, lockedImages, untaggedImages, files: [...files] });
    } catch (error) {
      const message = `The tree cannot be written: ${error instanceof Error ? error.message : error}.`;
      const fix = 'Check that the output path is a writable folder, then synthesize again.';
      conclude([
        { rule: 'synth/cannot-write', severity: 'error', path: '', prop: 'outdir', value: root, message, fix },
      ]);
    }
  }

  /** Checks the whole app, and gives all objects of its tree as one YAML stream. For a test, `dryRun` is handier. */
  override synthYaml(): string {
    const files = [...filesOf(this.build(conclude))].filter(
      ([path]) => !path.endsWith('/kustomization.yaml') && path !== PIPELINE_FILE,
    );
    files.sort(([a], [b]) => compareText(a, b));
    return files.map(([, content]) => content).join('---\n');
  }

  private build(report: typeof conclude): Tree {
    const tree = buildTree(this, lockFolder(), (chart) => this.optionsFor(chart));
    const { environment } = this;
    report(environment ? tree.findings.map((finding) => ({ ...finding, environment })) : tree.findings);
    return tree;
  }

  private optionsFor(chart: Chart): ChartOptions {
    let options: ChartOptions = { ...this.flux, runner: this.runner };
    for (const scope of chart.node.scopes.filter(Chart.isChart)) {
      const own = this.chartOptions.get(scope);
      const dependsOn = [...(options.dependsOn ?? []), ...(own?.dependsOn ?? [])];
      options = {
        ...options,
        name: undefined,
        gateName: undefined,
        verdictName: undefined,
        ...own,
        ...addedUp(options, own),
        dependsOn,
        runner: { ...options.runner, ...own?.runner },
      };
    }
    return this.follows ? { ...options, path: livePathOf(options.path) } : options;
  }

  /**
   * A folder outside the project, such as a test's, says nothing about the repository and must not reach the output.
   */
  private defaultPath(): string {
    const path = relative('.', realOutdir(currentStaging(), this.outdir));
    return isInsideRepository(path) ? path : 'dist';
  }
}

/** The lock lies beside `cdk8s.yaml`, which is where the app is run. The `rollouts` command gives it a copy. */
function lockFolder(): string {
  return currentStaging()?.folder ?? '.';
}
