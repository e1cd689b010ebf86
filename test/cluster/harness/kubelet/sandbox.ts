import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import type { Client } from '../client';
import { ref } from '../objects';
import { type Child, startChild } from '../processes';
import type { Inputs } from './inputs';
import type { Pod } from './pod';

/** A private folder that stands in for a container's file system, and the process that runs in it. */
export class Sandbox {
  private readonly logFile: string;
  private token = '';

  constructor(
    private readonly kube: Client,
    private readonly pod: Pod,
    private readonly inputs: Inputs,
    private readonly root: string,
  ) {
    this.logFile = `${root}.log`;
  }

  /** Writes new tokens, and returns the one that they replace. */
  async issueTokens(): Promise<string> {
    const previous = this.token;
    const account = ref('v1/ServiceAccount', this.pod.spec.serviceAccountName, this.pod.metadata.namespace);
    for (const [path, spec] of this.inputs.tokens) {
      const { status } = await this.kube.post<{ status: { token: string } }>(account, 'token', { spec });
      this.write(path, status.token);
      this.token = status.token;
    }
    return previous;
  }

  /** Starts the command on this Node.js, with `defaults` under the pod's env and `overrides` over it. */
  start(defaults: NodeJS.ProcessEnv, overrides: NodeJS.ProcessEnv): Child {
    const { volumeMounts = [], terminationMessagePath, workingDir = '/' } = this.pod.spec.containers[0];
    const mounts = volumeMounts.map(({ mountPath }) => posix.resolve('/', mountPath));
    for (const [path, content] of this.inputs.files) this.write(path, content);
    this.write(terminationMessagePath, '');
    for (const path of [...mounts, workingDir]) {
      if (!this.inputs.files.has(path)) mkdirSync(this.local(path), { recursive: true });
    }

    // There is no mount namespace, so each mention of a mounted path is pointed into the folder.
    const paths = [...mounts, terminationMessagePath].map((path) => path.replace(/[^\w/]/g, '\\$&'));
    const mention = new RegExp(`(?<![\\w./-])(?:${paths.join('|')})(?![\\w.-])`, 'g');
    const mapped = (text: string): string => text.replace(mention, (path) => this.local(path));
    const env = Object.fromEntries(Object.entries(this.inputs.env).map(([name, value]) => [name, mapped(value)]));
    return startChild([process.execPath, ...this.inputs.command.slice(1).map(mapped)], this.logFile, {
      cwd: this.local(workingDir),
      env: { ...defaults, HOME: this.root, HOSTNAME: this.pod.metadata.name, ...env, ...overrides },
    });
  }

  log(): string {
    return existsSync(this.logFile) ? readFileSync(this.logFile, 'utf8') : '';
  }

  /** The termination message, cut to the sizes that a kubelet keeps. */
  message(exitCode: number): string {
    const { terminationMessagePath, terminationMessagePolicy } = this.pod.spec.containers[0];
    const message = readFileSync(this.local(terminationMessagePath)).subarray(-4096).toString();
    const fallBack = !message && exitCode !== 0 && terminationMessagePolicy === 'FallbackToLogsOnError';
    return fallBack ? this.log().slice(-2048) : message;
  }

  private local(path: string): string {
    return join(this.root, posix.resolve('/', path));
  }

  // By rename, so that a running process never reads half a token.
  private write(path: string, content: string | Buffer): void {
    const file = this.local(path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(`${file}.new`, content);
    renameSync(`${file}.new`, file);
  }
}
