import type { Fault } from '../../base/fault';
import { type FieldPath, formatPath, isSet, type Json } from '../../base/json';
import { append } from '../../base/maps';
import { type KubeObject, typeOf } from '../../kube/object';
import { resolvePlain } from '../../yaml/read-scalar';
import type { Rule, RuleContext } from '../core/rule';
import { builtInShapes } from './schemas/built-in';
import { guessAt } from './schemas/guess';
import { builtInShapeOf, definitionsOf, type FoundDefinitions } from './schemas/lookup';
import { type Mismatch, mismatchesIn } from './schemas/walk';
import { type Origin, unknownField, wrongType } from './schemas/wording';

type Id = 'kubernetes/unknown-field' | 'kubernetes/wrong-type' | 'kubernetes/unserved-version';
type Found = readonly [Id, Fault];

const REFUSED = 'the API server refuses the object';

/**
 * Flux reads a built-in kind into its Go type before it applies it, which loses the fields that the type lacks. It
 * does not do so for these.
 */
const APPLIED_AS_WRITTEN = /^(rbac\.authorization\.k8s\.io\/(Cluster)?Role$|api(extensions|registration)\.|serving\.)/;

function builtInOrigin(object: KubeObject): Origin {
  const effect = APPLIED_AS_WRITTEN.test(typeOf(object)) ? REFUSED : 'Flux silently drops it, and kubectl refuses it';
  return { name: `in Kubernetes ${builtInShapes().table.kubernetes}`, isExact: false, effect };
}

/** Decryption removes `sops`. kustomize removes an object's labels or annotations if it has none, as in `labels: []`. */
function isRemovedByFlux(field: FieldPath, value: Json): boolean {
  return field[0] === 'sops' || (/^metadata\.(labels|annotations)$/.test(formatPath(field)) && !isSet(value));
}

function faultsOf(object: KubeObject, mismatches: readonly Mismatch[], origin: Origin, context: RuleContext): Found[] {
  return mismatches.flatMap((mismatch): Found[] => {
    const { levels, value, expected } = mismatch;
    const field = levels.map(({ step }) => step);
    if (isRemovedByFlux(field, value)) return [];
    if (!expected)
      return [['kubernetes/unknown-field', unknownField(field, guessAt(mismatch, builtInShapes()), origin)]];

    // kubectl and Helm take `yes` for a boolean and leave out a null, so either fails only where Flux applies it.
    const isBoolean = expected.type === 'boolean' && typeof value === 'string' && /^[yno]/i.test(value);
    const passesKubectl = value === null || (isBoolean && typeof resolvePlain(value, 'kubectl') === 'boolean');
    const severity = passesKubectl && !context.appliedBy(object) ? 'warning' : 'error';
    return [['kubernetes/wrong-type', { ...wrongType(field, value, expected), severity }]];
  });
}

function customFaults(object: KubeObject, { candidates, isApplied }: FoundDefinitions, context: RuleContext): Found[] {
  const version = object.apiVersion.slice(object.apiVersion.indexOf('/') + 1);
  const [closest] = candidates
    .flatMap((definition) => definition.shapeOf(version) ?? [])
    .map((shape) => mismatchesIn(object, shape) ?? [])
    .sort((a, b) => a.length - b.length);
  const origin = { name: `in the CRD of ${object.kind}`, isExact: isApplied, effect: REFUSED };
  if (closest) return faultsOf(object, closest, origin, context);

  const served = [...new Set(candidates.flatMap((definition) => definition.served))];
  if (served.length === 0 || version.includes('${')) return [];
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

    // Knative's CRD leaves parts of the pod open, and its webhook then refuses what a pod cannot have.
    const shape = builtInShapeOf(object);
    const mismatches = shape && mismatchesIn(object, shape);
    if (!mismatches) continue;
    const reported = new Set(custom.map(([, { field }]) => formatPath(field)));
    for (const found of faultsOf(object, mismatches, builtInOrigin(object), context)) {
      if (!reported.has(formatPath(found[1].field))) append(byObject, object, found);
    }
  }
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
