import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, posix } from 'node:path';
import { textAt } from '../../base/json';
import { type FileContents, readManifests } from '../../sources/files/read-manifests';
import { type Repository, readRepository } from '../../sources/read-repository';
import { splitTree } from '../../synth/stored/split';
import type { TreeFiles } from '../../synth/tree/write';
import type { Cluster } from '../../systems/cluster';
import { checkRepository } from '../check/check';
import type { Located } from '../check/report';

export interface MoveError {
  /** The chart whose files have the error, if they are one chart's. */
  readonly chart?: string;
  readonly text: string;
}

/** Runs `check --base` on changes to one tree in `live/`. An error that the tree has already is not the change's. */
export class MoveChecker {
  private readonly contents = new Map<string, FileContents>();
  private base?: Repository;
  private known?: ReadonlySet<string>;

  constructor(
    private readonly before: TreeFiles,
    private readonly cluster: Cluster,
  ) {}

  errorsIn(after: TreeFiles): MoveError[] {
    this.base ??= this.read(this.before);
    const { base } = this;
    const errors = this.errorsOf(this.read(after), base);
    if (errors.length === 0) return [];
    this.known ??= new Set(this.errorsOf(base).map(keyOf));
    return errors
      .filter((error) => !this.known?.has(keyOf(error)))
      .map(({ file, rule, message, fix }) => ({
        chart: /([^/]+)\/(?:gate|release)\/[^/]+$/.exec(file)?.[1],
        text: `${file} [${rule}] ${message} Fix: ${fix}`,
      }));
  }

  private errorsOf(repository: Repository, base?: Repository): Located[] {
    return checkRepository(repository, this.cluster, base).findings.filter(({ severity }) => severity === 'error');
  }

  /** The tree goes where its Kustomizations look for it, in an empty folder that stands for the repository. */
  private read(files: TreeFiles): Repository {
    const [chart] = splitTree(files).charts.values();
    const root = posix.join(textAt(chart?.kustomizations.gate, 'spec', 'path') ?? 'live/-/-', '../..');
    const top = realpathSync(mkdtempSync(join(tmpdir(), 'rollouts-')));
    try {
      const placed = [...files].map(([path, text]) => this.contentsOf(`${root}/${path}`, text));
      return readRepository([root], { cwd: top, files: [this.contentsOf('.git/HEAD', ''), ...placed] });
    } finally {
      rmSync(top, { recursive: true, force: true });
    }
  }

  /** A move leaves most files as they are, and those are parsed once. */
  private contentsOf(file: string, text: string): FileContents {
    const known = this.contents.get(file);
    if (known?.text === text) return known;
    const contents = readManifests(text, file);
    this.contents.set(file, contents);
    return contents;
  }
}

function keyOf({ rule, file, message }: Located): string {
  return `${rule} ${file} ${message}`;
}
