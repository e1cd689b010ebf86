import { textAt } from '../../base/json';
import { append } from '../../base/maps';
import { compareText, toKebabCase } from '../../base/names';
import { identity, identityOf, type KubeObject, typeOf } from '../../kube/object';
import { scopeOf } from '../../kube/scope';
import { isEncrypted } from '../../kube/transform';
import { CANARY } from '../../systems/flagger/names';
import { FLUX_SYSTEM, KUSTOMIZATION } from '../../systems/flux/names';
import { type Expression, express, gives, type Input } from './express';
import { extractAutomations, type ImportedAutomation } from './image-automation';
import { Code, type Statement, Variable } from './syntax';
import { Trial, type TrialFinding } from './trial';

/** A mistake that was in the YAML, and is in the program under a waiver. */
export interface Carried extends TrialFinding {
  readonly input: Input;
}

export interface Program {
  readonly statements: readonly Statement[];
  readonly expressions: readonly Expression[];
  readonly automations: readonly ImportedAutomation[];
  readonly carried: readonly Carried[];
  /** Errors that no waiver can silence, so the program does not synthesize as it is. */
  readonly unwaived: readonly TrialFinding[];
}

const REASON = 'Already present in the imported YAML.';

/** An app that gives these objects: a chart for each namespace. `title` names the chart of objects that have none. */
export function programFor(inputs: readonly Input[], title: string, exports: object): Program {
  const extracted = extractAutomations(inputs, exports);
  const program = programOf(extracted.inputs, extracted.automations, title, exports);
  // The objects of an ImageAutomation take no waiver.
  return program.unwaived.length > 0 && program.automations.length > 0
    ? programOf(inputs, [], title, exports)
    : program;
}

function programOf(
  inputs: readonly Input[],
  automations: readonly ImportedAutomation[],
  title: string,
  exports: object,
): Program {
  const expressions = expressAll(inputs, exports);
  const app = new Variable('app');
  const charts = chartsOf(expressions, title);
  const topIds = new Set(charts.map(({ name }) => name));
  const images = automations.flatMap((automation) =>
    automation.statements(app, unique(`${automation.name}-image`, topIds)),
  );
  // The input decides which Namespaces there are, and how Flux commits.
  const decryption = inputs.some(({ object }) => isEncrypted(object)) ? {} : undefined;
  const appProps = {
    flux: { createNamespace: false, decryption },
    imageUpdates: automations.length > 0 ? false : undefined,
  };
  const statementsWith = (waivers: ReadonlyMap<Expression, readonly string[]>): Statement[] => [
    { declares: app, code: Code.create('GitOpsApp', appProps) },
    ...images,
    ...charts.flatMap(({ name, namespace, members }) => {
      const chart = new Variable(`${name} chart`);
      const ids = new Set<string>();
      return [
        { declares: chart, code: Code.create('Chart', Code.of(app), name, ...(namespace ? [{ namespace }] : [])) },
        ...members.flatMap((member) => [
          ...member.statements(chart, unique(member.id.replaceAll('/', '-'), ids)),
          ...(waivers.get(member) ?? []).map((rule) => ({
            code: Code.call(['waive'], Code.of(member.variable), rule, REASON),
            continues: true,
          })),
        ]),
      ];
    }),
  ];

  const first = new Trial(statementsWith(new Map()), exports);
  const changed = expressions.find((expression) => !gives(first, expression));
  if (changed) throw new Error(`The code for ${identityOf(changed.input.object)} would not give the same object.`);

  const byPath = new Map(expressions.map((expression) => [first.pathOf(expression.variable), expression]));
  const waivers = new Map<Expression, string[]>();
  const carried: Carried[] = [];
  for (const finding of first.findings) {
    const expression = byPath.get(finding.path.split('/').slice(0, 2).join('/'));
    if (!expression || /^(props|synth|manifests)\//.test(finding.rule)) continue;
    carried.push({ ...finding, input: expression.input });
    if (!waivers.get(expression)?.includes(finding.rule)) append(waivers, expression, finding.rule);
  }

  const statements = statementsWith(waivers);
  const left = waivers.size > 0 ? new Trial(statements, exports).findings : first.findings;
  const unwaived = left.filter(({ severity }) => severity === 'error');
  return {
    statements: [...statements, { code: Code.call([app, 'synth']) }],
    expressions,
    automations,
    carried,
    unwaived,
  };
}

/** Canaries come last, so that each can name the construct of its target. */
function expressAll(inputs: readonly Input[], exports: object): Expression[] {
  const isCanary = ({ object }: Input): boolean => typeOf(object) === CANARY;
  const others = inputs.filter((input) => !isCanary(input)).map((input) => express(input, exports));
  const byIdentity = new Map(others.map((expression) => [identityOf(expression.input.object), expression]));
  const canaries = inputs.filter(isCanary).map((input) => {
    const part = (key: string): string => textAt(input.object, 'spec', 'targetRef', key) ?? '';
    const type = typeOf({ apiVersion: part('apiVersion'), kind: part('kind') });
    return express(input, exports, byIdentity.get(identity(type, input.object.metadata.namespace, part('name'))));
  });
  return [...others, ...canaries];
}

function chartsOf(
  expressions: readonly Expression[],
  title: string,
): { name: string; namespace?: string; members: Expression[] }[] {
  const objects = expressions.map(({ input }) => input.object);
  const namespaces = new Set(
    objects.flatMap((object) => (isClusterWide(object) ? [] : (object.metadata.namespace ?? []))),
  );
  const homeOf = (object: KubeObject): string => {
    if (!isClusterWide(object)) return object.metadata.namespace ?? '';
    if (object.kind === 'Namespace' && namespaces.has(object.metadata.name)) return object.metadata.name;
    return namespaces.size === 1 ? [...namespaces].join('') : '';
  };
  const byNamespace = new Map<string, Expression[]>();
  for (const expression of expressions) append(byNamespace, homeOf(expression.input.object), expression);

  // A chart's Kustomizations must not replace Flux's own, or one of the input.
  const theirs = objects
    .filter((object) => typeOf(object) === KUSTOMIZATION)
    .map(({ metadata }) => metadata.name.replace(/-gate$/, ''));
  const taken = new Set(['flux', FLUX_SYSTEM, ...theirs]);
  return [...byNamespace]
    .sort(([a], [b]) => compareText(a, b))
    .map(([namespace, members]) => {
      const wanted =
        toKebabCase((namespace || (byNamespace.size > 1 ? 'cluster' : title)).replace(/-gate$/, '').slice(0, 45)) ||
        'objects';
      return {
        name: unique(taken.has(wanted) ? `${wanted}-objects` : wanted, taken),
        namespace: namespace || undefined,
        members,
      };
    });
}

function isClusterWide(object: KubeObject): boolean {
  return scopeOf(typeOf(object)) === 'cluster';
}

function unique(wanted: string, taken: Set<string>): string {
  let name = wanted;
  for (let count = 2; taken.has(name); count++) name = `${wanted}-${count}`;
  taken.add(name);
  return name;
}
