import { crc32 } from 'node:zlib';
import type { Fault } from '../../base/fault';
import { at, type FieldPath, mapAt, textAt } from '../../base/json';
import { stringifyJson } from '../../base/json-text';
import { type KubeObject, typeOf } from '../../kube/object';
import type { ObjectIndex } from '../../kube/object-index';
import { FEATURES, type Feature, type FeatureValue, featureValue, valuesOf } from '../../systems/knative/features';
import { EXAMPLE_CHECKSUM, OPERATOR_SERVING } from '../../systems/knative/names';
import type { KnativeLimits } from '../../systems/knative/settings';
import type { Rule, RuleContext } from '../core/rule';

const FLAG_HOLDERS = ['core/ConfigMap', OPERATOR_SERVING];

/** Where an object holds Serving's feature flags, if it does. */
function flagsPath(object: KubeObject): FieldPath | undefined {
  if (typeOf(object) === 'core/ConfigMap') return object.metadata.name === 'config-features' ? ['data'] : undefined;
  return ['features', 'config-features'].map((key) => ['spec', 'config', key]).find((path) => mapAt(object, ...path));
}

function understood(feature: Feature, given: string | undefined): FeatureValue | undefined {
  return valuesOf(feature).find((value) => value.toLowerCase() === given?.toLowerCase());
}

/** The flags that the objects themselves set. */
function flagsInGit(index: ObjectIndex): Map<Feature, FeatureValue> {
  const flags = new Map<Feature, FeatureValue>();
  for (const object of FLAG_HOLDERS.flatMap((type) => index.ofType(type))) {
    const path = flagsPath(object);
    for (const feature of path ? FEATURES : []) {
      const value = understood(feature, textAt(object, ...(path ?? []), feature));
      if (value) flags.set(feature, value);
    }
  }
  return flags;
}

/** The value of a flag: from the cluster's settings, or else from Git, or else Knative's default. */
export function flagOf({ cluster, index }: RuleContext, feature: Feature): FeatureValue {
  const features = cluster.knative?.features;
  return features?.[feature] ?? index.derive(flagsInGit).get(feature) ?? featureValue(features, feature);
}

/** The finding for relying on a flag that is off: an error where the cluster's flags are known, and else a warning. */
export function flagIsOff(context: RuleContext, field: FieldPath, feature: Feature, effect: string): Fault {
  const isKnown = context.cluster.knative?.features !== undefined;
  const state = isKnown ? `is '${flagOf(context, feature)}' on this cluster` : 'is not known to be';
  return {
    field,
    severity: isKnown ? 'error' : 'warning',
    message: `${effect} unless the feature flag '${feature}' is enabled, and it ${state}.`,
    fix: "Enable it in Knative's 'config-features' and declare it in 'cluster.knative.features', or remove what needs it.",
  };
}

/** The finding for exceeding a limit: an error where the cluster's limits are known, and else a warning. */
export function beyondLimit(
  { cluster }: RuleContext,
  field: FieldPath,
  what: string,
  limit: keyof KnativeLimits,
): Fault {
  const isKnown = cluster.knative?.limits !== undefined;
  return {
    field,
    severity: isKnown ? 'error' : 'warning',
    message: `${isKnown ? 'This cluster' : 'With its default settings, Knative'} refuses ${what}.`,
    fix: `Change the value, or change the cluster's setting and declare it in 'cluster.knative.limits.${limit}'.`,
  };
}

export const flagValueIgnored: Rule = {
  id: 'knative/flag-value-ignored',
  severity: 'error',
  summary: 'A feature flag has a value that Knative silently ignores, such as "true".',
  types: FLAG_HOLDERS,
  *check(object) {
    const path = flagsPath(object);
    if (!path) return;
    for (const feature of FEATURES) {
      const value = at(object, ...path, feature) ?? undefined;
      const given = typeof value === 'string' ? value : stringifyJson(value);
      if (value === undefined || understood(feature, given)) continue;
      const kept = featureValue(undefined, feature);
      const isHarmless = given.toLowerCase() === (kept === 'enabled' ? 'true' : 'false');
      yield {
        field: [...path, feature],
        severity: isHarmless ? 'warning' : 'error',
        message: `Knative ignores the value '${given}', so '${feature}' stays ${kept}.`,
        fix: `Use one of: ${valuesOf(feature).join(', ')}.`,
      };
    }
  },
};

// https://github.com/knative/serving/issues/3629
export const exampleEdited: Rule = {
  id: 'knative/example-edited',
  severity: 'warning',
  summary: "A setting is changed inside the `_example` of one of Knative's ConfigMaps, where it has no effect.",
  types: ['core/ConfigMap'],
  *check(config) {
    const field = ['data', '_example'];
    const example = textAt(config, ...field);
    const stated = textAt(config, 'metadata', 'annotations', EXAMPLE_CHECKSUM);
    if (example === undefined || stated === undefined) return;
    // Knative replaces each run of line breaks with a backslash and an n.
    if (crc32(example.trim().replace(/(\r?\n)+/g, '\\n')) === Number.parseInt(stated, 16)) return;
    yield {
      field,
      message:
        "'_example' no longer matches its checksum. Knative reads no setting from it, and its webhook refuses the edit.",
      fix: "Restore the example, and put the setting directly under 'data'.",
    };
  },
};
