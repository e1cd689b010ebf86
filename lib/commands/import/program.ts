import { textAt } from '../../base/json';
import { entryIn } from '../../base/maps';
import { imageSites } from '../../kube/image-sites';
import { identity, identityOf, typeOf } from '../../kube/object';
import { isEncrypted } from '../../kube/transform';
import type { Locks } from '../../lock';
import { CANARY } from '../../systems/flagger/names';
import { VARIABLE_NOT_SUBSTITUTED } from '../../systems/flux/variables';
import { type ChartPlan, chartsByNamespace, chartsByWorkload, unique } from './charts';
import { type Expression, express, gives, type Input } from './express';
import { extractAutomations, type ImportedAutomation } from './image-automation';
import { type Lockable, lockableImages } from './lockable';
import { Code, type Statement, Variable } from './syntax';
import { Trial, type TrialFinding } from './trial';

/** A mistake that was in the YAML, and is in the program under a waiver. */
export interface Carried extends TrialFinding {
  readonly input: Input;
}

export interface ProgramOptions {
  /** Names the chart of objects that have no namespace. */
  readonly title: string;
  /** Makes a chart for each workload, and puts images under the lock. */
  readonly split?: {
    readonly locks: Locks;
    /** The app's `flux.path`, where its default would be wrong. */
    readonly path?: string;
  };
}

export interface ChartCode {
  readonly plan: ChartPlan;
  readonly variable: Variable;
  /** Stands for the chart of `plan.dependency` in the statements. */
  readonly shared: Variable;
  readonly members: readonly Expression[];
  readonly statements: readonly Statement[];
}

export interface Program {
  readonly app: Variable;
  /** Declares the app, and what belongs to no chart. */
  readonly head: readonly Statement[];
  readonly charts: readonly ChartCode[];
  readonly automations: readonly ImportedAutomation[];
  readonly images: Lockable;
  readonly carried: readonly Carried[];
  /** Synth warns that nothing substitutes the input's variables. That is no mistake of the YAML, so it is not waived. */
  readonly needsPostBuild: boolean;
  /** Errors that no waiver can silence, so the program does not synthesize as it is. */
  readonly unwaived: readonly TrialFinding[];
}

/** The reason for each rule that is waived. */
type Waivers = ReadonlyMap<Expression, ReadonlyMap<string, string>>;

const REASON = 'Already present in the imported YAML.';
const FOR_VARIABLE = 'A Flux variable. Delete this waiver once the app has postBuild.';
const NO_IMAGES: Lockable = { locked: new Set(), mixed: [] };

/** An app that gives these objects. */
export function programFor(inputs: readonly Input[], options: ProgramOptions, exports: object): Program {
  const extracted = extractAutomations(inputs, exports);
  const program = programOf(extracted.inputs, extracted.automations, options, exports);
  // The objects of an ImageAutomation take no waiver.
  return program.unwaived.length > 0 && program.automations.length > 0
    ? programOf(inputs, [], options, exports)
    : program;
}

function programOf(
  inputs: readonly Input[],
  automations: readonly ImportedAutomation[],
  { title, split }: ProgramOptions,
  exports: object,
): Program {
  const byObject = new Map(inputs.map((input) => [input.object, input]));
  const objects = [...byObject.keys()];
  const plans = split ? chartsByWorkload(objects) : chartsByNamespace(objects, title);
  const drafts = plans.map((plan) => ({
    plan,
    variable: new Variable(split ? 'chart' : `${plan.name} chart`),
    shared: new Variable('shared'),
    members: expressAll(
      plan.objects.flatMap((object) => byObject.get(object) ?? []),
      exports,
    ),
  }));

  const app = new Variable('app');
  const topIds = new Set(plans.map(({ name }) => name));
  // The input decides which Namespaces there are, and how Flux commits.
  const appProps = {
    flux: { path: split?.path, createNamespace: false, decryption: objects.some(isEncrypted) ? {} : undefined },
    imageUpdates: automations.length > 0 ? false : undefined,
  };
  const head = [
    { declares: app, code: Code.create('GitOpsApp', appProps) },
    ...automations.flatMap((automation) => automation.statements(app, unique(`${automation.name}-image`, topIds))),
  ];
  const chartsWith = (waivers: Waivers, { locked }: Lockable): ChartCode[] =>
    drafts.map((draft) => ({ ...draft, statements: statementsOf(draft, app, waivers, locked) }));
  const variables = new Map(drafts.map(({ plan, variable }) => [plan, variable]));
  const trialOf = (charts: readonly ChartCode[]): Trial => {
    const bodies = charts.flatMap(({ plan: { dependency }, shared, statements }) => {
      const awaited = dependency && variables.get(dependency);
      return [...(awaited ? [{ declares: shared, code: Code.of(awaited) }] : []), ...statements];
    });
    return new Trial([...head, ...bodies], exports);
  };

  // With their tags still on them, the objects can be compared with the input.
  const first = trialOf(chartsWith(new Map(), NO_IMAGES));
  const expressions = drafts.flatMap(({ members }) => members);
  const changed = expressions.find((expression) => !gives(first, expression));
  if (changed) throw new Error(`The code for ${identityOf(changed.input.object)} would not give the same object.`);

  const byPath = new Map(expressions.map((expression) => [first.pathOf(expression.variable), expression]));
  const waivers = new Map<Expression, Map<string, string>>();
  const carried: Carried[] = [];
  for (const finding of first.findings) {
    const expression = byPath.get(finding.path.split('/').slice(0, 2).join('/'));
    if (!expression || /^(props|synth|manifests)\//.test(finding.rule) || finding.rule === VARIABLE_NOT_SUBSTITUTED)
      continue;
    carried.push({ ...finding, input: expression.input });
    const reason = typeof finding.value === 'string' && finding.value.includes('${') ? FOR_VARIABLE : REASON;
    entryIn(waivers, expression, () => new Map()).set(finding.rule, reason);
  }

  const images = split ? lockableImages(inputs, split.locks) : NO_IMAGES;
  const charts = chartsWith(waivers, images);
  const { findings } = waivers.size + images.locked.size > 0 ? trialOf(charts) : first;
  const needsPostBuild = findings.some(({ rule }) => rule === VARIABLE_NOT_SUBSTITUTED);
  const unwaived = findings.filter(({ severity }) => severity === 'error');
  return { app, head, charts, automations, images, carried, needsPostBuild, unwaived };
}

function statementsOf(
  { plan, variable, shared, members }: Omit<ChartCode, 'statements'>,
  app: Variable,
  waivers: Waivers,
  locked: ReadonlySet<string>,
): Statement[] {
  const { name, namespace, dependency } = plan;
  const ids = new Set<string>();
  const repositories = new Set(plan.objects.flatMap(imageSites).map(({ repository }) => repository));
  const own = [...repositories].filter((repository) => locked.has(repository));
  const lock = {
    lead: "// The tags above are only the first ones. Change them with 'rollouts set-image'.\n",
    code: Code.call(['lockImages'], Code.of(variable), own),
  };
  return [
    { declares: variable, code: Code.create('Chart', Code.of(app), name, ...(namespace ? [{ namespace }] : [])) },
    ...(dependency ? [{ code: Code.call([variable, 'addDependency'], Code.of(shared)), continues: true }] : []),
    ...members.flatMap((member) => [
      ...member.statements(variable, unique(member.id.replaceAll('/', '-'), ids)),
      ...[...(waivers.get(member) ?? [])].map(([rule, reason]) => ({
        code: Code.call(['waive'], Code.of(member.variable), rule, reason),
        continues: true,
      })),
    ]),
    ...(own.length > 0 ? [lock] : []),
  ];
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
