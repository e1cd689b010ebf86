import { at, textAt } from '../../base/json';
import type { Change } from '../../diff/changes';
import { formerOwner, isForced, isPruned } from '../../diff/commits';
import { immutableChange } from '../../kube/immutable';
import { describe, type KubeObject, typeOf } from '../../kube/object';
import { ROLE } from '../../protocol/conventions';
import type { HistoryContext } from '../../rules/history/history-rule';
import { targetNameOf } from '../../systems/flagger/canary';
import { CANARY } from '../../systems/flagger/names';
import { HELM_RELEASE } from '../../systems/flux/names';
import { isLeftAlone } from '../../systems/flux/policy';
import { KNATIVE_CONFIGURATION, KNATIVE_SERVICE } from '../../systems/knative/names';
import { type Consequence, nameOf } from './consequence';

/** What is lost besides the object itself. */
const ALSO_DELETED: Readonly<Record<string, string>> = {
  'core/Namespace': 'everything in it',
  'core/PersistentVolumeClaim': "its data, unless the volume's reclaim policy is Retain",
  'apiextensions.k8s.io/CustomResourceDefinition': 'every object of its kind',
  [HELM_RELEASE]: 'everything that it installed',
  [KNATIVE_SERVICE]: 'all its revisions',
  [KNATIVE_CONFIGURATION]: 'all its revisions',
  [CANARY]: 'the primary and the Services that Flagger made',
};

/** What a change of one object does, beyond its pods and its traffic. */
export function* objectEffects(change: Change, context: HistoryContext): Iterable<Consequence> {
  for (const effect of effectsOf(change, context)) yield { object: nameOf(change.object), ...effect };
}

function* effectsOf({ action, object, before, fields }: Change, context: HistoryContext): Iterable<Consequence> {
  const { base } = context;
  const [type, what] = [typeOf(object), describe(object)];
  // Jobs that run from a template are described by the runner's effects.
  const isTemplate = object.metadata.labels?.[ROLE] === 'template';

  if (action === 'leave')
    yield { kind: 'leaves', text: `leaves ${what} in the cluster, where Flux no longer manages it` };
  else if (action === 'prune') {
    const verb = isPruned(object, base, context) ? 'deletes' : 'removes from Git, and deletes if prune is on,';
    const along = ALSO_DELETED[type] ? `, and with it ${ALSO_DELETED[type]}` : '';
    if (!isTemplate) yield { kind: 'prunes', text: `${verb} ${what}${along}` };
  } else if (action !== 'update' || !before) {
    if (runs(object) && !isTemplate)
      yield { kind: 'job', text: `runs ${what}, in parallel with everything else that is applied` };
    if (type === CANARY)
      yield {
        kind: 'creates',
        text: `has Flagger take over ${targetNameOf(object)}, whose first version is not analysed`,
      };
  } else if (isLeftAlone(object)) {
    yield { kind: 'leaves', text: `does not apply the change of ${what}, which is marked to be left alone` };
  } else {
    const old = formerOwner(object, base, context);
    if (old) yield { kind: 'adopts', text: `takes ${what} over from ${describe(old)}` };

    const fixed = immutableChange(before, object);
    if (fixed && isForced(object, before, context)) {
      yield {
        kind: 'recreates',
        text: `deletes and re-creates ${what}${runs(object) ? ', which runs again' : ''}: ${fixed.label} is immutable`,
      };
    } else if (fixed)
      yield {
        kind: 'immutable',
        text: `fails on ${what}, whose ${fixed.label} is immutable; later steps wait for a fix`,
      };
    else if (runs(object) && !runs(before)) yield { kind: 'job', text: `lets ${what} run` };

    if (type === HELM_RELEASE && fields.some(({ field }) => /^spec\.(chart|values|postRenderers)/.test(field))) {
      const [from, to] = [before, object].map((one) => textAt(one, 'spec', 'chart', 'spec', 'version'));
      const versions = from !== to && to ? ` to chart ${to}` : '';
      yield { kind: 'helm', text: `upgrades ${what}${versions}; what the chart then changes is not seen here` };
    }
  }
}

function runs(object: KubeObject): boolean {
  return typeOf(object) === 'batch/Job' && at(object, 'spec', 'suspend') !== true;
}
