import { at, type FieldPath, findField } from '../../lib/base/json';
import { HASH_SUFFIX } from '../../lib/base/names';
import type { KubeObject } from '../../lib/kube/object';
import type { ObjectIndex } from '../../lib/kube/object-index';
import { ROLE } from '../../lib/protocol/conventions';
import { isWaived } from '../../lib/rules/engine';
import { hasOnlyPlainText } from '../../lib/systems/flux/plain-text';
import { optsOut, substitutes, VARIABLE_NOT_SUBSTITUTED } from '../../lib/systems/flux/variables';
import { describeField } from '../core/judge';
import type { SynthFinding } from '../core/synth-error';
import type { Unit } from './assemble';

// The rules of these ids also run on anyone's YAML, where a parent Kustomization can add variables that are not seen.
// Synth knows its own Kustomizations, and so can say more.

/** Flux's variables are in capitals by custom. `${server.port}` and `${name}` are some application's own. */
const VARIABLE = /(?<!\$)\$\{([A-Z_][A-Z\d_]*)(?::?[-=][^}]*)?\}/g;

type Warning = Pick<SynthFinding, 'rule' | 'message' | 'fix'> & { readonly field: FieldPath };

/** Warns of variables that nothing substitutes, and of a shell's that Flux would, unless `known` has that already. */
export function variableFindings(
  units: readonly Unit[],
  index: ObjectIndex,
  known: readonly SynthFinding[],
): SynthFinding[] {
  const reported = new Set(known.map(({ rule, path }) => `${rule} ${path}`));
  return units.flatMap(({ kustomization: { object: owner }, entries, runner }) =>
    entries
      .filter(({ object }) => !hasOnlyPlainText(object, index))
      .flatMap(({ object, source }): SynthFinding[] => {
        // The original of a ConfigMap's copy has the finding.
        if (runner && object.kind === 'ConfigMap' && HASH_SUFFIX.test(object.metadata.name)) return [];
        const warning = substitutes(owner) ? takenFromShell(object, owner) : leftAsWritten(object);
        if (!warning || isWaived(object, warning.rule)) return [];
        const { field, ...finding } = warning;
        const place = describeField(source, field);
        return reported.has(`${finding.rule} ${place.path}`) ? [] : [{ ...finding, ...place, severity: 'warning' }];
      }),
  );
}

/** Only a value of one word counts. Longer text is most often a script or a template. */
function leftAsWritten(object: KubeObject): Warning | undefined {
  // Synth itself opts the templates and the runner out.
  const isOptedOut = optsOut(object) && object.metadata.labels?.[ROLE] === undefined;
  if (isOptedOut || object.kind === 'CustomResourceDefinition' || object.kind === 'Secret') return undefined;
  const hit = findVariable(object, (name, text, isInList) => !/\s/.test(text) && !(isInList && isInEnv(object, name)));
  return (
    hit && {
      rule: VARIABLE_NOT_SUBSTITUTED,
      field: hit.field,
      message: `This chart has no 'postBuild', so '\${${hit.found}}' is applied as it is written.`,
      fix: "Set 'postBuild' in 'flux' or 'configure'. If a program in the pod reads the variable, waive this warning.",
    }
  );
}

function takenFromShell(object: KubeObject, owner: KubeObject): Warning | undefined {
  if (optsOut(object)) return undefined;
  const isDefined = (name: string): boolean => at(owner, 'spec', 'postBuild', 'substitute', name) !== undefined;
  const hit = findVariable(object, (name, _, isInList) => isInList && isInEnv(object, name) && !isDefined(name));
  return (
    hit && {
      rule: 'flux/substitution-breaks-text',
      field: hit.field,
      message: `${hit.found} is in the container's 'env', but Flux takes '\${${hit.found}}' for a variable of its own. If it has none, Flux 2.9 fails the build, and earlier versions leave it empty.`,
      fix: `Write '$${hit.found}' or '$\${${hit.found}}'. For a ReleaseJob or a task, you can also set 'substitute: false'.`,
    }
  );
}

/** `isInList` holds for the parts of `command` and `args`. */
function findVariable(
  object: KubeObject,
  isWanted: (name: string, text: string, isInList: boolean) => boolean,
): { readonly field: FieldPath; readonly found: string } | undefined {
  return findField(object, (key, value) => {
    if (typeof value !== 'string' || !value.includes('${')) return undefined;
    const names = [...value.matchAll(VARIABLE)].map(([, name = '']) => name);
    return names.find((name) => isWanted(name, value, typeof key === 'number'));
  });
}

/** Whether a container sets this variable, to anything but Flux's variable of the same name. */
function isInEnv(object: KubeObject, name: string): boolean {
  const isOwn = (entry: Parameters<typeof at>[0]): boolean =>
    at(entry, 'name') === name && at(entry, 'value') !== `\${${name}}`;
  return findField(object, (key, value) => key === 'env' && Array.isArray(value) && value.some(isOwn)) !== undefined;
}
