import { randomInt } from 'node:crypto';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError, type Client, ignoring } from '../client';
import type { Child } from '../processes';
import { type Inputs, readInputs } from './inputs';
import { jobOf, type Pod } from './pod';
import { Sandbox } from './sandbox';

export const NODE = 'stand-in';

/** What a test decides about its pods. */
export interface PodHooks {
  /**
   * Whether a pod that is not a Job's is ready. It is asked ten times a second, so the answer may change.
   *
   * @default - ready, unless an image's name holds `never-ready`
   */
  readonly ready?: (pod: Pod) => boolean;
  /**
   * Stands in for a Job's pod whose command is not `node`, and gives its exit code. If the pod is deleted or killed
   * first, it ends with 143 or 137 and `signal` is aborted.
   *
   * @default - exits with 0 at once
   */
  readonly task?: (pod: Pod, context: TaskContext) => number | Promise<number>;
  /** Variables to set over those of a pod that runs as a process, such as `KUBERNETES_SERVICE_PORT`. */
  readonly env?: (pod: Pod) => Record<string, string> | undefined;
}

export interface TaskContext extends Inputs {
  /** The name of the pod's Job. */
  readonly job: string;
  readonly signal: AbortSignal;
}

/** The start or the end of a Job's pod. */
export interface PodEvent {
  readonly type: 'start' | 'end';
  readonly job: string;
  readonly pod: Pod;
  /** Whether it runs as a process, and not through the `task` hook. */
  readonly process: boolean;
  readonly exitCode?: number;
}

export interface Host {
  readonly kube: Client;
  readonly hooks: PodHooks;
  readonly folder: string;
  readonly env: NodeJS.ProcessEnv;
  readonly history: PodEvent[];
  readonly stopped: AbortSignal;
}

type Running = Pick<Child, 'exited' | 'kill'> & { readonly pid?: number };

/** Takes one pod from unscheduled to deleted. */
export class PodWorker {
  sandbox?: Sandbox;
  running?: Running;
  /** Set when the API server no longer has the pod. */
  gone = false;
  // From the range that is set aside for benchmarks. It is only a label: nothing listens there.
  private readonly ip = `198.18.${randomInt(256)}.${randomInt(1, 255)}`;
  private readonly startTime = new Date().toISOString();

  constructor(
    private readonly host: Host,
    public pod: Pod,
  ) {}

  async run(): Promise<void> {
    const { kube } = this.host;
    const { name, uid } = this.pod.metadata;
    if (!['Succeeded', 'Failed'].includes(this.pod.status.phase)) {
      const binding = { metadata: { name, uid }, target: { kind: 'Node', name: NODE } };
      if (!this.pod.spec.nodeName) await this.persist(() => kube.post(this.pod, 'binding', binding));
      const inputs = await this.prepare();
      const job = jobOf(this.pod);
      if (!inputs) await this.reportEnd(137);
      else await (job ? this.runJob(job, inputs) : this.serve());
    }
    await this.until(() => this.ending);
    await this.persist(() => kube.delete(this.pod, { gracePeriodSeconds: 0, preconditions: { uid } }));
  }

  private get abandoned(): boolean {
    return this.gone || this.host.stopped.aborted;
  }

  private get ending(): boolean {
    return this.abandoned || this.pod.metadata.deletionTimestamp !== undefined;
  }

  /** Keeps the pod pending until what it mounts exists. Gives nothing if it is deleted first. */
  private async prepare(): Promise<Inputs | undefined> {
    const { kube, folder } = this.host;
    let reported = '';
    while (!this.ending) {
      try {
        const { spec, status } = this.pod;
        const placed = { ...this.pod, spec: { ...spec, nodeName: NODE }, status: { ...status, podIP: this.ip } };
        const inputs = await readInputs(kube, placed);
        if (jobOf(this.pod) && spec.containers[0].command?.[0] === 'node') {
          this.sandbox = new Sandbox(kube, this.pod, inputs, join(folder, this.pod.metadata.uid));
          await this.sandbox.issueTokens();
        }
        return inputs;
      } catch (error) {
        const { message } = error as Error;
        const waiting = { reason: 'CreateContainerConfigError', message };
        if (message !== reported) await this.report('Pending', false, { waiting });
        reported = message;
        await sleep(250);
      }
    }
    return undefined;
  }

  private async serve(): Promise<void> {
    const { ready = (pod) => !pod.spec.containers.some(({ image }) => image.includes('never-ready')) } =
      this.host.hooks;
    while (!this.ending) {
      const reported = ready(this.pod);
      await this.report('Running', reported, { running: { startedAt: this.startTime } });
      await this.until(() => this.ending || ready(this.pod) !== reported);
    }
    await this.reportEnd(0);
  }

  private async runJob(job: string, inputs: Inputs): Promise<void> {
    const { history, hooks, env } = this.host;
    const event = { job, pod: this.pod, process: this.sandbox !== undefined };
    await this.report('Running', true, { running: { startedAt: this.startTime } });
    if (this.abandoned) return;

    history.push({ type: 'start', ...event });
    const running = this.sandbox?.start(env, hooks.env?.(this.pod) ?? {}) ?? this.startTask(job, inputs);
    this.running = running;
    void this.terminateWhenDeleted(running);
    const exitCode = await running.exited.finally(() => {
      this.running = undefined;
    });
    history.push({ type: 'end', ...event, exitCode });
    await this.reportEnd(exitCode, this.sandbox?.message(exitCode));
  }

  private startTask(job: string, inputs: Inputs): Running {
    const abort = new AbortController();
    const exited = new Promise<number>((resolve, reject) => {
      abort.signal.addEventListener('abort', () => resolve(abort.signal.reason === 'SIGTERM' ? 143 : 137));
      Promise.resolve(this.host.hooks.task?.(this.pod, { ...inputs, job, signal: abort.signal }) ?? 0).then(
        resolve,
        reject,
      );
    });
    return {
      exited,
      kill(signal = 'SIGKILL') {
        abort.abort(signal);
        return exited;
      },
    };
  }

  private async terminateWhenDeleted(running: Running): Promise<void> {
    await this.until(() => !this.running || this.ending);
    if (!this.running) return;
    void running.kill('SIGTERM');
    const deadline = Date.now() + 1000 * (this.pod.metadata.deletionGracePeriodSeconds ?? 0);
    await this.until(() => !this.running || this.abandoned || Date.now() >= deadline);
    if (this.running) await running.kill();
  }

  private reportEnd(exitCode: number, message?: string): Promise<void> {
    const times = { startedAt: this.startTime, finishedAt: new Date().toISOString() };
    const terminated = { exitCode, reason: exitCode === 0 ? 'Completed' : 'Error', message, ...times };
    return this.report(exitCode === 0 ? 'Succeeded' : 'Failed', false, { terminated });
  }

  private report(phase: string, ready: boolean, state: object): Promise<void> {
    const { name, namespace, uid } = this.pod.metadata;
    const lastTransitionTime = new Date().toISOString();
    const status = {
      phase,
      podIP: this.ip,
      podIPs: [{ ip: this.ip }],
      startTime: this.startTime,
      conditions: ['Ready', 'ContainersReady'].map((type) => ({
        type,
        status: ready ? 'True' : 'False',
        lastTransitionTime,
      })),
      containerStatuses: this.pod.spec.containers.map(({ name, image }) => ({
        name,
        image,
        imageID: '',
        restartCount: 0,
        ready,
        state,
      })),
    };
    // A strategic merge keeps the conditions of others, such as DisruptionTarget.
    const patch = { body: { metadata: { uid }, status }, contentType: 'application/strategic-merge-patch+json' };
    return this.persist(() =>
      this.host.kube.request('PATCH', `/api/v1/namespaces/${namespace}/pods/${name}/status`, patch),
    );
  }

  /** Repeats a write while the API server is away. A pod that is gone, or is another by now, needs none. */
  private async persist(write: () => Promise<unknown>): Promise<void> {
    while (!this.abandoned) {
      try {
        await write().catch(ignoring(404, 409));
        return;
      } catch (error) {
        await sleep(250);
        if (error instanceof ApiError && [400, 422].includes(error.code) && !this.abandoned) throw error;
      }
    }
  }

  private async until(done: () => boolean): Promise<void> {
    while (!done()) await sleep(100);
  }
}
