import type { Fault } from '../../base/fault';
import { formatPath } from '../../base/json';
import { append } from '../../base/maps';
import { type KubeObject, typeOf } from '../../kube/object';
import { FLUX_TYPES } from '../../systems/flux/kinds';
import type { Rule, RuleContext } from '../core/rule';
import { builtInShapes } from './schemas/built-in';
import { guessAt } from './schemas/guess';
import { builtInShapeOf, definitionsOf, type FoundDefinitions } from './schemas/lookup';
import { effectOfUnknownField, isNeverApplied, isRemovedByFlux, REFUSED, severityOfWrongType } from './schemas/outcome';
import { type Mismatch, mismatchesIn } from './schemas/walk';
import { type Origin, unknownField, wrongType } from './schemas/wording';

type Id = 'kubernetes/unknown-field' | 'kubernetes/wrong-type' | 'kubernetes/unserved-version';
type Found = readonly [Id, Fault];

function builtInOrigin(object: KubeObject): Origin {
  const name = `in Kubernetes ${builtInShapes().table.kubernetes}`;
  return { name, isExact: false, isCrd: false, effect: effectOfUnknownField(object) };
}

function faultsOf(object: KubeObject, mismatches: readonly Mismatch[], origin: Origin, context: RuleContext): Found[] {
  return mismatches.flatMap((mismatch): Found[] => {
    const { levels, value, expected } = mismatch;
    const field = levels.map(({ step }) => step);
    if (isRemovedByFlux(field, value)) return [];
    if (!expected)
      return [['kubernetes/unknown-field', unknownField(field, guessAt(mismatch, builtInShapes()), origin)]];

    const severity = severityOfWrongType(object, mismatch, origin.isCrd, context.appliedBy(object) !== undefined);
    return severity ? [['kubernetes/wrong-type', { ...wrongType(field, value, expected, severity), severity }]] : [];
  });
}

function customFaults(object: KubeObject, { candidates, isApplied }: FoundDefinitions, context: RuleContext): Found[] {
  const version = object.apiVersion.slice(object.apiVersion.indexOf('/') + 1);
  const [closest] = candidates
    .flatMap((definition) => definition.shapeOf(version) ?? [])
    .map((shape) => mismatchesIn(object, shape) ?? [])
    .sort((a, b) => a.length - b.length);
  const origin = { name: `in the CRD of ${object.kind}`, isExact: isApplied, isCrd: true, effect: REFUSED };
  if (closest) return faultsOf(object, closest, origin, context);

  const served = [...new Set(candidates.flatMap((definition) => definition.served))];
  // Flux's own kinds have a rule that knows which release removed each version.
  const isKnownBetter = !isApplied && FLUX_TYPES.includes(typeOf(object));
  if (served.length === 0 || version.includes('${') || isKnownBetter) return [];
  const fault: Fault = {
    field: ['apiVersion'],
    severity: isApplied ? 'error' : 'warning',
    message: `The CRD of ${object.kind} does not serve ${version}, so a cluster with that CRD finds 'no matches for kind'.`,
    fix: `Use a version that it serves: ${served.join(', ')}.`,
  };
  return [['kubernetes/unserved-version', fault]];
}

/** The faults of all objects, from one walk of each that the rules below share. */
function survey(context: RuleContext): ReadonlyMap<KubeObject, readonly Found[]> {
  const byObject = new Map<KubeObject, Found[]>();
  for (const object of context.index.objects) {
    const definitions = definitionsOf(object, context);
    const custom = definitions ? customFaults(object, definitions, context) : [];
    if (custom.length > 0) byObject.set(object, custom);

    // Knative's CRD leaves parts of the pod open, so the pod's own schema is used too.
    const shape = builtInShapeOf(object);
    const mismatches = shape && mismatchesIn(object, shape);
    if (!mismatches) continue;
    const reported = new Set(custom.map(([, { field }]) => formatPath(field)));
    for (const found of faultsOf(object, mismatches, builtInOrigin(object), context)) {
      if (!reported.has(formatPath(found[1].field))) append(byObject, object, found);
    }
  }
  for (const object of byObject.keys()) if (isNeverApplied(object)) byObject.delete(object);
  return byObject;
}

const surveys = new WeakMap<RuleContext, ReturnType<typeof survey>>();
const NONE: readonly Fault[] = [];

function fieldRule(id: Id, summary: string): Rule {
  return {
    id,
    severity: 'error',
    summary,
    types: 'all',
    isFallback: true,
    check(object, context) {
      const byObject = surveys.get(context) ?? survey(context);
      surveys.set(context, byObject);
      return byObject.get(object)?.flatMap(([rule, fault]) => (rule === id ? fault : [])) ?? NONE;
    },
  };
}

export const fieldRules: readonly Rule[] = [
  fieldRule('kubernetes/unknown-field', "A field is misspelt, at the wrong level, or not in its kind's schema."),
  fieldRule('kubernetes/wrong-type', "A value has another type than its kind's schema asks for."),
  fieldRule('kubernetes/unserved-version', 'A custom resource has an API version that its CRD does not serve.'),
];
