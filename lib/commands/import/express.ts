import { type KubeObject, typeOf } from '../../kube/object';
import { scopeOf } from '../../kube/scope';
import { isEncrypted } from '../../kube/transform';
import type { Marker } from '../../sources/files/read-manifests';
import { FLAGGER_API } from '../../systems/flagger/names';
import { KNATIVE_API } from '../../systems/knative/names';
import { emitYaml } from '../../yaml/emit';
import { jsonPatch, type Operation } from './diff';
import type { Guess } from './guess';
import { guessAlertProvider, guessCanary, guessMetricTemplate } from './guess-flagger';
import { guessKnativeService } from './guess-knative';
import { Code, type Fields, isFields, isList, type Statement, type Value, Variable } from './syntax';
import { Trial } from './trial';

export interface Input {
  readonly object: KubeObject;
  readonly markers: readonly Marker[];
}

/** The code for one object, which is known to give that object. */
export interface Expression {
  readonly input: Input;
  readonly variable: Variable;
  readonly form: 'typed' | 'patched' | 'plain' | 'yaml';
  readonly id: string;
  statements(chart: Variable, id: string): Statement[];
}

const GUESSES: ReadonlyMap<string, (object: KubeObject, target?: Code) => Guess> = new Map([
  [`${KNATIVE_API} Service`, guessKnativeService],
  [`${FLAGGER_API} Canary`, guessCanary],
  [`${FLAGGER_API} MetricTemplate`, guessMetricTemplate],
  [`${FLAGGER_API} AlertProvider`, guessAlertProvider],
]);

/** Props that a construct refuses are dropped, and each drop can uncover another. */
const MAX_TRIES = 4;

/** The most readable code that gives an object exactly. `target` is the code of a Canary's workload. */
export function express(input: Input, exports: object, target?: Expression): Expression {
  const { object, markers } = input;
  const variable = new Variable(`${object.metadata.name} ${object.kind}`);
  const id = `${object.metadata.name}-${object.kind.toLowerCase()}`;
  const attempt = (form: 'typed' | 'plain', guess: Guess, beside?: Expression): Expression | undefined =>
    settle({ input, variable, form }, guess, exports, beside);

  if (markers.length === 0 && !isEncrypted(object)) {
    const guess = GUESSES.get(`${object.apiVersion} ${object.kind}`);
    const { apiVersion, kind, metadata, ...body } = object;
    const plain = { apiVersion, kind, metadata: { ...metadata, namespace: undefined }, ...body };
    const expression =
      (guess &&
        target &&
        target.form !== 'yaml' &&
        attempt('typed', guess(object, Code.of(target.variable)), target)) ||
      (guess && attempt('typed', guess(object))) ||
      attempt('plain', { className: 'ApiObject', id, props: plain });
    if (expression) return expression;
  }

  // cdk8s would reorder its keys, lose its markers, or cannot hold it at all.
  const statements: Expression['statements'] = (chart, ownId) => [
    { declares: variable, code: Code.create('Manifests', Code.of(chart), ownId, { yaml: emitYaml(object, markers) }) },
  ];
  return { input, variable, form: 'yaml', id, statements };
}

function settle(
  base: Pick<Expression, 'input' | 'variable' | 'form'>,
  guess: Guess,
  exports: object,
  beside?: Expression,
): Expression | undefined {
  const { input, variable } = base;
  const props = copy(guess.props) as Fields;
  const withPatch = (operations: readonly Operation[]): Expression => ({
    ...base,
    form: base.form === 'typed' && operations.length > 0 ? 'patched' : base.form,
    id: guess.id,
    statements(chart, id) {
      // A KnativeService is named by its id, which may have had to change.
      const named = guess.className === 'KnativeService' && id !== input.object.metadata.name;
      const code = Code.create(
        guess.className,
        Code.of(chart),
        id,
        named ? { name: input.object.metadata.name, ...props } : props,
      );
      const patches = patchCalls(operations);
      const patch = Code.call([variable, ...(base.form === 'plain' ? [] : ['apiObject']), 'addJsonPatch'], ...patches);
      return [{ declares: variable, code }, ...(patches.length > 0 ? [{ code: patch, continues: true }] : [])];
    },
  });
  const run = (expression: Expression): Trial => {
    const [app, chart] = [new Variable('app'), new Variable('chart')];
    const { namespace } = input.object.metadata;
    const statements = [
      { declares: app, code: Code.create('GitOpsApp') },
      { declares: chart, code: Code.create('Chart', Code.of(app), 'trial', { namespace }) },
      ...(beside?.statements(chart, 'target') ?? []),
      ...expression.statements(chart, 'object'),
    ];
    return new Trial(statements, exports);
  };

  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const trial = run(withPatch([]));
    const refused = trial.findings.filter(({ rule, severity }) => rule.startsWith('props/') && severity === 'error');
    if (refused.length > 0) {
      if (!refused.map(({ prop }) => drop(props, prop ?? '')).some(Boolean)) return undefined;
      continue;
    }

    const [made, ...more] = trial.objectsOf(variable);
    if (!made || more.length > 0) return undefined;
    const operations = differences(made, input.object);
    const expression = withPatch(operations);
    const proof = operations.length > 0 ? run(expression) : trial;
    return [expression, ...(beside ? [beside] : [])].every((one) => gives(proof, one)) ? expression : undefined;
  }
  return undefined;
}

export function patchCalls(operations: readonly Operation[]): Code[] {
  return operations.map(({ op, path, ...rest }) => Code.call(['JsonPatch', op], path, ...Object.values(rest)));
}

/** Whether the code of an object has given that object, and no other. */
export function gives(trial: Trial, { variable, input }: Expression): boolean {
  const [made, ...more] = trial.objectsOf(variable);
  return made !== undefined && more.length === 0 && differences(made, input.object).length === 0;
}

function differences(made: KubeObject, wanted: KubeObject): Operation[] {
  // Synth takes the chart's namespace off such an object again.
  const isStamped = scopeOf(typeOf(wanted)) === 'cluster';
  return jsonPatch(made, wanted).filter(({ path }) => !(isStamped && path === '/metadata/namespace'));
}

function copy(value: Value): Value {
  if (isList(value)) return value.map(copy);
  return isFields(value)
    ? Object.fromEntries(Object.entries(value).map(([key, member]) => [key, copy(member)]))
    : value;
}

/** Removes a prop, such as `service.rewrite`. For one inside a call or a list, it removes the prop that holds those. */
function drop(props: Fields, prop: string): boolean {
  let holder = props;
  for (const [position, key] of prop.split(/[.[]/).entries()) {
    const value = Object.hasOwn(holder, key) ? holder[key] : undefined;
    if (value === undefined) return false;
    if (!isFields(value) || !prop.split(/[.[]/)[position + 1]?.match(/^\w+$/)) return delete holder[key];
    holder = value;
  }
  return false;
}
