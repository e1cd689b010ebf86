import { parseArgs } from 'node:util';
import { CliError } from '../base/errors';
import { suggest } from '../base/suggest';
import type { Io } from '../commands/shared/io';
import { withoutEscapes } from '../commands/shared/terminal';
import type { Call, Command, ExitCode } from './command';
import { COMMANDS } from './commands';
import { commandHelp, flagsOf, mainHelp } from './help';

/** Runs the command that the arguments name. It never rejects. */
export async function dispatch(args: readonly string[], given: Io): Promise<ExitCode> {
  const io = withoutEscapes(given);
  try {
    return await run(args, io);
  } catch (error) {
    const fix = error instanceof CliError && error.fix ? `  Fix: ${error.fix}\n` : '';
    const message = error instanceof Error ? (io.env.ROLLOUTS_DEBUG ? error.stack : error.message) : error;
    io.err(`error: ${message}\n${fix}`);
    return 2;
  }
}

async function run([name, ...rest]: readonly string[], io: Io): Promise<ExitCode> {
  if (name === undefined) {
    io.err(mainHelp());
    return 2;
  }
  if (name === 'help' && rest[0]) return run([rest[0], '--help'], io);
  if (['help', '--help', '-h', '--version'].includes(name)) {
    io.out(name === '--version' ? `${require('cdk8s-rollouts/package.json').version}\n` : mainHelp());
    return 0;
  }

  const command = COMMANDS.get(name)?.load().command;
  if (!command)
    throw unknown(`There is no command '${name}'.`, name, [...COMMANDS.keys()], "'rollouts --help' lists them.");
  const call = parse(name, command, rest);
  if (!call.has('help')) return command.run(call, io);
  io.out(commandHelp(name, command));
  return 0;
}

function parse(name: string, command: Command, args: string[]): Call {
  const flags = flagsOf(command);
  const seeHelp = `See 'rollouts ${name} --help'.`;
  const types = Object.entries(flags).map(([flag, { value }]) => [flag, { type: value ? 'string' : 'boolean' }]);
  const options = { ...Object.fromEntries(types), help: { type: 'boolean', short: 'h' } };
  const { tokens, positionals: operands } = parseArgs({ args, options, strict: false, tokens: true });

  const given = new Map<string, string[]>();
  for (const token of tokens) {
    if (token.kind !== 'option') continue;
    const { rawName, value, inlineValue } = token;
    const flag = Object.hasOwn(flags, token.name) ? flags[token.name] : undefined;
    const known = Object.keys(flags).map((key) => `--${key}`);
    if (!flag) throw unknown(`'${name}' has no flag ${rawName}.`, rawName, known, seeHelp);
    if (flag.value && (!value || (!inlineValue && value.startsWith('--')))) {
      throw new CliError(`${rawName} needs a value.`, `Write ${rawName} ${flag.value}.`);
    }
    if (!flag.value && value !== undefined) throw new CliError(`${rawName} takes no value.`, `Write ${rawName} alone.`);
    if (flag.value && !flag.repeats && given.has(token.name))
      throw new CliError(`${rawName} is given twice.`, 'Give it once.');
    given.set(token.name, [...(given.get(token.name) ?? []), value ?? '']);
  }

  const format = given.get('format')?.[0] ?? command.formats[0];
  if (!command.formats.includes(format)) {
    throw unknown(
      `'${name}' has no format '${format}'.`,
      format,
      command.formats,
      `Use one of: ${command.formats.join(', ')}.`,
    );
  }
  if (!given.has('help') && operands.length < command.minOperands)
    throw new CliError(`'${name}' needs ${command.operands}.`, seeHelp);
  if (!given.has('help') && operands.length > command.maxOperands) {
    throw new CliError(`'${name}' does not expect '${operands[command.maxOperands]}'.`, seeHelp);
  }
  return {
    operands,
    format,
    has: (flag) => given.has(flag),
    value: (flag) => given.get(flag)?.[0],
    values: (flag) => given.get(flag) ?? [],
    dispatch,
  };
}

function unknown(message: string, word: string, known: readonly string[], otherwise: string): CliError {
  const meant = suggest(word, known);
  return new CliError(message, meant ? `Did you mean '${meant}'?` : otherwise);
}
