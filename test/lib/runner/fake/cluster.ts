import { parseJson } from '../../../../lib/base/json-text';
import { FINAL_REASONS, markOf, OPEN_REASONS } from '../../../../lib/protocol/gate-mark';
import type { Ledger } from '../../../../lib/protocol/ledger';
import type { HttpReply, HttpRequest } from '../../../../lib/runner/core/world';
import { FLUX_MANAGER, FLUX_OWNER, FLUX_OWNER_NAMESPACE, SSA } from '../../../../lib/systems/flux/names';
import { FakeApi, keyOf } from './api';
import { Clock } from './clock';
import type { Commit } from './commit';
import { controllers, ended, roleOf } from './controllers';
import { merged } from './fields';
import { type Call, RunnerPod } from './pod';

export const LEDGER = '/configmaps/shop/shop-ledger';

export const GATE = 'kustomize.toolkit.fluxcd.io/kustomizations/flux-system/shop-gate';
export const RELEASE = 'kustomize.toolkit.fluxcd.io/kustomizations/flux-system/shop';
const TICK_MS = 1000;
const HOUR_MS = 3_600_000;

/** A cluster in this process and on a clock of its own. It applies commits as Flux does, and runs the runner's Jobs. */
export class FakeCluster {
  readonly clock = new Clock();
  readonly api = new FakeApi(() => this.clock.now);
  /** What happened to tasks, pods, traffic and the release, in order. */
  readonly trace: string[] = [];
  readonly log: string[] = [];
  readonly pods: RunnerPod[] = [];
  /** The commands of the tasks that fail. */
  readonly failing = new Set<string>();
  /** Whether the pods of a Deployment never turn ready. */
  isUnready = (_deployment) => false;
  /** The image tag of each Knative revision. */
  readonly revisions = new Map<string, string>();
  /** The last line about traffic in the trace. */
  traffic = '';
  /** A dependency is red, so Flux applies `flux/` alone. */
  isBlocked = false;
  /** The reason for which Flux cannot apply the release. */
  releaseError?: string;
  /** How many pods each runner's Job starts with. */
  twins = 1;
  /** The files and variables of each runner's pod. */
  files: Record<string, string> = {};
  env: Record<string, string> = {};
  network = (call: Call): HttpReply | Promise<HttpReply> => call.send();
  prometheus = (_request: HttpRequest): HttpReply | Promise<HttpReply> => ({ status: 503 });

  private commit?: Commit;
  private revision = 0;
  private readonly applied: Partial<Commit> = {};

  constructor() {
    this.api.onChange = controllers(this);
    const tick = () => {
      this.reconcile();
      this.runJobs();
      this.clock.after(TICK_MS, tick);
    };
    tick();
  }

  /** A cluster with the same objects and no past. This one must be at rest. */
  copy() {
    const copy = new FakeCluster();
    copy.api.copyFrom(this.api);
    for (const [name, tag] of this.revisions) copy.revisions.set(name, tag);
    return Object.assign(copy, {
      traffic: this.traffic,
      commit: this.commit,
      revision: this.revision,
      applied: { ...this.applied },
    });
  }

  get ledger(): Ledger {
    return parseJson(this.api.get(LEDGER).data['ledger.json']);
  }

  push(commit: Commit, annotationDelayMs = 0) {
    this.commit = commit;
    this.revision++;
    if (annotationDelayMs === 0) this.apply('flux', commit);
    else this.clock.after(annotationDelayMs, () => this.apply('flux', commit));
  }

  /** Pushes a commit, and waits until it has had its verdict and every runner has ended. Gives that verdict. */
  async deliver(commit = this.commit) {
    if (commit !== this.commit) this.push(commit);
    const hasEnded = () => (!this.job || this.job.status?.conditions) && this.pods.every(({ ending }) => ending);
    await this.until(() => this.verdict() !== undefined && hasEnded());
    await this.pass(4000);
    return this.verdict();
  }

  async until(isDone: () => boolean) {
    const crash = () => this.pods.find(({ ending }) => ending?.outcome === 'crashed')?.ending;
    const isInTime = await this.clock.runUntil(() => isDone() || crash() !== undefined, HOUR_MS);
    if (isInTime && !crash()) return;
    throw new Error([Object(crash()).reason ?? 'Stuck.', ...this.log.slice(-25)].join('\n'));
  }

  async pass(ms: number) {
    const end = this.clock.now + ms;
    await this.until(() => this.clock.now >= end);
  }

  /** `released`, or the reason that the runner has marked on the gate. */
  verdict(): string | undefined {
    if (!this.isAtRevision(GATE)) return undefined;
    if (!this.job) return this.isAtRevision(RELEASE) ? 'released' : undefined;
    const { reason, text, uid } = this.mark ?? {};
    if (uid !== this.job.metadata.uid || !FINAL_REASONS.includes(reason)) return undefined;
    return reason === 'Succeeded' ? 'released' : text;
  }

  /** What the runner's Job has marked on the gate. */
  get mark() {
    return this.job && markOf(this.api.get(GATE), this.job.metadata.name);
  }

  startPod(job) {
    const { configMap } = job.spec.template.spec.volumes.find(({ name }) => name === 'plan');
    const plan = this.api.get(`/configmaps/shop/${configMap.name}`)?.data['plan.json'];
    if (plan) this.pods.push(new RunnerPod(this, job, parseJson(plan)));
  }

  /** The runner's Job that Flux has last applied. */
  get job() {
    const job = this.applied.gate?.find(isRunnerJob);
    return job && this.api.get(keyOf(job));
  }

  private podsOf(job) {
    return this.pods.filter((pod) => pod.job.metadata.uid === job?.metadata.uid);
  }

  private isAtRevision(key: string) {
    return this.api.get(key)?.status?.lastAppliedRevision === String(this.revision);
  }

  private reconcile() {
    const { commit } = this;
    if (!commit || this.api.get(GATE)?.spec.suspend) return;
    if (this.isBlocked) this.report(GATE, 'False', 'DependencyNotReady');
    else if (!this.isAtRevision(GATE)) {
      this.apply('gate', commit);
      const entries = commit.gate.map(({ kind, metadata }) => ({ id: `shop_${metadata.name}_batch_${kind}` }));
      this.reportApplied(GATE, { inventory: { entries } });
    } else if (!this.isAtRevision(RELEASE) && (!this.job || OPEN_REASONS.includes(this.mark?.reason))) {
      if (this.api.get(RELEASE).spec.suspend) return;
      if (this.releaseError) {
        this.report(RELEASE, 'False', this.releaseError, { lastAttemptedRevision: String(this.revision) });
        return;
      }
      if (this.applied.release !== commit.release) this.trace.push('release');
      this.apply('release', commit);
      this.reportApplied(RELEASE);
    }
  }

  private reportApplied(key: string, more = {}) {
    const revision = String(this.revision);
    this.report(key, 'True', 'ReconciliationSucceeded', {
      lastAppliedRevision: revision,
      lastAttemptedRevision: revision,
      ...more,
    });
  }

  private report(key: string, status: string, reason: string, more = {}) {
    const conditions = this.api.get(key)?.status?.conditions ?? [];
    const others = conditions.filter(({ type }) => type !== 'Ready');
    if (this.api.get(key))
      this.api.update(key, { status: { conditions: [{ type: 'Ready', status, reason }, ...others], ...more } });
  }

  private apply(folder: keyof Commit, commit: Commit) {
    const before = this.applied[folder] ?? [];
    const keys = new Set(commit[folder].map(keyOf));
    this.applied[folder] = commit[folder];
    const labels = folder === 'release' ? { [FLUX_OWNER]: 'shop', [FLUX_OWNER_NAMESPACE]: 'flux-system' } : undefined;
    const isSkipped = (object) => object.metadata.annotations?.[SSA] === 'IfNotPresent' && this.api.get(keyOf(object));
    for (const object of commit[folder].filter((one) => !isSkipped(one)))
      this.api.apply(labels ? merged(object, { metadata: { labels } }) : object, FLUX_MANAGER);
    for (const key of before.map(keyOf)) if (!keys.has(key)) this.api.remove(key);
  }

  private runJobs() {
    for (const pod of this.pods) {
      if (!pod.ending && this.api.get(keyOf(pod.job))?.metadata.uid !== pod.job.metadata.uid) pod.terminate();
    }
    const { job } = this;
    if (!job || job.status?.conditions) return;
    const outcomes = this.podsOf(job).map(({ ending }) => ending?.outcome);
    if (outcomes.includes('failed')) this.api.update(keyOf(job), ended('Failed'));
    else if (outcomes.includes('passed')) this.api.update(keyOf(job), ended('Complete'));
    else if (outcomes.length === 0) for (let pod = 0; pod < this.twins; pod++) this.startPod(job);
    else if (!outcomes.includes(undefined)) this.startPod(job);
  }
}

function isRunnerJob(object) {
  return object.kind === 'Job' && roleOf(object) === 'gate';
}
