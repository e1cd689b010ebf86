import { cpSync, existsSync, mkdtempSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { type Cluster, run } from '../cluster';
import type { KubeObject } from '../objects';
import { describe, type Kustomization, NotReady } from './kustomization';

/** The files of one commit, as source-controller would hand them out. */
export class Source {
  private readonly folder: string;
  private readonly builds = new Map<string, Promise<KubeObject[]>>();
  private readonly latest = new Map<string | undefined, Promise<unknown>>();

  constructor(
    readonly revision: string,
    checkout: string,
    scratch: string,
    private readonly cluster: Cluster,
  ) {
    this.folder = mkdtempSync(join(scratch, 'commit-'));
    const filter = (path: string): boolean => !['.git', '.tools', 'node_modules'].includes(basename(path));
    cpSync(checkout, join(this.folder, 'files'), { recursive: true, filter });
  }

  /** Builds with the real Flux CLI, which also sets the owner labels. The same spec gives the same objects again. */
  build({ apiVersion, kind, metadata, spec }: Kustomization): Promise<KubeObject[]> {
    const kustomization = { apiVersion, kind, metadata: { name: metadata.name, namespace: metadata.namespace }, spec };
    const key = JSON.stringify(kustomization);
    const known = this.builds.get(key);
    if (known) return known;
    const file = join(this.folder, `${this.builds.size}.yaml`);
    // The CLI edits the folder while it builds, and all verdicts share one.
    const built = Promise.allSettled([this.latest.get(spec.path)]).then(() => this.runBuild(kustomization, file));
    this.latest.set(spec.path, built);
    this.builds.set(key, built);
    return built;
  }

  private async runBuild(kustomization: Kustomization, file: string): Promise<KubeObject[]> {
    const { metadata, spec } = kustomization;
    const path = join(this.folder, 'files', spec.path ?? '');
    if (!existsSync(path)) throw new NotReady('ArtifactFailed', `kustomization path not found: ${spec.path}`);

    writeFileSync(file, JSON.stringify(kustomization));
    const flags = [`--namespace=${metadata.namespace}`, `--path=${path}`, `--kustomization-file=${file}`, '--dry-run'];
    const { code, stdout, stderr } = await run('flux', ['build', 'kustomization', metadata.name, ...flags], {
      cluster: this.cluster,
    });
    if (code !== 0) throw new NotReady('BuildFailed', `${describe(kustomization)}: ${stderr}`);
    return parseAllDocuments(stdout).flatMap((document) => (document.toJS() as KubeObject | null) ?? []);
  }
}
