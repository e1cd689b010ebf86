import { isDeepStrictEqual } from 'node:util';
import { at, isMap, type Json, type JsonObject, listAt, mapAt, numberAt, textAt } from '../base/json';
import { parseJson, stringifyJson } from '../base/json-text';
import { PREFIX } from '../base/names';
import { ownedPart } from '../kube/compare';
import type { KubeObject } from '../kube/object';
import { essence, storedData, storedPod } from '../kube/stored';
import { FLUX_MANAGER } from '../systems/flux/names';
import { KNATIVE_API } from '../systems/knative/names';
import { storedRevision } from '../systems/knative/stored-revision';
import type { RolloutBase } from './rollout-plan';

// A target that comes under a rollout for the first time carries no version. The runner and `plan` compare it with
// the commit instead.

/**
 * Whether a target already runs this template, but for our own marks: the commit adds, changes and removes nothing.
 * In an adoption labels do not count, since they often name the tool or the chart, and no canary is possible.
 */
export function runsTemplate(
  live: KubeObject,
  { template, knative }: Pick<RolloutBase, 'template' | 'knative'>,
  isAdoption = false,
): boolean {
  const withDefaults = (one: JsonObject): Json | undefined =>
    live.apiVersion === KNATIVE_API ? storedRevision({ ...live, spec: { template: one } }, knative) : storedPod(one);
  const sections = isAdoption ? ['annotations'] : ['annotations', 'labels'];
  const comparable = (one: Json | undefined): JsonObject => normalized(one, sections);
  const wanted = comparable(template);
  return (
    servesOwnTemplate(live) &&
    covers(withDefaults(comparable(at(live, 'spec', 'template'))), essence(wanted)) &&
    replacedParts(live).every((part) => covers(withDefaults(wanted), essence(comparable(at(part, 'spec', 'template')))))
  );
}

export function hasSameData(one: KubeObject | undefined, other: KubeObject | undefined): boolean {
  return one !== undefined && other !== undefined && isDeepStrictEqual(storedData(one), storedData(other));
}

/** A Knative Service can hold a template while an older revision serves. */
function servesOwnTemplate(live: KubeObject): boolean {
  const own = textAt(live, 'spec', 'template', 'metadata', 'name');
  return listAt(live, 'spec', 'traffic').every(
    (entry) => !numberAt(entry, 'percent') || (textAt(entry, 'revisionName') ?? own) === own,
  );
}

/** What Flux removes if the commit lacks it: its own fields and kubectl's. What admission or a controller added stays. */
function replacedParts(live: KubeObject): (Json | undefined)[] {
  const entries = listAt(live, 'metadata', 'managedFields');
  if (entries.length === 0) return [live];
  return entries.flatMap((entry) => {
    const manager = textAt(entry, 'manager') ?? '';
    const isReplaced = [FLUX_MANAGER, 'before-first-apply'].includes(manager) || manager.startsWith('kubectl');
    return isReplaced ? [ownedPart(live, mapAt(entry, 'fieldsV1') ?? {})] : [];
  });
}

/** A zero in these fields means the same as no value. */
const UNSET_WHEN_ZERO = /^((initialDelay|period|timeout)Seconds|(success|failure)Threshold|hostPort|port|divisor)$/;
const RESTARTED_AT = 'kubectl.kubernetes.io/restartedAt';

/** A copy of a template without a revision's name, our own marks, and the differences in spelling that are not stored. */
function normalized(template: Json | undefined, sections: readonly string[]): JsonObject {
  const theirs = (section: string): JsonObject =>
    Object.fromEntries(
      Object.entries(mapAt(template, 'metadata', section) ?? {}).filter(
        ([key]) => !key.startsWith(PREFIX) && key !== RESTARTED_AT,
      ),
    );
  const { serviceAccount, ...pod } = mapAt(template, 'spec') ?? {};
  const spec: JsonObject = parseJson(
    stringifyJson({ serviceAccountName: serviceAccount, ...pod }, (key, value) =>
      (value === 0 || value === '0') && UNSET_WHEN_ZERO.test(key) ? undefined : value,
    ),
  );
  return { metadata: Object.fromEntries(sections.map((section) => [section, theirs(section)])), spec };
}

/** Whether `whole` has all of `part`. A `false` or a zero counts, since it can switch off a default. */
function covers(whole: Json | undefined, part: Json | undefined): boolean {
  if (Array.isArray(part))
    return (
      Array.isArray(whole) && whole.length === part.length && part.every((item, place) => covers(whole[place], item))
    );
  if (isMap(part)) return Object.entries(part).every(([key, value]) => covers(at(whole, key), value));
  return part === undefined || part === null || whole === part;
}
