import { ApiObject } from 'cdk8s';
import type { IConstruct } from 'constructs';
import { at, type FieldPath, findField, formatPath, textAt } from '../../lib/base/json';
import { exactInteger } from '../../lib/base/json-text';
import type { KubeObject } from '../../lib/kube/object';
import { mayShow } from '../../lib/kube/secret-values';
import { FILL_IMAGES } from './images';
import { notesOn } from './notes';
import { rendererOf } from './renderer';
import type { SynthFinding } from './synth-error';

/** A plain object, and the construct that it came from. */
export interface Entry {
  readonly object: KubeObject;
  readonly source: IConstruct;
}

export interface Collected {
  readonly entries: readonly (Entry & { readonly source: ApiObject })[];
  readonly findings: readonly SynthFinding[];
}

/** Renders each object of an app once, and gathers the findings that constructs reported. */
export function collect(constructs: readonly IConstruct[]): Collected {
  const entries: (Entry & { source: ApiObject })[] = [];
  const failures: SynthFinding[] = [];
  for (const source of constructs) {
    if (!ApiObject.isApiObject(source)) continue;
    const rendered = render(source);
    if ('object' in rendered) entries.push({ object: rendered.object, source });
    else failures.push({ rule: 'synth/cannot-render', severity: 'error', path: source.node.path, ...rendered });
  }
  // Read last, since rendering can report too.
  return { entries, findings: [...findingsOn(constructs), ...failures] };
}

/** What these constructs have reported so far. */
export function findingsOn(constructs: readonly IConstruct[]): SynthFinding[] {
  return constructs
    .map((construct) => notesOn(construct).findings)
    .filter((found) => found !== undefined)
    .flat();
}

const IDENTITY = [['apiVersion'], ['kind'], ['metadata', 'name']];

/** An object as it gets written, or why it cannot be. */
export function render(
  source: ApiObject,
): { object: KubeObject } | Pick<SynthFinding, 'prop' | 'value' | 'message' | 'fix'> {
  let object: KubeObject;
  try {
    object = rendererOf(source)();
  } catch (error) {
    // A failed JSON patch goes on to print the whole object, which may hold secrets.
    const [cause] = String(error instanceof Error ? error.message : error).split('\n');
    return {
      message: `cdk8s cannot turn this object into YAML: ${cause?.replace(/^Failed serializing .*?': (Error: )?/, '')}`,
      fix: 'Use plain data only, and check that the parent of each path in its JSON patches exists.',
    };
  }

  for (const field of IDENTITY) {
    if (textAt(object, ...field)) continue;
    const fix = 'Set it to a non-empty string.';
    return { prop: formatPath(field), value: at(object, ...field), message: 'Every object needs this field.', fix };
  }
  const { namespace } = object.metadata;
  if (namespace !== undefined && typeof namespace !== 'string') {
    return {
      prop: 'metadata.namespace',
      value: namespace,
      message: 'The namespace is not a string.',
      fix: 'Give a string.',
    };
  }

  FILL_IMAGES.get(source.node.root)?.(object, source, false);
  const field = firstNotJson(object);
  if (!field) return { object };
  return {
    prop: formatPath(field),
    value: valueToShow(object, field),
    message: 'This value cannot be represented in JSON, which Kubernetes requires.',
    fix: 'Give a finite number, an integer of at most 64 bits, valid Unicode text, a boolean, a list or a plain object.',
  };
}

/** The value of a field for a message, which ends up in CI logs: never that of a Secret's data. */
export function valueToShow(object: KubeObject, field: FieldPath): unknown {
  return field.length > 0 && mayShow(object, field) ? at(object, ...field) : undefined;
}

/** On the way, it turns each bigint that a number can hold into one, so that `3n` is judged and hashed as `3` is. */
function firstNotJson(object: KubeObject): FieldPath | undefined {
  for (;;) {
    const field = findField(object, (key, value) => !isJson(key) || !isJson(value))?.field;
    const value = field && at(object, ...field);
    if (!field || typeof value !== 'bigint' || !isJson(field.at(-1))) return field;
    if (BigInt.asIntN(64, value) !== value && BigInt.asUintN(64, value) !== value) return field;
    Object(at(object, ...field.slice(0, -1)))[field.at(-1) ?? ''] = Number(value);
  }
}

function isJson(value: unknown): boolean {
  if (typeof value === 'string') return value.isWellFormed();
  if (typeof value === 'number') return Number.isFinite(value);
  if (typeof value === 'bigint') return exactInteger(value) === value;
  return value === undefined || typeof value === 'boolean' || typeof value === 'object';
}
