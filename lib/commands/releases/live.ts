import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, linkSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { CliError, messageOf } from '../../base/errors';
import { composeTree } from '../../synth/stored/compose';
import { DamagedTree } from '../../synth/stored/parse';
import { splitTree } from '../../synth/stored/split';
import { contentOf, type StoredChart, type StoredTree } from '../../synth/stored/stored-chart';
import { listFolder } from '../../synth/tree/swap';
import { isGenerated, type TreeFiles } from '../../synth/tree/write';
import { liveFolderOf, type Project } from '../shared/config';
import { type ChartRecord, recordIn, recordPath, recordText } from './record';

/** A chart to put into `live/`, or with no `stored`, to take out of it. */
export interface LiveChange {
  readonly chart: string;
  readonly stored: StoredChart | undefined;
  readonly record: ChartRecord;
}

/** Both renames are done by a process of their own, so that killing the command cannot come between them. */
const SWAP = `const { existsSync, renameSync } = require('node:fs');
const [root, draft, old] = process.argv.slice(1);
if (existsSync(root)) renameSync(root, old);
renameSync(draft, root);`;

/** One environment's tree in `live/`, as it is in the working folder. */
export class Live {
  readonly root: string;
  /** The generated files. There are none before the first `advance`. */
  readonly files: TreeFiles;
  readonly tree: StoredTree;
  /** Ignored by Git. It holds the next tree while that is written, and then the last one. */
  private readonly scratch: string;

  /** @throws CliError if a file is damaged */
  constructor(
    private readonly project: Project,
    readonly environment: string,
  ) {
    this.root = join(liveFolderOf(project), environment);
    this.scratch = join(liveFolderOf(project), `.${environment}.draft`);
    // Only a machine that stopped between the two renames leaves this.
    if (!existsSync(this.root) && existsSync(join(this.scratch, 'old')))
      renameSync(join(this.scratch, 'old'), this.root);
    this.files = readGenerated(this.root);
    const tree = this.reading(() => splitTree(this.files));
    const charts = [...tree.charts].map(([name, chart]) => {
      const { dependencies = chart.dependencies } = this.recordOf(name) ?? {};
      return [name, { ...chart, dependencies }] as const;
    });
    this.tree = { ...tree, charts: new Map(charts) };
  }

  recordOf(chart: string): ChartRecord | undefined {
    return this.reading(() => recordIn(chart, this.files.get(recordPath(chart))));
  }

  /** What is wrong, if a chart is not as a command wrote it. Its runner may then skip a Job, or judge other pods. */
  editOf(chart: string): string | undefined {
    const [stored, record] = [this.tree.charts.get(chart), this.recordOf(chart)];
    if (!record || record.content === (stored && contentOf(stored))) return undefined;
    const command = `rollouts advance ${chart} --environment ${this.environment} --force`;
    return `${this.name}/${chart} was changed by hand or by a merge. Restore it from Git, or replace it with '${command}'.`;
  }

  /** The files of the tree with these changes. `shared` replaces what belongs to no chart, but for the records. */
  with(changes: readonly LiveChange[], shared: Pick<StoredTree, 'objects'> = this.tree): TreeFiles {
    const charts = new Map(this.tree.charts);
    const files = new Map(this.tree.files);
    for (const { chart, stored, record } of changes) {
      if (stored) charts.set(chart, stored);
      else charts.delete(chart);
      files.set(recordPath(chart), recordText(chart, { ...record, dependencies: stored?.dependencies }));
    }
    return this.reading(() => composeTree({ charts, files, objects: shared.objects }));
  }

  holds(files: TreeFiles): boolean {
    return isSame(files, this.files);
  }

  /** Replaces the whole tree in one step. Files that we did not write are kept. */
  async write(files: TreeFiles): Promise<void> {
    if (this.holds(files)) return;
    const [draft, old] = [join(this.scratch, 'new'), join(this.scratch, 'old')];
    this.claimScratch();
    try {
      if (!isSame(readGenerated(this.root), this.files))
        throw new CliError(`${this.name} changed while this command ran. Nothing was written.`, 'Run it again.');
      const kept = [...listFolder(this.root)].flatMap(([path, kind]) =>
        kind !== 'folder' && this.files.get(path) === files.get(path) ? path : [],
      );
      const written = [...files].filter(([path, text]) => this.files.get(path) !== text);
      for (const folder of new Set([...kept, ...written.map(([path]) => path)].map(dirname)))
        mkdirSync(join(draft, folder), { recursive: true });
      for (const path of kept) linkSync(join(this.root, path), join(draft, path));
      for (const [path, text] of written) writeFileSync(join(draft, path), text);

      const swap = spawn(process.execPath, ['-e', SWAP, this.root, draft, old], {
        detached: true,
        stdio: 'ignore',
        env: {},
      });
      const [code] = await once(swap, 'exit');
      if (code !== 0) throw new Error('the folder cannot be renamed');
    } catch (error) {
      if (!existsSync(this.root) && existsSync(old)) renameSync(old, this.root);
      if (error instanceof CliError) throw error;
      throw new CliError(
        `${this.name} cannot be updated: ${messageOf(error)}. It is as it was.`,
        'Check that you can write to it.',
      );
    } finally {
      rmSync(join(this.scratch, 'new'), { recursive: true, force: true });
      rmSync(old, { recursive: true, force: true });
      rmSync(this.scratch, { recursive: true, force: true });
    }
  }

  /** As the user sees it, such as `live/prod`. */
  get name(): string {
    return relative(this.project.folder, this.root).replaceAll('\\', '/');
  }

  /** The scratch folder is also the lock. One that a killed command has left is taken over. */
  private claimScratch(): void {
    const owner = join(this.scratch, 'pid');
    const pid = existsSync(owner) ? Number(readFileSync(owner, 'utf8')) : 0;
    const busy = new CliError(
      `Another command is writing ${this.name}.`,
      `Wait for it, or if there is none, delete ${this.scratch}.`,
    );
    if (pid > 0 && isRunning(pid)) throw busy;
    try {
      if (existsSync(owner)) rmSync(this.scratch, { recursive: true, force: true });
      mkdirSync(this.scratch, { recursive: true });
      writeFileSync(join(this.scratch, '.gitignore'), '*\n');
      writeFileSync(owner, String(process.pid), { flag: 'wx' });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'EEXIST' && existsSync(owner)) throw busy;
      throw new CliError(`${this.name} cannot be updated: ${messageOf(error)}.`, 'Check that you can write to it.');
    }
  }

  private reading<T>(read: () => T): T {
    try {
      return read();
    } catch (error) {
      if (error instanceof DamagedTree) throw new CliError(`In ${this.name}: ${error.message}`, 'Restore it from Git.');
      throw error;
    }
  }
}

/** The files under a folder that start with our header. Git may have given them CRLF. */
export function readGenerated(root: string): TreeFiles {
  const files = new Map<string, string>();
  for (const [path, kind] of listFolder(root)) {
    const text = kind === 'file' && path.endsWith('.yaml') ? readFileSync(join(root, path), 'utf8') : '';
    if (isGenerated(text)) files.set(path, text.replaceAll('\r\n', '\n'));
  }
  return files;
}

function isSame(a: TreeFiles, b: TreeFiles): boolean {
  return a.size === b.size && [...a].every(([path, text]) => b.get(path) === text);
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}
