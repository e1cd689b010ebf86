import { posix } from 'node:path';
import { toKebabCase } from '../../base/names';
import { typeOf } from '../../kube/object';
import { isEncrypted } from '../../kube/transform';
import { emitYaml } from '../../yaml/emit';
import { unique } from './charts';
import type { Destination } from './destination';
import { printProgram, toCamelCase } from './print';
import type { ChartCode, Program } from './program';
import { Code, type Fields, type Statement, Variable } from './syntax';

/** Beside the main file. */
export const CHARTS_FOLDER = 'charts';

export function asOneFile({ app, head, charts }: Program): string {
  return printProgram([
    ...head,
    ...charts.flatMap(({ statements }) => statements),
    { code: Code.call([app, 'synth']) },
  ]);
}

/**
 * The main file, and by chart name a file with a function that adds that chart to an app. `secrets` has a file for each
 * encrypted object, since `sops` cannot edit one inside code.
 */
export function asChartFiles(
  { app, head, charts }: Program,
  { extension, folder }: Destination,
): { main: string; charts: Map<string, string>; secrets: Map<string, string> } {
  const taken = new Set<string>();
  const awaited = new Set(charts.map(({ plan }) => plan.dependency));
  const results = new Map(charts.map(({ plan }) => [plan, new Variable(`${plan.name} chart`)]));
  const [files, modules] = [new Map<string, string>(), new Map<string, string>()];

  const [secrets, secretNames] = [new Map<string, string>(), new Set<string>()];
  const withSecretInFile = (statement: Statement, { members }: ChartCode): Statement => {
    const { input } = members.find(({ variable }) => variable === statement.declares) ?? {};
    if (!input || !isEncrypted(input.object) || !(statement.code instanceof Code)) return statement;
    const name = `${unique(toKebabCase(input.object.metadata.name), secretNames)}.sops.yaml`;
    secrets.set(name, emitYaml(input.object, input.markers));
    const [chart, id] = statement.code.args ?? [];
    const path = posix.join(folder, CHARTS_FOLDER, name);
    return { ...statement, code: Code.create('Manifests', chart, id, { path }) };
  };

  const calls = charts.map((chart, position): Statement => {
    const { plan, variable, shared } = chart;
    const statements = chart.statements.map((one) => withSecretInFile(one, chart));
    const name = unique(toCamelCase(`add ${plan.name}`), taken, '');
    const dependency = plan.dependency && results.get(plan.dependency);
    const parameters = new Map([[app, 'GitOpsApp']]);
    if (dependency) parameters.set(shared, 'Chart');
    const result = { lead: 'return ', code: awaited.has(plan) ? Code.of(variable) : resultOf(chart) };
    files.set(plan.name, printProgram([...statements, result], { within: { name, parameters } }));
    modules.set(name, `./${CHARTS_FOLDER}/${plan.name}${extension}`);
    const code = Code.call([name], Code.of(app), ...(dependency ? [Code.of(dependency)] : []));
    return { declares: results.get(plan), code, continues: position > 0 };
  });

  const exported = head.map((one) => (one.declares === app ? { ...one, lead: 'export ' } : one));
  const synth = {
    lead: "// A test imports the app, and must not write the output.\nif (!process.argv[1]?.endsWith('.test.ts')) ",
    code: Code.call([app, 'synth']),
  };
  return { main: printProgram([...exported, ...calls, synth], { modules }), charts: files, secrets };
}

/** What a rollout needs. To return them also gives them names in the chart's own file. */
function resultOf({ plan, variable, members }: ChartCode): Fields {
  const workload = members.find(({ input }) => input.object === plan.workload);
  const service = workload && members.find(({ input }) => typeOf(input.object) === 'core/Service');
  return {
    chart: Code.of(variable),
    workload: workload && Code.of(workload.variable),
    service: service && Code.of(service.variable),
  };
}
