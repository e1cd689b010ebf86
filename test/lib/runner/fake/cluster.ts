import { ENDED } from '../../../../lib/protocol/conventions';
import type { Ledger } from '../../../../lib/protocol/ledger';
import type { HttpReply, HttpRequest } from '../../../../lib/runner/core/world';
import { FLUX_MANAGER } from '../../../../lib/systems/flux/names';
import { FakeApi, keyOf } from './api';
import { Clock } from './clock';
import type { Commit } from './commit';
import { controllers, ended, roleOf } from './controllers';
import { type Call, RunnerPod } from './pod';

export const LEDGER = '/configmaps/shop/shop-ledger';

const TICK_MS = 1000;
const HOUR_MS = 3_600_000;

/** A cluster in this process and on a clock of its own. It applies commits as Flux does, and runs the runner's Jobs. */
export class FakeCluster {
  readonly clock = new Clock();
  readonly api = new FakeApi();
  /** What happened to tasks, pods, traffic and the release, in order. */
  readonly trace: string[] = [];
  readonly log: string[] = [];
  readonly pods: RunnerPod[] = [];
  /** The commands of the tasks that fail. */
  readonly failing = new Set<string>();
  /** The image tag of each Knative revision. */
  readonly revisions = new Map<string, string>();
  /** The last line about traffic in the trace. */
  traffic = '';
  /** A dependency is red, so Flux applies `flux/` alone. */
  isBlocked = false;
  /** How many pods each runner's Job starts with. */
  twins = 1;
  network = (call: Call): HttpReply | Promise<HttpReply> => call.send();
  prometheus = (_request: HttpRequest): HttpReply => ({ status: 503 });

  private commit?: Commit;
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
    return Object.assign(copy, { traffic: this.traffic, commit: this.commit, applied: { ...this.applied } });
  }

  get ledger(): Ledger {
    return JSON.parse(this.api.get(LEDGER).data['ledger.json']);
  }

  push(commit: Commit, annotationDelayMs = 0) {
    this.commit = commit;
    if (annotationDelayMs === 0) this.apply('flux', commit);
    else this.clock.after(annotationDelayMs, () => this.apply('flux', commit));
  }

  /** Pushes a commit, and waits until it has had its verdict and every runner has ended. Gives that verdict. */
  async deliver(commit = this.commit) {
    if (commit !== this.commit) this.push(commit);
    await this.until(() => this.verdict() !== undefined && this.pods.every(({ ending }) => ending));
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

  /** `released`, or the reason of the Job that failed. */
  verdict(): string | undefined {
    for (const folder of ['gate', 'release'] as const) {
      if (this.applied[folder] !== this.commit[folder]) return undefined;
      const job = this.jobIn(folder);
      const failed = this.podsOf(job).find(({ ending }) => ending?.outcome === 'failed');
      if (failed) return Object(failed.ending).reason;
      if (!this.isHealthy(job)) return undefined;
    }
    return 'released';
  }

  startPod(job) {
    const { configMap } = job.spec.template.spec.volumes.find(({ name }) => name === 'plan');
    const plan = this.api.get(`/configmaps/shop/${configMap.name}`)?.data['plan.json'];
    if (plan) this.pods.push(new RunnerPod(this, job, JSON.parse(plan)));
  }

  jobIn(folder: 'gate' | 'release') {
    const job = this.applied[folder]?.find(isRunnerJob);
    return job && this.api.get(keyOf(job));
  }

  private podsOf(job) {
    return this.pods.filter((pod) => pod.job.metadata.uid === job?.metadata.uid);
  }

  private isHealthy(job) {
    if (!job) return true;
    const signal = this.api.get(`coordination.k8s.io/leases/shop/${job.metadata.name}`);
    return job.status?.conditions[0].type === 'Complete' && signal.metadata.annotations?.[ENDED] !== undefined;
  }

  private reconcile() {
    const { commit } = this;
    if (!commit || this.isBlocked) return;
    if (this.applied.gate !== commit.gate) this.apply('gate', commit);
    else if (this.applied.release !== commit.release && this.isHealthy(this.jobIn('gate'))) {
      this.trace.push('release');
      this.apply('release', commit);
    }
  }

  private apply(folder: keyof Commit, commit: Commit) {
    const before = this.applied[folder] ?? [];
    const keys = new Set(commit[folder].map(keyOf));
    this.applied[folder] = commit[folder];
    for (const object of commit[folder]) this.api.apply(object, FLUX_MANAGER);
    for (const key of before.map(keyOf)) if (!keys.has(key)) this.api.remove(key);
  }

  private runJobs() {
    for (const pod of this.pods) {
      if (!pod.ending && this.api.get(keyOf(pod.job))?.metadata.uid !== pod.job.metadata.uid) pod.terminate();
    }
    for (const job of [this.jobIn('gate'), this.jobIn('release')]) {
      if (!job || job.status) continue;
      const outcomes = this.podsOf(job).map(({ ending }) => ending?.outcome);
      if (outcomes.includes('failed')) this.api.update(keyOf(job), ended('Failed'));
      else if (outcomes.includes('passed')) this.api.update(keyOf(job), ended('Complete'));
      else if (outcomes.length === 0) for (let pod = 0; pod < this.twins; pod++) this.startPod(job);
      else if (!outcomes.includes(undefined)) this.startPod(job);
    }
  }
}

function isRunnerJob(object) {
  return object.kind === 'Job' && ['gate', 'finish'].includes(roleOf(object));
}
