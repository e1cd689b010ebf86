import { differences } from '../base/differences';
import { at, textAt } from '../base/json';
import type { Change } from '../diff/changes';
import { counterpart, formerOwner, isForced, isPruned } from '../diff/commits';
import { changedValues, givesOtherFiles, sourceFor } from '../diff/inputs';
import { immutableChange } from '../kube/immutable';
import { describe, type KubeObject, typeOf } from '../kube/object';
import { ROLE } from '../protocol/conventions';
import { targetNameOf } from '../systems/flagger/canary';
import { CANARY } from '../systems/flagger/names';
import { takenOverBy } from '../systems/flagger/take-over';
import { HELM_RELEASE } from '../systems/flux/names';
import { isLeftAlone } from '../systems/flux/policy';
import { KNATIVE_CONFIGURATION, KNATIVE_SERVICE } from '../systems/knative/names';
import type { Comparison } from './comparison';
import { type Consequence, listed, nameOf } from './consequence';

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

/** The fields of a HelmRelease that decide what its chart installs, and where. */
const RENDERED = /^(chart|values|postRenderers|commonMetadata|releaseName|targetNamespace|storageNamespace)/;

/** What a change of one object does, beyond its pods and its traffic. */
export function* objectEffects(change: Change, context: Comparison): Iterable<Consequence> {
  for (const effect of effectsOf(change, context)) yield { object: nameOf(change.object), ...effect };
}

function* effectsOf({ action, object, before }: Change, context: Comparison): Iterable<Consequence> {
  const { base } = context;
  const [type, what] = [typeOf(object), describe(object)];
  // Jobs that run from a template are described by the runner's effects.
  const isTemplate = object.metadata.labels?.[ROLE] === 'template';
  const canary = takenOverBy(object, base.index);

  if (canary && (action === 'leave' || action === 'update')) {
    const how = action === 'leave' ? `leaves ${what} in the cluster` : `does not apply the change of ${what}`;
    yield {
      kind: 'leaves',
      text: `${how}: Flagger manages it for ${describe(canary)}, and has marked it for Flux to leave alone`,
    };
  } else if (action === 'leave')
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
      if (!isTemplate)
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
  }
}

/** Helm upgrades a release for a change of its chart or its values, wherever those are written. */
export function* helmEffects(release: KubeObject, context: Comparison): Iterable<Consequence> {
  const { base } = context;
  const before = counterpart(release, context) === release && counterpart(release, base);
  if (!before) return;
  const source = sourceFor(release, context);
  const chart = source && givesOtherFiles(source, base) ? source : undefined;
  const inputs = [...(chart ? [chart] : []), ...changedValues(release, base, context)];
  const isEdited =
    !isLeftAlone(release) && differences(before.spec, release.spec).some(({ field }) => RENDERED.test(`${field[0]}`));
  if (!isEdited && inputs.length === 0) return;

  const [from, to] = [before, release].map((one) => textAt(one, 'spec', 'chart', 'spec', 'version'));
  const version = from !== to ? to : (textAt(chart, 'spec', 'ref', 'tag') ?? textAt(chart, 'spec', 'version'));
  const why = version ? ` to chart ${version}` : isEdited ? '' : ` (for ${listed(inputs.map(describe))})`;
  const text = `upgrades ${describe(release)}${why}; what the chart then changes is not seen here`;
  yield { kind: 'helm', text, object: nameOf(release) };
}

function runs(object: KubeObject): boolean {
  return typeOf(object) === 'batch/Job' && at(object, 'spec', 'suspend') !== true;
}
