import type { Fault } from '../../base/fault';
import { at, mapAt, toText } from '../../base/json';
import { stringifyJson } from '../../base/json-text';
import { suggest } from '../../base/suggest';
import { type KubeObject, typeOf } from '../../kube/object';
import { currentApiVersion, FLUX_SPEC_KEYS, FLUX_TYPES, FLUX_VERSIONS } from '../../systems/flux/kinds';
import { fluxMinor } from '../../systems/flux/version';
import { KNATIVE_SERVICE } from '../../systems/knative/names';
import type { Rule, RuleContext } from '../core/rule';

const DURATIONS = ['interval', 'retryInterval', 'timeout'];
const BOOLEANS = ['prune', 'wait', 'force', 'suspend', 'insecure'];

function partsOf({ apiVersion }: KubeObject): [group: string, version: string] {
  return [apiVersion.slice(0, apiVersion.indexOf('.')), apiVersion.slice(apiVersion.indexOf('/') + 1)];
}

const removedApiVersion: Rule = {
  id: 'flux/removed-api-version',
  severity: 'error',
  summary: 'A Flux object has an API version that Flux no longer serves.',
  types: FLUX_TYPES,
  *check(object, context) {
    const [group, version] = partsOf(object);
    const { gone = {} } = FLUX_VERSIONS[group] ?? {};
    const removedIn = Object.hasOwn(gone, version) ? gone[version] : undefined;
    const minor = fluxMinor(context);
    if (removedIn === undefined || (minor !== undefined && minor < removedIn)) return;
    yield {
      field: ['apiVersion'],
      severity: minor === undefined ? 'warning' : 'error',
      message: `Flux 2.${removedIn} removed ${version}. From then on it finds 'no matches for kind', and applies nothing in the same Kustomization.`,
      fix: `Use ${currentApiVersion(group, object.kind)}. 'flux migrate -f .' rewrites all files.`,
    };
  },
};

const invalidSpec: Rule = {
  id: 'flux/invalid-spec',
  severity: 'error',
  summary: 'A Flux object lacks a required field, has an unknown one, or has an invalid duration or boolean.',
  types: [...FLUX_SPEC_KEYS.keys()],
  *check(object, context) {
    const [group, version] = partsOf(object);
    const spec = mapAt(object, 'spec') ?? {};
    for (const key of DURATIONS) {
      const value = spec[key] ?? '0s';
      if (typeof value === 'string' && /^(\d+(\.\d+)?(ms|s|m|h))+$/.test(value)) continue;
      const text = toText(value);
      const [, days] = /^(\d+)d$/.exec(text) ?? [];
      const isPlain = /^\d+$/.test(text);
      const such = days ? `${Number(days) * 24}h` : isPlain ? `${text}s` : '10m';
      const fix = `Use the units ms, s, m and h, as in '${such}'.`;
      yield { field: ['spec', key], message: `Flux does not accept ${stringifyJson(value)} as a duration.`, fix };
    }
    for (const key of BOOLEANS) {
      if (typeof (spec[key] ?? false) === 'boolean') continue;
      const message = `Flux does not accept ${stringifyJson(spec[key])} as a boolean.`;
      yield { field: ['spec', key], message, fix: 'Write true or false, without quotes.' };
    }
    if (version === FLUX_VERSIONS[group]?.now) yield* checkKeys(object, context);
  },
};

function* checkKeys(object: KubeObject, context: RuleContext): Iterable<Fault> {
  const spec = mapAt(object, 'spec') ?? {};
  const { required = [], known = [] } = FLUX_SPEC_KEYS.get(typeOf(object)) ?? {};
  const misspelt = new Set<string | undefined>();
  for (const key of Object.keys(spec).filter((one) => spec[one] !== null && !known.includes(one))) {
    const meant = suggest(key, known);
    misspelt.add(meant);
    yield {
      field: ['spec', key],
      // A later Flux may have it.
      severity: meant || (fluxMinor(context) ?? 10) <= 9 ? 'error' : 'warning',
      message: `A ${object.kind} has no '${key}' as of Flux 2.9, so the dry run fails.`,
      fix: meant ? `Did you mean '${meant}'?` : 'Remove it, or check its indentation.',
    };
  }

  // A Kustomization outside these files may add the field with a patch.
  const isFinal = context.appliedBy(object) !== undefined || context.files?.rootOf(object) !== undefined;
  for (const key of required.filter((one) => (at(spec, one) ?? undefined) === undefined && !misspelt.has(one))) {
    const message = `A ${object.kind} needs '${key}', so the dry run fails.`;
    yield { field: ['spec', key], severity: isFinal ? 'error' : 'warning', message, fix: `Add 'spec.${key}'.` };
  }
}

const commonLabels: Rule = {
  id: 'flux/selector-on-knative-service',
  severity: 'error',
  summary: "kustomize's `commonLabels` has given a Knative Service a selector, as if it were a core Service.",
  types: [KNATIVE_SERVICE],
  *check(service) {
    if (!mapAt(service, 'spec', 'selector')) return;
    yield {
      field: ['spec', 'selector'],
      message: "A Knative Service has no 'spec.selector', so the dry run fails. kustomize adds one for 'commonLabels'.",
      fix: "In kustomization.yaml use 'labels' without 'includeSelectors', or else remove the selector.",
    };
  },
};

export const kindRules: readonly Rule[] = [removedApiVersion, invalidSpec, commonLabels];
