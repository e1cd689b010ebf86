import { isDeepStrictEqual } from 'node:util';
import { textAt } from '../../base/json';
import { describe, identityOf, type KubeObject } from '../../kube/object';
import { splitTree } from '../../synth/stored/split';
import type { TreeFiles } from '../../synth/tree/write';
import type { OutputHistory } from '../releases/history';
import { imageChanges } from '../releases/images';
import type { Live, LiveChange } from '../releases/live';
import type { Queue } from './queue';
import type { Advanced, Move, Wait } from './result';

interface Planned {
  readonly history: OutputHistory;
  readonly live: Live;
  /** The tree that is to be written. */
  readonly files: TreeFiles;
  readonly adopted: readonly LiveChange[];
  readonly queues: readonly Queue[];
  readonly isForced: boolean;
}

/** What moves in one environment, and why the rest waits. */
export function describeAdvance(planned: Planned): Advanced {
  const { history, live, adopted, queues } = planned;
  const kept = adopted.filter(({ chart }) => !queues.some(({ name, choice }) => name === chart && choice));
  const moved = [
    ...kept.map(({ chart, record: { commit, evidence } }): Move => {
      const subject = history.commitAt(history.positionOf(commit) ?? 0)?.subject ?? '';
      return { chart, change: 'adopted', commit, subject, images: [], evidence, forced: false };
    }),
    ...queues.flatMap((queue) => moveOf(queue, planned) ?? []),
  ];
  const errors = queues.flatMap(({ name, refused }) =>
    refused.flatMap(({ cause, reason }) =>
      cause === 'check' ? `${name}: ${reason}` : cause === 'no-answer' || cause === 'edited' ? reason : [],
    ),
  );
  const waiting = queues.flatMap((queue) => waitsOf(queue, history));
  return {
    environment: live.environment,
    moved,
    waiting,
    notes: notesOn(planned, moved),
    errors: [...new Set(errors)],
  };
}

function moveOf({ name, live, choice }: Queue, { history, isForced }: Planned): Move | undefined {
  const commit = choice && history.commitAt(choice.offer.newest);
  if (!commit) return undefined;
  const { stored } = choice.offer;
  return {
    chart: name,
    change: !stored ? 'deleted' : live ? 'changed' : 'added',
    commit: commit.sha,
    subject: commit.subject,
    images: imageChanges(live, stored),
    evidence: choice.evidence,
    forced: isForced,
  };
}

/** The newest version, and the one that is nearest to moving, if that is another. */
function waitsOf({ name: chart, refused }: Queue, history: OutputHistory): Wait[] {
  const nearest = refused.find(({ cause }) => ['schedule', 'approval', 'dependency', 'check'].includes(cause));
  return refused
    .filter((one, position) => position === 0 || one === nearest)
    .map(({ cause, reason, offer }) => ({ chart, commit: history.commitAt(offer.oldest)?.sha ?? '', cause, reason }));
}

function notesOn({ history, live, files, adopted }: Planned, moved: readonly Move[]): string[] {
  if (live.holds(files) && files.size > 0) return [];
  if (live.files.size > 0) {
    const changes = objectChanges(live.tree.objects, splitTree(files).objects);
    if (changes.length > 0) return [`The objects in ${live.name}/flux are brought up to date: ${changes.join(', ')}.`];
    return moved.length === 0 ? [`The objects in ${live.name}/flux are brought up to date.`] : [];
  }
  const [chart] = splitTree(files).charts.values();
  if (!chart)
    return history.isFollowerAt(live.environment, 0)
      ? []
      : ['Commit the output first: only what is committed can move.'];

  const root = textAt(chart.kustomizations.gate, 'spec', 'path')?.replace(/[^/]+\/gate$/, 'flux');
  if (adopted.length === 0) {
    return [
      `${live.name} is new, and has only the charts that have moved. Point a new cluster's Kustomization at ${root}.`,
    ];
  }
  const order = history.isFollowerAt(live.environment, 0)
    ? 'Commit that together with it.'
    : 'Commit only that and this folder first, and the rest once Flux has applied it, so that nothing skips the pipeline.';
  return [
    `${live.name} starts with what the cluster runs. Change the path of the cluster's Kustomization to ${root}. ${order}`,
  ];
}

/** Such as `added Alert flux-system/statuses`. */
function objectChanges(before: readonly KubeObject[], after: readonly KubeObject[]): string[] {
  const left = new Map(before.map((object) => [identityOf(object), object]));
  const written = after.flatMap((object) => {
    const old = left.get(identityOf(object));
    left.delete(identityOf(object));
    return isDeepStrictEqual(old, object) ? [] : `${old ? 'changed' : 'added'} ${describe(object)}`;
  });
  return [...written, ...[...left.values()].map((object) => `deleted ${describe(object)}`)];
}
