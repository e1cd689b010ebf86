import type { Fault } from '../../base/fault';
import { at, type FieldPath, findField, type Json, textAt, toText } from '../../base/json';
import { FLAGGER_GROUP, FLUX_DOMAIN, KNATIVE_SERVING_GROUP } from '../../kube/api-groups';
import type { KubeObject } from '../../kube/object';
import { SUBSTITUTE } from '../../systems/flux/names';
import { hasOnlyPlainText } from '../../systems/flux/plain-text';
import { injectsVariables, turnsStrictModeOff } from '../../systems/flux/substitution-setup';
import { optsOut, type Variables, variablesOf } from '../../systems/flux/variables';
import { fluxMinor } from '../../systems/flux/version';
import type { Rule, RuleContext } from '../core/rule';

const OPT_OUT = `annotate the object with '${SUBSTITUTE}: disabled'`;

/** What the substitution of one Kustomization knows. */
interface Scope extends Variables {
  readonly owner: string;
  /** The variables in its own patches, which its parent has substituted before it is built. */
  readonly inherited: ReadonlySet<string | undefined>;
}

const cache = new WeakMap<RuleContext, Map<KubeObject, Scope | undefined>>();

function variablesFor(owner: KubeObject, { index }: RuleContext): Variables | undefined {
  const variables = variablesOf(owner, index.get.bind(index));
  return index.derive(injectsVariables) ? { values: variables?.values ?? new Map(), isComplete: false } : variables;
}

function inheritedBy(owner: KubeObject, context: RuleContext): Scope['inherited'] {
  const parent = context.appliedBy(owner);
  if (!parent || parent === owner || optsOut(owner) || !variablesFor(parent, context)) return new Set();
  const text = ['patches', 'images', 'commonMetadata', 'targetNamespace'].map((key) => toText(at(owner, 'spec', key)));
  return new Set([...text.join().matchAll(/(?<!\$)\$\{(\w+)/g)].map(([, name]) => name));
}

function scopeOf(owner: KubeObject, context: RuleContext): Scope | undefined {
  const known = cache.get(context) ?? new Map<KubeObject, Scope | undefined>();
  cache.set(context, known);
  if (!known.has(owner)) {
    const variables = variablesFor(owner, context);
    known.set(owner, variables && { ...variables, owner: owner.metadata.name, inherited: inheritedBy(owner, context) });
  }
  return known.get(owner);
}

type Problem = Omit<Fault, 'field'>;

function problemIn(text: string, isScript: boolean, scope: Scope, context: RuleContext): Problem | undefined {
  let warning: Problem | undefined;
  for (const { 1: afterEscape, 3: name, 4: operator = '', index } of text.matchAll(
    /\$\$(?=(.?))|\$\{(#?)(\w*)(:?\W?)/gs,
  )) {
    const part = /^[^}\n]{0,40}\}?/.exec(text.slice(index, index + 42))?.[0];
    if (afterEscape !== undefined) {
      if (!isScript || !/^[\s"';)]?$/.test(afterEscape)) continue;
      const fix = `If that is not meant, ${OPT_OUT}.`;
      warning ??= { severity: 'warning', message: "Flux turns '$$' into '$'.", fix, part };
    } else if (!name || !/^[:}=,^/#%]/.test(operator)) {
      const fix = `Write '$\${' for '\${', or ${OPT_OUT}.`;
      return { message: `Flux cannot parse '${part}' as a postBuild variable, so the build fails.`, fix, part };
    } else if (!scope.values.has(name) && !scope.inherited.has(name)) {
      const problem = unsetVariable(name, /^(:[-=?+]|=)/.test(operator), isScript ? text : '', scope, context);
      if (problem && !problem.severity) return { ...problem, part };
      warning ??= problem && { ...problem, part };
    }
  }
  return warning;
}

function unsetVariable(
  name: string,
  hasDefault: boolean,
  script: string,
  { isComplete, owner }: Scope,
  context: RuleContext,
): Problem | undefined {
  const fix = `If it is not meant for Flux, ${OPT_OUT} to switch substitution off. Otherwise define it in the 'postBuild' of '${owner}'.`;
  const isNumber = /^\d/.test(name);
  const isAssigned = new RegExp(
    `(?:^|[\\s;(])(?:${name}=(?!["']?\\$\\{${name}\\b)|for ${name} in |read (?:-r )?${name}\\b)`,
  ).test(script);
  const isForeign = isNumber || isAssigned || (script !== '' && name !== name.toUpperCase());
  if (hasDefault) {
    const message = `Flux substitutes the default of '\${${name}}' when it builds, so the script never reads the variable.`;
    return isForeign && isComplete ? { severity: 'warning', message, fix } : undefined;
  }
  // A ConfigMap or a Secret from outside Git may hold any name, but hardly one that the script sets itself.
  if (!isComplete && !isNumber && !isAssigned) return undefined;

  // Before 2.9 an unset variable is empty, which some repositories rely on.
  const isStrict = (fluxMinor(context) ?? 9) >= 9 && !context.index.derive(turnsStrictModeOff);
  const isCertain = isNumber || (isComplete && (isForeign || isStrict));
  const message = `'\${${name}}' is not a postBuild variable${isComplete ? '' : ' that can be seen here'}. Flux 2.9 fails the build, and earlier versions leave it empty.`;
  return { severity: isCertain ? undefined : 'warning', message, fix };
}

/** Their help text shows variables. Only Flux 2.9.0 and 2.9.1 fail on it: later CRDs opt out, and earlier Flux is lenient. */
function isHarmlessFluxCrd(object: KubeObject): boolean {
  const version = textAt(object, 'metadata', 'labels', 'app.kubernetes.io/version') ?? '';
  const isFlux = object.kind === 'CustomResourceDefinition' && object.metadata.name.endsWith(`.${FLUX_DOMAIN}`);
  return isFlux && !/^v?2\.9\.[01]$/.test(version);
}

const substitutionBreaks: Rule = {
  id: 'flux/substitution-breaks-text',
  severity: 'error',
  summary: "Flux's postBuild substitution fails on, or changes, a script or a query.",
  types: 'all',
  *check(object, context) {
    const owner = context.appliedBy(object);
    const scope = owner && scopeOf(owner, context);
    if (!scope || optsOut(object) || isHarmlessFluxCrd(object)) return;
    const find = (isWanted: (problem: Problem) => boolean): { field: FieldPath; found: Problem } | undefined =>
      findField(object, (key, value) => {
        if (typeof value !== 'string' || !value.includes('$')) return undefined;
        // In help text, only a build that fails matters.
        const isHelp = key === 'description' && object.kind === 'CustomResourceDefinition';
        const problem = problemIn(value, !isHelp && /\n.|;|&&/.test(value), scope, context);
        return problem && isWanted(problem) && !(isHelp && problem.severity) && problem;
      });
    const any = find(() => true);
    const hit = any?.found.severity ? (find((problem) => !problem.severity) ?? any) : any;
    if (hit) yield { field: hit.field, ...hit.found };
  },
};

const LITERAL_FIELDS = new Set<string | number>([
  'image',
  'host',
  'hosts',
  'hostnames',
  'dnsNames',
  'namespace',
  'storageClassName',
]);
/** The start of each `apiVersion` to check. Other kinds may use the same syntax in templates of their own. */
const BUILT_IN = [
  'v1',
  'apps/',
  'batch/',
  'networking.',
  'gateway.',
  KNATIVE_SERVING_GROUP,
  FLAGGER_GROUP,
  'cert-manager',
];

const notSubstituted: Rule = {
  id: 'flux/variable-not-substituted',
  severity: 'warning',
  summary: 'A name, an image, a host or a namespace contains a variable, but its Kustomization has no `postBuild`.',
  types: 'all',
  *check(object, context) {
    if (hasOnlyPlainText(object, context.index)) return;
    const owner = context.appliedBy(object);
    const isBuiltIn = BUILT_IN.some((start) => object.apiVersion.startsWith(start));
    if (!owner || !isBuiltIn || object.kind === 'ConfigMap' || scopeOf(owner, context)) return;
    const variableIn = (value: Json | undefined) => /\$\{\w+[^}]*\}/.exec(toText(value))?.[0];
    const hit =
      findField(object, (key, value) => LITERAL_FIELDS.has(key) && variableIn(value)) ??
      findField({ metadata: { name: object.metadata.name } }, (key, value) => key === 'name' && variableIn(value));
    if (!hit || inheritedBy(owner, context).has(/\w+/.exec(hit.found)?.[0])) return;
    yield {
      field: hit.field,
      message: `'${owner.metadata.name}' has no postBuild variables, and they are not inherited, so '${hit.found}' is applied as it is.`,
      fix: `Give '${owner.metadata.name}' a 'postBuild' that defines it, or write the value out.`,
    };
  },
};

export const substitutionRules: readonly Rule[] = [substitutionBreaks, notSubstituted];
