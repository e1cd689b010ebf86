import { at, type FieldPath, listAt, textAt, toText } from '../../base/json';
import { describe, type KubeObject } from '../../kube/object';
import type { Finding } from '../../rules/core/rule';
import type { View } from '../../sources/read-repository';

/** Flux substitutes before it parses, so a variable's value decides the type, whatever quotes the manifest has. */
export function withVariableAsCause(finding: Finding, view: View): Finding {
  const { object, field, rule, message, fix } = finding;
  const isAboutQuotes = /\bquotes\b/.test(fix);
  const owner = view.appliedBy(object);
  if (!owner || !(isAboutQuotes || rule === 'kubernetes/wrong-type')) return finding;
  const [written, value] = [at(view.builtOf(object), ...field), at(object, ...field)];
  if (typeof written !== 'string' || written === value) return finding;
  const names = [...new Set([...written.matchAll(/(?<!\$)\$\{(\w+)/g)].map(([, name = '']) => name))];
  const [name] = names;
  if (name === undefined) return finding;

  const origins = names.map((one) => `the Flux variable ${one}, ${originOf(one, owner, view) ?? 'by its default'}`);
  const explained = { ...finding, message: `${message} The value comes from ${origins.join(', and ')}.` };
  const text = toText(value);
  if (typeof value === 'string' || !/\bin quotes\b/.test(fix)) {
    return { ...explained, fix: `Change the value of ${names.join(' or ')}, not this line. ${fix}` };
  }
  if (!/^\$\{[^}]*\}$/.test(written)) {
    return { ...explained, fix: `Use one Flux variable for the whole text, with quotes inside its value: '"…"'.` };
  }
  return {
    ...explained,
    fix: originOf(name, owner, view)
      ? `Leave this line as it is. Where the Flux variable is set, put quotes inside its value: ${name}: '"${text}"'.`
      : `Put quotes inside the default: \${${name}:="${text}"}.`,
  };
}

/** Where the value that Flux takes is set: `substitute` wins, and then the last of `substituteFrom`. */
function originOf(name: string, owner: KubeObject, view: View): string | undefined {
  const holders = listAt(owner, 'spec', 'postBuild', 'substituteFrom').map((from) =>
    view.index.get(`core/${textAt(from, 'kind')}`, owner.metadata.namespace, textAt(from, 'name') ?? ''),
  );
  // A Kustomization with a `kubeConfig` has its variables in another cluster than its objects.
  if (!view.objects.includes(owner)) return `which ${describe(owner)} supplies`;
  const places: [KubeObject | undefined, FieldPath][] = [
    ...holders.map((holder): [KubeObject | undefined, FieldPath] => [holder, ['data', name]]),
    [owner, ['spec', 'postBuild', 'substitute', name]],
  ];
  const [holder, field] = places.findLast(([one, path]) => at(one, ...path) !== undefined) ?? [];
  if (!holder || !field) return undefined;
  const source = view.sourceOf(holder, field);
  return `set in ${holder === owner ? "the 'postBuild' of " : ''}${describe(holder)} (${source.file}:${source.lineOf(field)})`;
}
