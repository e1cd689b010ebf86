import type { ApiObject } from 'cdk8s';
import type { IConstruct } from 'constructs';
import type { JsonObject } from '../../lib/base/json';
import { identityOf, type KubeObject } from '../../lib/kube/object';
import type { Lock } from '../../lib/lock';
import type { Folder } from '../../lib/protocol/output-layout';
import type { StepPlan } from '../../lib/protocol/plan';
import type { RolloutPlan } from '../../lib/protocol/rollout-plan';
import { useConfigCopies } from '../../lib/synth/gate/config';
import type { InputIndex } from '../../lib/synth/gate/input-index';
import type { Cluster } from '../../lib/systems/cluster';
import type { OwnFinding } from '../core/check';
import type { Entry } from '../core/collect';
import type { SynthFinding } from '../core/synth-error';
import { isWaivedAt } from '../core/waive';

/** The whole app, rendered. */
export interface RenderedApp {
  readonly index: InputIndex;
  readonly cluster: Cluster;
  readonly lock: Lock;
  /**
   * The plain object of an `ApiObject`, which is what gets written. It is missing if it could not be rendered.
   * It counts as an input of the gate, so its images lose their Flux markers.
   */
  objectOf(apiObject: ApiObject): KubeObject | undefined;
  /** Like `objectOf`, for a caller that makes no name, hash or copy from the object's images. */
  peek(apiObject: ApiObject): KubeObject | undefined;
}

/** What the constructs of one chart add to, once all objects are rendered and can be hashed. */
export class GateBuilder {
  readonly steps: StepPlan[] = [];
  /** The steps that run once the release is healthy. */
  readonly after: StepPlan[] = [];
  readonly rollouts: RolloutPlan[] = [];
  /** The sources of the runner's volume of credentials, by file name. */
  readonly credentials = new Map<string, JsonObject>();
  readonly findings: SynthFinding[] = [];
  private readonly added = new Set<string>();

  constructor(
    readonly app: RenderedApp,
    readonly chart: string,
    readonly namespace: string,
    readonly folders: Readonly<Record<Folder, Entry[]>>,
    private readonly isInDependent: (object: KubeObject) => boolean,
    /** Whether the chart has a `postBuild`. */
    readonly substitutes: boolean,
    /** What the chart's release holds before the gate adds to it. */
    readonly release: ReadonlySet<KubeObject> = new Set(folders.release.map(({ object }) => object)),
  ) {}

  /** Whether Flux applies an object only after this gate has passed. */
  holds(object: KubeObject): boolean {
    return this.release.has(object) || this.isInDependent(object);
  }

  retriesOf(name: string): number {
    return this.app.lock.retries.get(`${this.chart}/${name}`) ?? 0;
  }

  /** Adds a generated object to the gate's folder, unless one of its identity was added before. */
  add(object: KubeObject, source: IConstruct): void {
    const identity = identityOf(object);
    if (!this.added.has(identity)) this.folders.gate.push({ object, source });
    this.added.add(identity);
  }

  /** Points a pod spec at copies of its ConfigMaps, so that the gate can start it before the release. */
  useConfigCopies(podSpec: JsonObject, source: IConstruct): void {
    for (const copy of useConfigCopies(podSpec, this.namespace, this.app.index, this.chart)) this.add(copy, source);
  }

  report(scope: IConstruct, problem: OwnFinding): void {
    if (problem.severity === 'warning' && isWaivedAt(scope, problem.rule)) return;
    this.findings.push({ severity: 'error', ...problem, path: scope.node.path });
  }
}
