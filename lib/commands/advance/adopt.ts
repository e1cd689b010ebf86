import { posix } from 'node:path';
import { CliError } from '../../base/errors';
import { ensureMap, textAt } from '../../base/json';
import type { KubeObject } from '../../kube/object';
import { ADOPTED, HEADER, LIVE_FOLDER } from '../../protocol/output-layout';
import { objectsIn } from '../../synth/stored/parse';
import { treeIn } from '../../synth/stored/split';
import { contentOf, type StoredChart } from '../../synth/stored/stored-chart';
import { MARKER_KEY } from '../../systems/flux/marker';
import { emitYaml } from '../../yaml/emit';
import type { OutputHistory } from '../releases/history';
import type { LiveChange } from '../releases/live';

export interface Adoption {
  readonly charts: readonly LiveChange[];
  /** What belongs to no chart, such as Alerts. */
  readonly objects: readonly KubeObject[];
}

/**
 * What an environment ran before it began to follow others, to start its tree in `live/` with. Only the paths of the
 * Kustomizations differ, so nothing restarts. A new environment starts with nothing.
 */
export function adopt(history: OutputHistory, environment: string, name: string): Adoption | undefined {
  for (let position = 0; ; position++) {
    const commit = history.commitAt(position);
    if (!commit) return undefined;
    if (history.live(environment).at(position).get('flux')?.size) {
      throw new CliError(
        `${name} is gone, and the commit ${commit.sha.slice(0, 7)} has it. Starting anew could take production back.`,
        `Restore it: git checkout ${commit.sha.slice(0, 7)} -- ${name}`,
      );
    }
    if (history.isFollowerAt(environment, position)) continue;

    const tree = treeIn(history.output(environment).at(position));
    const charts = [...tree.charts.values()].map((before) => {
      const stored = inLive(withoutMarkers(before), environment);
      const evidence = [`${environment} ${ADOPTED}`];
      const record = { commit: commit.sha, source: contentOf(before), content: contentOf(stored), flags: [], evidence };
      return { chart: stored.name, stored, record };
    });
    return charts.length > 0 ? { charts, objects: tree.objects } : undefined;
  }
}

/** Flux updates no image of a follower. Writing an object again drops its comments, and markers are comments. */
function withoutMarkers(chart: StoredChart): StoredChart {
  const files = [...chart.files].map(([path, text]) => {
    const [object] =
      text.includes(MARKER_KEY) && path.startsWith('release/') ? objectsIn(`${chart.name}/${path}`, text) : [];
    return [path, object ? HEADER + emitYaml(object) : text] as const;
  });
  return { ...chart, files: new Map(files) };
}

function inLive(chart: StoredChart, environment: string): StoredChart {
  const moved = (kustomization: KubeObject): KubeObject => {
    const copy = structuredClone(kustomization);
    // Such as ./deploy/dist/prod/shop/gate.
    const parts = (textAt(copy, 'spec', 'path') ?? '').split('/');
    ensureMap(copy, 'spec').path =
      `./${posix.join(...parts.slice(0, -4), LIVE_FOLDER, environment, ...parts.slice(-2))}`;
    return copy;
  };
  const { gate, release, verdict } = chart.kustomizations;
  return {
    ...chart,
    kustomizations: { gate: moved(gate), release: moved(release), verdict: verdict && moved(verdict) },
  };
}
