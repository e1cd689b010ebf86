import type { Fault } from '../../base/fault';
import { contentHash } from '../../base/hash';
import { at, type FieldPath, mapAt } from '../../base/json';
import {
  isDns1035Label,
  isDnsLabel,
  isDnsSubdomain,
  isLabelValue,
  isQualifiedName,
  MAX_LABEL,
  toKebabCase,
} from '../../base/names';
import { describe, type KubeObject, typeOf } from '../../kube/object';
import { podTemplatePath } from '../../kube/pod-template';
import { scopeOf } from '../../kube/scope';
import { KUSTOMIZATION } from '../../systems/flux/names';
import { isLeftAlone } from '../../systems/flux/policy';
import { KNATIVE_CONFIGURATION, KNATIVE_ROUTE, KNATIVE_SERVICE } from '../../systems/knative/names';
import type { Rule } from '../core/rule';

const duplicateObject: Rule = {
  id: 'kubernetes/duplicate-object',
  severity: 'error',
  summary: 'Two manifests describe one object, so the build fails or two Kustomizations fight over it.',
  types: 'all',
  *check(object, { index, appliedBy, files }) {
    const first = index.get(typeOf(object), object.metadata.namespace, object.metadata.name);
    if (!first || first === object) return;
    const field = ['metadata', 'name'];
    const fix = 'Remove one of them, or give it another name or namespace.';
    const [one, other] = [appliedBy(first), appliedBy(object)];
    if (!files || one === other) {
      yield { field, message: `${describe(object)} is declared more than once.`, fix };
      return;
    }

    if ([first, object].some(isLeftAlone)) return;
    const owners = [one, other].map((owner) => (owner ? `'${owner.metadata.name}'` : 'whatever applies its file'));
    // Labels change back and forth, as Flux's own do, and that harms nothing.
    const hashOf = (copy: KubeObject): string => contentHash({ ...copy, metadata: { ...copy.metadata, labels: {} } });
    const isSame = hashOf(first) === hashOf(object);
    const effect = isSame
      ? 'Neither waits for the other, and it is pruned when it is removed from the one that applied it last'
      : "They differ, so each undoes the other's changes";
    const severity = isSame || !one || !other || object.kind === 'Namespace' ? 'warning' : 'error';
    const message = `${describe(object)} is applied by ${owners.join(' and by ')}. ${effect}.`;
    // Two Kustomizations that share many objects have one folder or file in common.
    yield { field, severity, message, fix, cause: isSame ? owners.toSorted().join() : undefined };
  },
};

interface NameForm {
  isValid(name: string): boolean;
  readonly expected: string;
}

const SUBDOMAIN: NameForm = {
  isValid: isDnsSubdomain,
  expected: "at most 253 lower-case letters, digits, '-' and '.'",
};
const LABEL: NameForm = { isValid: isDnsLabel, expected: "at most 63 lower-case letters, digits and '-'" };
const SERVICE: NameForm = {
  isValid: isDns1035Label,
  expected: "at most 63 lower-case letters, digits and '-', starting with a letter",
};
const upTo = (length: number): NameForm => ({
  isValid: (name) => name.length <= length && isDnsSubdomain(name),
  expected: `at most ${length} lower-case letters, digits, '-' and '.'`,
});

const NAME_FORMS: ReadonlyMap<string, NameForm> = new Map([
  ['core/Namespace', LABEL],
  ['core/Service', SERVICE],
  ['apps/StatefulSet', LABEL],
  ['batch/Job', upTo(MAX_LABEL)],
  ['batch/CronJob', upTo(52)],
  // Flux puts this name in a label of every object that it applies.
  [KUSTOMIZATION, upTo(MAX_LABEL)],
  [KNATIVE_SERVICE, SERVICE],
  [KNATIVE_ROUTE, SERVICE],
  [KNATIVE_CONFIGURATION, SERVICE],
]);

const invalidName: Rule = {
  id: 'kubernetes/invalid-name',
  severity: 'error',
  summary: 'The API server rejects the name or the namespace of an object.',
  types: 'all',
  *check(object) {
    const { name, namespace } = object.metadata;
    if (namespace !== undefined && !LABEL.isValid(namespace)) yield nameFault('namespace', namespace, LABEL);

    // RBAC and kinds that we do not know allow more characters in names, such as `system:viewer`.
    const type = typeOf(object);
    const form = NAME_FORMS.get(type) ?? (scopeOf(type) && !type.startsWith('rbac.') ? SUBDOMAIN : undefined);
    if (form && !form.isValid(name)) yield nameFault('name', name, form);
  },
};

function nameFault(key: string, name: string, { isValid, expected }: NameForm): Fault {
  const suggested = toKebabCase(name);
  return {
    field: ['metadata', key],
    message: `'${name}' is not a valid ${key} for this kind of object.`,
    fix: `Use ${expected}${isValid(suggested) ? `, such as '${suggested}'` : ''}.`,
  };
}

const invalidMetadata: Rule = {
  id: 'kubernetes/invalid-metadata',
  severity: 'error',
  summary: 'The API server rejects a label or an annotation.',
  types: 'all',
  *check(object) {
    if (object.metadata.labels || object.metadata.annotations) yield* checkMetadata(object, ['metadata']);
    const template = podTemplatePath(object);
    if (template) yield* checkMetadata(object, [...template, 'metadata']);
  },
};

function* checkMetadata(object: KubeObject, path: FieldPath): Iterable<Fault> {
  const metadata = at(object, ...path);
  for (const section of ['labels', 'annotations']) {
    const map = mapAt(metadata, section);
    for (const key in map) {
      const value = map[key];
      const field = path.concat(section, key);
      if (!isQualifiedName(section === 'labels' ? key : key.toLowerCase())) {
        const fix = "Use at most 63 letters, digits, '-', '_' and '.', after an optional prefix such as 'acme.io/'.";
        yield { field, message: `'${key}' is not a valid key in ${section}.`, fix };
      } else if (value !== null && typeof value !== 'string') {
        yield { field, message: `Values in ${section} must be strings.`, fix: 'Put the value in quotes.' };
      } else if (section === 'labels' && !isLabelValue(value ?? '')) {
        const fix = "Use at most 63 letters, digits, '-', '_' and '.', with a letter or digit at both ends.";
        yield { field, message: `'${value}' is not a valid label value.`, fix };
      }
    }
  }
}

export const objectRules: readonly Rule[] = [duplicateObject, invalidName, invalidMetadata];
