import type { Fault } from '../../base/fault';
import { type FieldPath, findField, toText } from '../../base/json';
import { FLAGGER_GROUP, KNATIVE_SERVING_GROUP } from '../../kube/api-groups';
import type { KubeObject } from '../../kube/object';
import { SUBSTITUTE } from '../../systems/flux/names';
import { optsOut, type Variables, variablesOf } from '../../systems/flux/variables';
import { fluxMinor } from '../../systems/flux/version';
import type { Rule, RuleContext } from '../core/rule';

const OPT_OUT = `annotate the object with '${SUBSTITUTE}: disabled'`;

const cache = new WeakMap<RuleContext, Map<KubeObject, Variables | undefined>>();

function variablesFor(owner: KubeObject, context: RuleContext): Variables | undefined {
  const known = cache.get(context) ?? new Map<KubeObject, Variables | undefined>();
  cache.set(context, known);
  if (!known.has(owner)) known.set(owner, variablesOf(owner, context.index.get.bind(context.index)));
  return known.get(owner);
}

type Problem = Omit<Fault, 'field'>;

function problemIn(text: string, variables: Variables, context: RuleContext): Problem | undefined {
  const isScript = /\n.|;|&&/.test(text);
  let warning: Problem | undefined;
  for (const { 1: afterEscape, 3: name, 4: operator = '', index } of text.matchAll(
    /\$\$(?=(.?))|\$\{(#?)(\w*)(:?\W?)/gs,
  )) {
    const written = /^[^}\n]{0,40}\}?/.exec(text.slice(index, index + 42))?.[0];
    if (afterEscape !== undefined) {
      if (!isScript || !/^[\s"';)]?$/.test(afterEscape)) continue;
      warning ??= {
        severity: 'warning',
        message: "Flux turns '$$' into '$'.",
        fix: `If that is not meant, ${OPT_OUT}.`,
      };
    } else if (!name || !/^[:}=,^/#%]/.test(operator)) {
      const fix = `Write '$\${' for '\${', or ${OPT_OUT}.`;
      return { message: `Flux cannot parse '${written}' as a postBuild variable, so the build fails.`, fix };
    } else if (!variables.values.has(name)) {
      const problem = unsetVariable(name, /^(:[-=?+]|=)/.test(operator), isScript, variables, context);
      if (problem && !problem.severity) return problem;
      warning ??= problem;
    }
  }
  return warning;
}

function unsetVariable(
  name: string,
  hasDefault: boolean,
  isScript: boolean,
  { isComplete }: Variables,
  context: RuleContext,
): Problem | undefined {
  const fix = `If it is not meant for Flux, ${OPT_OUT} to switch substitution off. Otherwise define it in 'postBuild'.`;
  const isForeign = /^\d/.test(name) || (isScript && name !== name.toUpperCase());
  if (hasDefault) {
    const message = `Flux substitutes the default of '\${${name}}' when it builds, so the script never reads the variable.`;
    return isForeign && isComplete ? { severity: 'warning', message, fix } : undefined;
  }
  if (!isComplete && !isForeign) return undefined;

  // Before 2.9 an unset variable is empty, which some repositories rely on.
  const isCertain = /^\d/.test(name) || (isComplete && (isForeign || (fluxMinor(context) ?? 9) >= 9));
  const message = `'\${${name}}' is not a postBuild variable${isComplete ? '' : ' that can be seen here'}. Flux 2.9 fails the build, and earlier versions leave it empty.`;
  return { severity: isCertain ? undefined : 'warning', message, fix };
}

const substitutionBreaks: Rule = {
  id: 'flux/substitution-breaks-text',
  severity: 'error',
  summary: "Flux's postBuild substitution fails on, or changes, a script or a query.",
  types: 'all',
  *check(object, context) {
    const owner = context.appliedBy(object);
    const variables = owner && variablesFor(owner, context);
    if (!variables || optsOut(object)) return;
    const find = (isWanted: (problem: Problem) => boolean): { field: FieldPath; found: Problem } | undefined =>
      findField(object, (_, value) => {
        const problem = typeof value === 'string' && value.includes('$') && problemIn(value, variables, context);
        return problem && isWanted(problem) && problem;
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
  summary: 'An image, a host or a namespace holds a variable, and its Kustomization substitutes none.',
  types: 'all',
  *check(object, context) {
    const owner = context.appliedBy(object);
    const isBuiltIn = BUILT_IN.some((start) => object.apiVersion.startsWith(start));
    if (!owner || !isBuiltIn || object.kind === 'ConfigMap' || variablesFor(owner, context)) return;
    const hit = findField(object, (key, value) => LITERAL_FIELDS.has(key) && /\$\{\w+[^}]*\}/.exec(toText(value))?.[0]);
    if (!hit) return;
    yield {
      field: hit.field,
      message: `'${owner.metadata.name}' has no postBuild variables, and they are not inherited, so '${hit.found}' is applied as it is.`,
      fix: `Give '${owner.metadata.name}' a 'postBuild' that defines it, or write the value out.`,
    };
  },
};

export const substitutionRules: readonly Rule[] = [substitutionBreaks, notSubstituted];
