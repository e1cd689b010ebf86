import { isDeepStrictEqual } from 'node:util';
import { at, listAt, mapAt, numberAt, textAt } from '../base/json';
import { changesPods, counterpart, rolloutOf } from '../diff/commits';
import { changesWithName, predecessorOf } from '../diff/renames';
import { describe, type KubeObject, typeOf } from '../kube/object';
import { STATEFUL_SET } from '../kube/ordinals';
import { scalingOf } from '../kube/scaling';
import { storedData } from '../kube/stored';
import { hasSameData } from '../protocol/same-pods';
import { configOf } from '../synth/gate/config';
import { canariesOf, providerOf } from '../systems/flagger/canary';
import { trackersOf } from '../systems/flagger/config-tracking';
import { flaggerTimeline } from '../systems/flagger/timeline';
import { KNATIVE_CONFIGURATION, KNATIVE_ROUTE, KNATIVE_SERVICE, tagsOf } from '../systems/knative/names';
import { storedRevision } from '../systems/knative/stored-revision';
import type { Comparison } from './comparison';
import { type Consequence, listed, nameOf, workloadTitle } from './consequence';
import { skipsAnalysis } from './decisions';
import { newImages } from './images';
import { startOf } from './runner-effects';

const POD_OWNERS = ['apps/Deployment', 'apps/StatefulSet', 'apps/DaemonSet'];

/** The types whose pods or traffic an update can move, even an update of another object. */
export const MOVED_TYPES: readonly string[] = [
  ...POD_OWNERS,
  KNATIVE_SERVICE,
  KNATIVE_CONFIGURATION,
  KNATIVE_ROUTE,
  'core/Service',
];

/** What becomes of the pods and the traffic of an object that both commits have. */
export function* workloadEffects(object: KubeObject, before: KubeObject, context: Comparison): Iterable<Consequence> {
  for (const effect of effectsOf(object, before, context)) yield { object: nameOf(object), ...effect };
}

/** A new workload that takes the place of another gets all its pods at once. */
export function* successorEffects(object: KubeObject, context: Comparison): Iterable<Consequence> {
  const before = predecessorOf(object, context.base, context);
  if (!before || !changesWithName(before, object)) return;
  const text = `creates ${workloadTitle(object)}${newImages(before, object)} in place of ${workloadTitle(before)}, with no canary`;
  yield { kind: 'restarts', text, object: nameOf(object) };
}

function* effectsOf(object: KubeObject, before: KubeObject, context: Comparison): Iterable<Consequence> {
  const { base, index, cluster } = context;
  const [type, what, images] = [typeOf(object), workloadTitle(object), newImages(before, object)];
  const isPodOwner = POD_OWNERS.includes(type);
  const isNew = isPodOwner
    ? changesPods(before, object)
    : [KNATIVE_SERVICE, KNATIVE_CONFIGURATION].includes(type) &&
      !isDeepStrictEqual(storedRevision(before, cluster.knative), storedRevision(object, cluster.knative));
  const configs = configOf(mapAt(object, 'spec', 'template', 'spec'), object.metadata.namespace, index, [
    'ConfigMap',
    'Secret',
  ])
    .map((use) => use.object)
    .filter((config, position, all) => {
      const old = all.indexOf(config) === position && counterpart(config, base);
      return old && !isDeepStrictEqual(storedData(old), storedData(config));
    });

  const [canary] = canariesOf(index, object);
  if (canary && counterpart(canary, base)) {
    const tracked = configs.filter((config) => trackersOf(config, context).includes(canary));
    const isService = type === 'core/Service' && !isDeepStrictEqual(before.spec, object.spec);
    if (isNew || isService || tracked.length > 0) {
      yield flaggerRelease(
        canary,
        object,
        isNew || isService ? images : ` (for ${listed(tracked.map(describe))})`,
        context,
      );
      return;
    }
  }

  const [from, to] = [before, object].map((one) => numberAt(one, 'spec', 'replicas'));
  if (isPodOwner && to !== undefined && from !== to)
    yield { kind: 'scales', text: `scales ${what} ${from === undefined ? '' : `from ${from} `}to ${to}` };

  const rollout = rolloutOf(object, context);
  const start = rollout && startOf(rollout, base, context);
  if (start === 'refusal' && type === STATEFUL_SET) return;
  if (rollout && start === 'canary' && skipsAnalysis(rollout, context)) {
    const how = isPodOwner ? `rolls ${what} to the new version` : `gives all traffic of ${what} to the new revision`;
    yield { kind: 'promotes', text: `${how}, which was not analysed` };
  } else if (start === 'canary' && type === STATEFUL_SET) {
    const isChanged = ({ original }: { original: string }): boolean => {
      const [old, next] = [base, context].map((one) =>
        one.index.get('core/ConfigMap', object.metadata.namespace, original),
      );
      return !hasSameData(old, next);
    };
    const text = rollout?.config?.some(isChanged)
      ? `rolls every pod of ${what} to the version that passed, the canary pods again since they read copies of its ConfigMaps`
      : `rolls the other pods of ${what} to the version that passed`;
    yield { kind: 'promotes', text };
  } else if (start === 'canary' && rollout?.router.type === 'gateway-route') {
    const again = rollout.config?.length
      ? ', and rolls it again, from the copies of its ConfigMaps to the originals'
      : '';
    yield { kind: 'promotes', text: `applies ${what}, which the runner has rolled to the version that passed${again}` };
  } else if (start === 'canary') {
    const text = isPodOwner
      ? `rolls ${what} to the version that passed, and then removes the canary`
      : `gives all traffic of ${what} to the revision that passed`;
    yield { kind: 'promotes', text };
  } else if (isNew && isPodOwner) yield restart(object, images);
  else if (isNew) {
    const name = textAt(object, 'spec', 'template', 'metadata', 'name');
    const share = type === KNATIVE_SERVICE ? shareOfLatest(object, name) : undefined;
    const gets =
      share === undefined ? '' : `, which gets ${share}% of the traffic${share === 100 ? ' with no canary' : ''}`;
    yield {
      kind: 'revision',
      text: `makes ${name ? `the revision ${name}` : 'a revision'} of ${what}${images}${gets}`,
    };
  } else if (configs.length > 0 && asksReloader(object)) {
    const text = `changes ${listed(configs.map(describe))}, for which Reloader may restart the pods of ${what} with no canary`;
    yield { kind: 'restarts', text };
  } else if (configs.length > 0) {
    yield {
      kind: 'keeps-pods',
      text: `changes ${listed(configs.map(describe))}, and does not restart the pods of ${what}`,
    };
  }

  if ([KNATIVE_SERVICE, KNATIVE_ROUTE].includes(type) && splitOf(before) !== splitOf(object) && !rollout && !canary) {
    yield { kind: 'traffic', text: `splits the traffic of ${what}: ${splitOf(object)} (was ${splitOf(before)})` };
  } else if (rollout && type === KNATIVE_SERVICE && rolloutOf(before, base) && tagList(before) !== tagList(object)) {
    yield { kind: 'traffic', text: `changes the tags of ${what}: ${tagList(object)} (was ${tagList(before)})` };
  }
}

function asksReloader(workload: KubeObject): boolean {
  return [
    mapAt(workload, 'metadata', 'annotations'),
    mapAt(workload, 'spec', 'template', 'metadata', 'annotations'),
  ].some((annotations) =>
    Object.entries(annotations ?? {}).some(([key, value]) => key.includes('reloader') && value !== 'false'),
  );
}

function tagList(service: KubeObject): string {
  const targets = listAt(service, 'spec', 'traffic');
  const described = tagsOf(service).map((tag) => {
    const revision = textAt(
      targets.find((one) => textAt(one, 'tag') === tag),
      'revisionName',
    );
    return revision ? `${tag} on ${revision}` : tag;
  });
  return described.sort().join(', ');
}

function restart(workload: KubeObject, images: string): Consequence {
  const what = describe(workload);
  if (at(workload, 'spec', 'paused') === true || textAt(workload, 'spec', 'updateStrategy', 'type') === 'OnDelete') {
    return {
      kind: 'keeps-pods',
      text: `changes the template of ${what}${images}, which does not replace its pods by itself`,
    };
  }
  const how = textAt(workload, 'spec', 'strategy', 'type') === 'Recreate' ? 'all at once, ' : '';
  return { kind: 'restarts', text: `restarts the pods of ${what}${images} ${how}with no canary` };
}

function flaggerRelease(
  canary: KubeObject,
  target: KubeObject,
  why: string,
  { index, cluster }: Comparison,
): Consequence {
  const what = `${workloadTitle(target)}${why}`;
  if (at(canary, 'spec', 'suspend') === true)
    return { kind: 'keeps-pods', text: `changes ${what}, which waits while ${describe(canary)} is suspended` };

  const { autoscaler, min, max } = scalingOf(target, index);
  const pods = autoscaler && target.kind === 'Deployment' ? { min: Math.max(min, 1), max } : undefined;
  const timeline = flaggerTimeline(canary, providerOf(canary, cluster), pods);
  if (timeline?.steps.length === 0) return { kind: 'restarts', text: `has Flagger promote ${what} with no analysis` };
  return {
    kind: 'canary',
    text: `starts Flagger's canary of ${what}${timeline ? '' : ', which never advances'}`,
    timeline,
  };
}

function shareOfLatest(service: KubeObject, revision: string | undefined): number {
  const targets = listAt(service, 'spec', 'traffic');
  const own = targets.filter((target) => (textAt(target, 'revisionName') ?? revision) === revision);
  return targets.length === 0 ? 100 : own.reduce<number>((sum, target) => sum + (numberAt(target, 'percent') ?? 0), 0);
}

function splitOf(object: KubeObject): string {
  const shares = listAt(object, 'spec', 'traffic').map((target) => {
    const [name, tag] = [
      textAt(target, 'revisionName') ?? textAt(target, 'configurationName') ?? 'latest',
      textAt(target, 'tag'),
    ];
    return `${numberAt(target, 'percent') ?? 0}% ${name}${tag ? ` as ${tag}` : ''}`;
  });
  return shares.join(', ') || '100% latest';
}
