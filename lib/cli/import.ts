import { existsSync, linkSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { counted } from '../base/counted';
import { CliError } from '../base/errors';
import { printable } from '../base/printable';
import type { Input } from '../commands/import/express';
import { printProgram } from '../commands/import/print';
import { type Program, programFor } from '../commands/import/program';
import { makerOf, withoutServerFields } from '../commands/import/server-fields';
import type { Io } from '../commands/shared/io';
import { describe, identityOf, typeOf } from '../kube/object';
import { scopeOf } from '../kube/scope';
import { isEncrypted } from '../kube/transform';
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
    force: { help: 'Replace FILE if it exists' },
  },
  formats: ['text', 'json'],
  examples: [
    'rollouts import apps/shop --out main.ts',
    'kubectl get deploy,svc,canary -n shop -o yaml | rollouts import - --out shop.ts',
  ],
  run,
};

async function run(call: Call, io: Io): Promise<ExitCode> {
  const out = call.value('out');
  if (!out || !/\.[cm]?ts$/.test(out))
    throw new CliError('import needs the name of a TypeScript file.', 'Add --out main.ts.');
  const file = resolve(io.cwd, out);
  if (existsSync(file) && !call.has('force')) throw exists(out);

  const { inputs, skipped } = await read(call, io);
  const title = basename(out).replace(/\..*/, '');
  // The generated code is tried against the very exports that it will import.
  const program = programFor(inputs, title, { ...require('cdk8s'), ...require('cdk8s-rollouts') });
  write(file, out, printProgram(program.statements), call.has('force'));

  const result = summary(program, out, skipped);
  if (call.format === 'json') io.out(`${JSON.stringify(result, null, 2)}\n`);
  else {
    const tell = (...lines: string[]): void => io.err(`${lines.map(printable).join('\n')}\n`);
    for (const { where, reason } of skipped) tell(`skipped: ${where}: ${reason}`);
    for (const { severity, where, object, rule, message, fix } of result.waived)
      tell(`${severity}: ${where}, ${object} [${rule}]`, `  ${message}`, `  Fix: ${fix}`);
    for (const { path, rule, message, fix } of result.errors)
      tell(`error: ${path} [${rule}]`, `  ${message}`, `  Fix: ${fix}`);
    if (program.automations.length > 0) {
      io.err(
        "note: Image tags are now in the lock. Check that your ImageUpdateAutomation's path includes the lock and the output.\n",
      );
    }
    if (inputs.some(({ object }) => isEncrypted(object)))
      io.err(
        "note: Some objects are encrypted. If Flux takes its SOPS key from a Secret, name that in 'flux.decryption.secret'.\n",
      );
    io.err(`note: ${out} is a complete app. To synthesize it, name it in the 'app' line of cdk8s.yaml.\n`);
    const { objects, typed, patched, waived } = result;
    const mistakes = waived.length > 0 ? ` Mistakes carried over under a waiver: ${waived.length}.` : '';
    io.out(
      `Wrote ${out}: ${counted(objects, 'object')}, ${typed + patched} as typed constructs (${patched} with a patch).${mistakes}\n`,
    );
  }
  return result.errors.length > 0 ? 1 : 0;
}

async function read(call: Call, io: Io): Promise<{ inputs: Located[]; skipped: Skipped[] }> {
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
  for (const manifest of loaded.manifests) {
    const where = whereOf(manifest);
    const maker = makerOf(manifest.object);
    if (maker) {
      skipped.push({ where, reason: `${describe(manifest.object)} is created by its ${maker}` });
      continue;
    }
    const object = withoutServerFields(manifest.object);
    const namespace = call.value('namespace');
    if (namespace && scopeOf(typeOf(object)) !== 'cluster') object.metadata.namespace ??= namespace;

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
  return { inputs: [...inputs.values()], skipped };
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
  { expressions, automations, carried, unwaived }: Program,
  file: string,
  skipped: readonly Skipped[],
): Summary {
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

/** The file appears whole or not at all. A link, unlike a rename, fails if the file was created in the meantime. */
function write(file: string, shown: string, text: string, replaces: boolean): void {
  const draft = `${file}.${process.pid}.tmp`;
  try {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(draft, text);
    (replaces ? renameSync : linkSync)(draft, file);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'EEXIST' && existsSync(file)) throw exists(shown);
    throw new CliError(`${shown} cannot be written (${code}).`, 'Give a file in a folder that you can write to.');
  } finally {
    if (existsSync(draft)) rmSync(draft);
  }
}

function exists(file: string): CliError {
  return new CliError(`${file} already exists.`, 'Give another name, or add --force to replace it.');
}
