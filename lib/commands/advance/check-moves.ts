import type { Repository } from '../../sources/read-repository';
import type { TreeFiles } from '../../synth/tree/write';
import type { Cluster } from '../../systems/cluster';
import { checkRepository } from '../check/check';
import type { Located } from '../check/report';
import { TreeReader } from '../releases/tree-reader';

export interface MoveError {
  /** The chart whose files have the error, if they are one chart's. */
  readonly chart?: string;
  readonly text: string;
}

/** Runs `check --base` on changes to one tree in `live/`. An error that the tree has already is not the change's. */
export class MoveChecker {
  private readonly reader = new TreeReader();
  private base?: Repository;
  private known?: ReadonlySet<string>;

  constructor(
    private readonly before: TreeFiles,
    private readonly cluster: Cluster,
  ) {}

  errorsIn(after: TreeFiles): MoveError[] {
    this.base ??= this.reader.read(this.before);
    const { base } = this;
    const errors = this.errorsOf(this.reader.read(after), base);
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
}

function keyOf({ rule, file, message }: Located): string {
  return `${rule} ${file} ${message}`;
}
