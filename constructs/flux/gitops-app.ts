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
   * The name of the environment, such as `staging`. The output goes to a subfolder of this name. Create one app for
   * each environment.
   *
   * @default - the files are written directly to the output folder
   */
  readonly environment?: string;

  /**
   * Makes this environment a later stage of a pipeline. Flux then applies it from `live/<environment>/`, next to the
   * output folder. `rollouts advance` copies a chart there once the chart has passed in the earlier environments. Image
   * tags also come from those environments, so an `ImageAutomation` in this app creates no objects.
   *
   * @default - Flux applies the output itself
   */
  readonly follows?: FollowOptions;

  /**
   * Facts about the cluster that synth cannot see, such as the address of Prometheus and the version of Flux.
   *
   * @default - nothing is known
   */
  readonly cluster?: Cluster;

  /**
   * How Flux applies every chart. Use `configure` to change this for one chart.
   *
   * @default - as after `flux bootstrap`, with `cdk8s.yaml` at the root of the repository
   */
  readonly flux?: FluxOptions;

  /**
   * How Flux commits new image tags, if the app has an `ImageAutomation`. Set it to `false` if the cluster already has
   * an ImageUpdateAutomation of its own.
   *
   * @default - Flux commits directly to the branch of `flux.source`
   */
  readonly imageUpdates?: ImageUpdateOptions | false;

  /**
   * The pod of each runner, the Job that runs a chart's release Jobs, upgrades and canaries. Use `configure` to change
   * this for one chart.
   *
   * @default - a stock Node image, with small requests
   */
  readonly runner?: RunnerOptions;

  /**
   * The output folder. `cdk8s synth` sets it through `CDK8S_OUTDIR`.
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
 * A cdk8s `App` that writes folders and Kustomizations for Flux. Each chart gets a `gate/` folder and a `release/`
 * folder, and Flux applies the release only after the gate has passed. A chart with a runner also gets a verdict: a
 * Kustomization that reports how the release ended.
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
    BUILD_TREE.set(this, (folder) => this.treeWith(folder));
    APP_LAYOUT.set(this, {
      environment: this.environment,
      flux: this.flux,
      follows: this.follows,
      imageUpdates: usable('imageUpdates'),
    });
  }

  /** Sets the Flux and runner options of one chart. Later calls add to earlier ones. */
  configure(chart: Chart, options: ChartOptions): void {
    const ownChart = z.custom((value) => Chart.isChart(value) && value.node.root === this, 'a Chart of this app');
    if (!checkProps(this, z.object({ chart: ownChart }), { chart })) return;
    if (!checkProps(chart, chartOptionsSchema, options)) return;
    const given = Object.entries(options).filter(([, value]) => value !== undefined);
    const earlier = this.chartOptions.get(chart) ?? {};
    this.chartOptions.set(chart, { ...earlier, ...Object.fromEntries(given), ...addedUp(earlier, options) });
  }

  /**
   * Checks the whole app and writes its output. It also adds each new `ImageAutomation` to the lock. Warnings go to
   * stderr.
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

  /** Checks the whole app, and returns all of its output as one YAML stream. In a test, use `dryRun` instead. */
  override synthYaml(): string {
    const files = [...filesOf(this.build(conclude))].filter(
      ([path]) => !path.endsWith('/kustomization.yaml') && path !== PIPELINE_FILE,
    );
    files.sort(([a], [b]) => compareText(a, b));
    return files.map(([, content]) => content).join('---\n');
  }

  private build(report: typeof conclude): Tree {
    const tree = this.treeWith(lockFolder());
    const { environment } = this;
    report(environment ? tree.findings.map((finding) => ({ ...finding, environment })) : tree.findings);
    return tree;
  }

  private treeWith(lockFolder: string | undefined): Tree {
    const defaults = this.optionsWith([undefined]);
    return buildTree(this, lockFolder, (chart) => {
      const configured = chart.node.scopes.filter(Chart.isChart).map((scope) => this.chartOptions.get(scope));
      return configured.some(Boolean) ? this.optionsWith(configured) : defaults;
    });
  }

  /** `configured` has the options of each chart from the outermost one in. */
  private optionsWith(configured: readonly (ChartOptions | undefined)[]): ChartOptions {
    let options: ChartOptions = { ...this.flux, runner: this.runner };
    for (const own of configured) {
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
