import { contentHash } from '../../base/hash';
import { at, type Json, listAt, mapAt, numberAt, textAt } from '../../base/json';
import { parseJson, stringifyJson } from '../../base/json-text';
import { FLUX_DOMAIN } from '../../kube/api-groups';
import { contains } from '../../kube/compare';
import type { KubeObject } from '../../kube/object';
import { typeOf } from '../../kube/object';
import { conditionOf, readiness } from '../../kube/readiness';
import { progressOf } from '../../protocol/conditions';
import { PRIMARY_SUFFIX, primaryOf, SCALE_TO_ZERO } from '../../systems/flagger/names';
import { hasFailedAnalysis } from '../../systems/flagger/status';
import { KNATIVE_SERVICE } from '../../systems/knative/names';
import type { Lookup, Named } from './kubectl';
import type { PartStatus, State } from './state';

// A Canary's status does not say which release it is about: until Flagger's next round it shows the last one's.
// So a pass counts only once the primary runs what the target has, and a failure only if it came after that change.

/** The target of a live Canary, and the config that Flagger tracks with it and that the chart's `files` declare. */
export function sourcesOf(canary: KubeObject, files: ReadonlySet<string>): Named[] {
  const { namespace } = canary.metadata;
  const part = (key: string): string => textAt(canary, 'spec', 'targetRef', key) ?? '';
  const configs = Object.keys(mapAt(canary, 'status', 'trackedConfigs') ?? {}).flatMap((key) => {
    const [type, name = ''] = key.split('/');
    const kind = type === 'secret' ? 'Secret' : 'ConfigMap';
    return files.has(`${type}.${name}.yaml`) ? { apiVersion: 'v1', kind, namespace, name } : [];
  });
  return [
    { apiVersion: part('apiVersion') || 'apps/v1', kind: part('kind'), namespace, name: part('name') },
    ...configs,
  ];
}

export function primaryCopyOf(named: Named): Named {
  return { ...named, name: primaryOf(named.name) };
}

/** `live` has to hold each of the Canary's `sources`, and its primary. */
export function canaryStatus(canary: KubeObject, sources: readonly Named[], live: Lookup): PartStatus {
  const status = (key: string): string | undefined => textAt(canary, 'status', key);
  const phase = status('phase');
  const part = (state: State, detail: string): PartStatus => ({
    name: canary.metadata.name,
    kind: 'canary',
    state,
    detail,
  });
  const said = conditionOf(canary, 'Promoted').detail.replace(/^\w+: /, '');

  if (phase !== 'Initialized' && phase !== 'Succeeded' && phase !== 'Failed') {
    const analysis = (key: string): number | undefined => numberAt(canary, 'spec', 'analysis', key);
    const count = (key: string): number => numberAt(canary, 'status', key) ?? 0;
    const notes = [
      phase ?? 'Flagger has not seen it yet',
      analysis('iterations') && `iteration ${count('iterations')} of ${analysis('iterations')}`,
      phase === 'Progressing' && `${count('failedChecks')} of ${analysis('threshold') ?? 1} checks failed`,
    ];
    const state = phase?.startsWith('Waiting') ? 'paused' : 'running';
    return { ...part(state, notes.filter(Boolean).join(', ')), share: count('canaryWeight') };
  }

  if (!hasFailedAnalysis(canary) && sources.every((source) => isPromoted(source, live))) {
    return part('promoted', 'the primary runs this version');
  }
  const failedAt = Date.parse(status('lastTransitionTime') ?? '');
  if (phase === 'Failed' && sources.every((source) => appliedAt(live(source)) < failedAt)) {
    return part('failed', said || 'Flagger has rolled it back.');
  }
  return part('running', 'Flagger has not started on this version yet');
}

function isPromoted(source: Named, live: Lookup): boolean {
  const [object, primary] = [live(source), live(primaryCopyOf(source))];
  if (typeOf(source) === KNATIVE_SERVICE) {
    const target = { ...source, resource: 'services' };
    return progressOf({ is: 'promoted', target, version: '' }, object).state === 'done';
  }
  if (!object || !primary) return false;
  if (source.kind === 'Service')
    return ['selector', 'ports'].every((key) => isSame(at(object, 'spec', key), at(primary, 'spec', key)));
  if (source.apiVersion === 'v1') return isSame(at(object, 'data'), at(primary, 'data'));

  const [wanted, running] = [object, primary].map((one) => plain(at(one, 'spec', 'template')));
  const hasMetadata = ['labels', 'annotations'].every((key) =>
    contains(at(running, 'metadata', key) ?? {}, at(wanted, 'metadata', key) ?? {}),
  );
  return hasMetadata && isSame(at(wanted, 'spec'), at(running, 'spec')) && readiness(primary).state === 'done';
}

function isSame(a: Json | undefined, b: Json | undefined): boolean {
  return contentHash(a) === contentHash(b);
}

/** A pod template less what Flagger changes: its suffix on names and labels, and how it parks a DaemonSet. */
function plain(template: Json | undefined): Json {
  const text = stringifyJson(template ?? {}, (key, value) =>
    key === SCALE_TO_ZERO || key.includes(FLUX_DOMAIN) ? undefined : value,
  );
  return parseJson(text.replaceAll(`${PRIMARY_SUFFIX}"`, '"'), (key, value) =>
    key === 'nodeSelector' && Object.keys(Object(value)).length === 0 ? undefined : value,
  );
}

/** When Flux last changed an object. */
function appliedAt(object: KubeObject | undefined): number {
  const applies = listAt(object, 'metadata', 'managedFields').filter((entry) => textAt(entry, 'operation') === 'Apply');
  return Math.max(0, ...applies.map((entry) => Date.parse(textAt(entry, 'time') ?? '') || 0));
}
