import { basename, dirname, extname, join, resolve } from 'node:path';
import { counted } from '../base/counted';
import { CliError } from '../base/errors';
import { printable } from '../base/printable';
import { adviceOn } from '../commands/import/advice';
import { destinationOf, isRunBySynth } from '../commands/import/destination';
import type { Input } from '../commands/import/express';
import { type Program, programFor } from '../commands/import/program';
import { makerOf, withoutServerFields } from '../commands/import/server-fields';
import { asChartFiles, asOneFile, CHARTS_FOLDER } from '../commands/import/source-files';
import { refuseExisting, writeSources } from '../commands/import/write';
import type { Io } from '../commands/shared/io';
import { describe, identityOf, type KubeObject, typeOf } from '../kube/object';
import { scopeOf } from '../kube/scope';
import type { Source } from '../sources/files/read-manifests';
import { readStream } from '../sources/files/read-stream';
import { Loader } from '../sources/load';
import type { Call, Command, ExitCode } from './command';

type Located = Input & { readonly where: string };

export const command: Command = {
  operands: 'PATH…',
  minOperands: 1,
  maxOperands: Infinity,
  description:
    "Turns YAML into an app that gives the same objects. A PATH is a file, a folder as Flux would build it, or '-' for\n" +
    'standard input. A mistake that is already in the YAML is reported, and carried over under a waiver.',
  flags: {
    out: { value: 'FILE', help: 'The TypeScript file to write (required)' },
    namespace: { value: 'NAME', help: 'The namespace of objects that name none' },
    split: { help: 'Write a chart for each workload, in charts/ beside FILE, and put the images under the lock' },
    force: { help: 'Replace files that exist' },
  },
  formats: ['text', 'json'],
  examples: [
    'rollouts import apps/shop --namespace shop --split --out main.ts',
    'kubectl get deploy,svc,canary -n shop -o yaml | rollouts import - --out shop.ts',
  ],
  run,
};

async function run(call: Call, io: Io): Promise<ExitCode> {
  const out = call.value('out');
  if (!out || !/\.[cm]?ts$/.test(out))
    throw new CliError('import needs the name of a TypeScript file.', 'Add --out main.ts.');
  if (!call.has('force')) refuseExisting([out], io.cwd);
  const split = call.has('split') ? destinationOf(resolve(io.cwd, out)) : undefined;

  const { inputs, skipped, placed } = await read(call, io);
  const title = basename(out).replace(/\..*/, '');
  // The generated code is tried against the very exports that it will import.
  const program = programFor(inputs, { title, split }, { ...require('cdk8s'), ...require('cdk8s-rollouts') });
  const { main, charts, secrets } = split
    ? asChartFiles(program, split)
    : { main: asOneFile(program), charts: [], secrets: [] };
  const folder = join(dirname(out), CHARTS_FOLDER);
  const files = new Map([[out, main]]);
  for (const [name, text] of charts) files.set(join(folder, name + extname(out)), text);
  for (const [name, text] of secrets) files.set(join(folder, name), text);
  writeSources(files, io.cwd, call.has('force'));

  const notes = adviceOn(program, {
    out,
    isSplit: split !== undefined,
    placed,
    isRun: isRunBySynth(resolve(io.cwd, out)),
  });
  const result = { ...summary(program, out, skipped), files: [...files.keys()], notes };
  if (call.format === 'json') io.out(`${JSON.stringify(result, null, 2)}\n`);
  else {
    const tell = (...lines: string[]): void => io.err(`${lines.map(printable).join('\n')}\n`);
    for (const { where, reason } of skipped) tell(`skipped: ${where}: ${reason}`);
    for (const { severity, where, object, rule, message, fix } of result.waived)
      tell(`${severity}: ${where}, ${object} [${rule}]`, `  ${message}`, `  Fix: ${fix}`);
    for (const { path, rule, message, fix } of result.errors)
      tell(`error: ${path} [${rule}]`, `  ${message}`, `  Fix: ${fix}`);
    for (const note of notes) tell(`note: ${note}`);
    const { objects, typed, patched, waived } = result;
    const mistakes = waived.length > 0 ? ` Mistakes carried over under a waiver: ${waived.length}.` : '';
    const beside = split ? ` and ${counted(program.charts.length, 'chart')} in ${folder}` : '';
    io.out(
      `Wrote ${out}${beside}: ${counted(objects, 'object')}, ${typed + patched} as typed constructs (${patched} with a patch).${mistakes}\n`,
    );
  }
  return result.errors.length > 0 ? 1 : 0;
}

async function read(call: Call, io: Io): Promise<{ inputs: Located[]; skipped: Skipped[]; placed: Set<KubeObject> }> {
  const loaded = new Loader(io.env);
  for (const path of call.operands)
    path === '-' ? loaded.addText(await readStream(process.stdin), 'standard input') : loaded.addPath(path);
  const [error, ...more] = loaded.errors;
  if (error) {
    const rest = more.map(({ where, message }) => `\n  ${where}: ${message}`).join('');
    throw new CliError(`${error.where}: ${error.message}${rest}`, error.fix);
  }

  const whereOf = (source: Source): string => `${source.file}:${source.lineOf()}`;
  const skipped = loaded.others.map((other) => ({ where: whereOf(other), reason: 'it is not a Kubernetes object' }));
  const inputs = new Map<string, Located>();
  const placed = new Set<KubeObject>();
  for (const manifest of loaded.manifests) {
    const where = whereOf(manifest);
    const maker = makerOf(manifest.object);
    if (maker) {
      skipped.push({ where, reason: `${describe(manifest.object)} is created by its ${maker}` });
      continue;
    }
    const object = withoutServerFields(manifest.object);
    const namespace = call.value('namespace');
    if (namespace && scopeOf(typeOf(object)) !== 'cluster' && !object.metadata.namespace) {
      object.metadata.namespace = namespace;
      placed.add(object);
    }

    const duplicate = inputs.get(identityOf(object));
    if (duplicate)
      throw new CliError(
        `${describe(object)} is in both ${duplicate.where} and ${where}.`,
        'Import one cluster, overlay or stage at a time.',
      );
    inputs.set(identityOf(object), { object, markers: manifest.markers, where });
  }
  if (inputs.size === 0)
    throw new CliError(
      `${call.operands.join(', ')} contains no Kubernetes objects.`,
      'Give YAML with apiVersion, kind and metadata.name.',
    );
  return { inputs: [...inputs.values()], skipped, placed };
}

interface Skipped {
  readonly where: string;
  readonly reason: string;
}

interface Summary {
  readonly file: string;
  readonly objects: number;
  readonly typed: number;
  readonly patched: number;
  readonly skipped: readonly Skipped[];
  readonly waived: readonly {
    rule: string;
    severity: string;
    where: string;
    object: string;
    message: string;
    fix: string;
  }[];
  readonly errors: readonly { rule: string; path: string; message: string; fix: string }[];
}

function summary(
  { charts, automations, carried, unwaived }: Program,
  file: string,
  skipped: readonly Skipped[],
): Summary {
  const expressions = charts.flatMap(({ members }) => members);
  const count = (wanted: string): number => expressions.filter(({ form }) => form === wanted).length;
  const patched = automations.filter(({ isPatched }) => isPatched).length;
  // An ImageAutomation creates two objects.
  return {
    file,
    objects: expressions.length + 2 * automations.length,
    typed: count('typed') + 2 * (automations.length - patched),
    patched: count('patched') + 2 * patched,
    skipped,
    waived: carried.map(({ rule, severity, message, fix, input }) => ({
      rule,
      severity,
      where: (input as Located).where,
      object: describe((input as Located).object),
      message,
      fix,
    })),
    errors: unwaived.map(({ rule, path, message, fix }) => ({ rule, path, message, fix })),
  };
}
