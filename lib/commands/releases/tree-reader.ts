import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, posix } from 'node:path';
import { textAt } from '../../base/json';
import { type FileContents, readManifests } from '../../sources/files/read-manifests';
import { type Repository, readRepository } from '../../sources/read-repository';
import { splitTree } from '../../synth/stored/split';
import type { TreeFiles } from '../../synth/tree/write';

/** Reads versions of a tree in `live/` as Flux would, without writing them. */
export class TreeReader {
  private readonly contents = new Map<string, FileContents>();

  /** The tree goes where its Kustomizations look for it, in an empty folder that stands for the repository. */
  read(files: TreeFiles): Repository {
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
