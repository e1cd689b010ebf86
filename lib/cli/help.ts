import type { Command, Flag } from './command';
import { COMMANDS } from './commands';

const EXIT_CODES = 'Exit codes: 0 success; 1 errors, stale output or a failed rollout; 2 could not run.';

function table(rows: readonly (readonly [string, string])[]): string {
  const width = Math.max(...rows.map(([term]) => term.length));
  return rows.map(([term, text]) => `  ${term.padEnd(width)}  ${text}`).join('\n');
}

export function mainHelp(): string {
  const commands = table([...COMMANDS].map(([name, { summary }]) => [name, summary]));
  const more = "Run 'rollouts COMMAND --help' for its flags and an example.";
  return `Usage: rollouts COMMAND [FLAGS]\n\nProgressive delivery as TypeScript, applied by Flux.\n\n${commands}\n\n${more}\n${EXIT_CODES}\n`;
}

/** A command's own flags, and those that every command has. */
export function flagsOf({ flags, formats }: Command): Record<string, Flag> {
  const format = { value: 'FORMAT', help: `${formats.join(', ')} (default: ${formats[0]})` };
  return { ...flags, format, help: { help: 'Show this text' } };
}

export function commandHelp(name: string, command: Command): string {
  const flags = Object.entries(flagsOf(command)).map(
    ([flag, { value, help }]) => [`--${flag}${value ? ` ${value}` : ''}`, help] as const,
  );
  const sections = [
    `Usage: ${['rollouts', name, command.operands, '[FLAGS]'].filter(Boolean).join(' ')}`,
    command.description,
    table(flags),
    `${command.examples.length === 1 ? 'Example' : 'Examples'}:\n${command.examples.map((example) => `  ${example}`).join('\n')}`,
    EXIT_CODES,
  ];
  return `${sections.join('\n\n')}\n`;
}
