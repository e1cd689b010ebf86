import { contentHash } from '../../base/hash';
import { mapAt } from '../../base/json';
import type { KubeObject } from '../../kube/object';
import { PROMOTIONS, ROLLBACK } from '../../protocol/conventions';
import type { Folder } from '../../protocol/output-layout';
import type { KustomizationRef } from '../tree/kustomizations';
import type { TreeFiles } from '../tree/write';

/** One chart of a written tree, without all that depends on the tree's other charts. It can go into any other tree. */
export interface StoredChart {
  readonly name: string;
  /** By paths such as `gate/runner.yaml`. Stamps and `kustomization.yaml` are not among them. */
  readonly files: TreeFiles;
  /** The gate and the release have no `dependsOn`, and no annotation about stamps. Copy one before you change it. */
  readonly kustomizations: Readonly<Record<Folder, KubeObject>> & { readonly verdict?: KubeObject };
  /** The charts that it waits for, which can include those that they wait for. */
  readonly dependencies: readonly string[];
  /** The Kustomizations from outside the app that it waits for. */
  readonly outside: readonly KustomizationRef[];
  /** False if it was written for a Flux before 2.7. */
  readonly hasReadyExpr: boolean;
  /** Where its stamps go, if it has had any. */
  readonly stampNamespace?: string;
  /** Absent with no runner, and in the output of 0.1.0, which has the script among its `files`. */
  readonly script?: StoredScript;
}

export interface StoredScript {
  /** The name and the namespace of the chart's copy. */
  readonly name: string;
  readonly namespace: string;
  /** The content of the shared file. */
  readonly file: string;
}

export interface StoredTree {
  readonly charts: ReadonlyMap<string, StoredChart>;
  /** The objects in `flux/` that belong to no chart, such as Alerts. */
  readonly objects: readonly KubeObject[];
  /** The files that are neither a chart's nor listed in `flux/`, by their paths in the tree. */
  readonly files: TreeFiles;
}

const fileHashes = new WeakMap<TreeFiles, string>();
const contents = new WeakMap<StoredChart, string>();

/**
 * A hash of what the chart does to a cluster. It stays the same when a pause is released, when its place in the order
 * changes, and when it is copied to another folder. Records in `live/` store it, so the method can never change.
 */
export function contentOf(chart: StoredChart): string {
  let content = contents.get(chart);
  if (content !== undefined) return content;
  const files = fileHashes.get(chart.files) ?? contentHash(Object.fromEntries(chart.files));
  fileHashes.set(chart.files, files);
  const settings = Object.values(chart.kustomizations).flatMap((kustomization) => {
    if (!kustomization) return [];
    const annotations = { ...kustomization.metadata.annotations, [PROMOTIONS]: undefined };
    return contentHash([
      { ...kustomization.metadata, annotations },
      { ...mapAt(kustomization, 'spec'), path: undefined },
    ]);
  });
  content = contentHash([files, settings.sort()]);
  contents.set(chart, content);
  return content;
}

/** Whether `rollouts rollback` has put this chart in the place of another version. */
export function isRolledBack(chart: StoredChart | undefined): boolean {
  return chart?.kustomizations.gate.metadata.annotations?.[ROLLBACK] !== undefined;
}
