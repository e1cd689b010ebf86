import { writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import type { Listing } from '../lib/cli/commands';
import { flagsOf } from '../lib/cli/help';

// `npm run docs` writes docs/commands.md from the built commands, and a test keeps the two in step.

const checkout = join(__dirname, '..');

const INTRODUCTION = `# The rollouts command

<!-- Written by 'npm run docs'. Edit the commands in lib/cli, not this file. -->

This page lists each command with its flags. \`rollouts COMMAND --help\` prints the same text. For the usual workflow, see
[Daily work](daily.md). For a release that has failed, see the [runbook](runbook.md).

*The output* is the folder that synth writes, usually \`dist/\`. *The lock* is the file \`rollouts.lock.yaml\`. Only \`ci\` commits:
after any other command, commit and push the files that it has changed.

Results go to stdout, and warnings and errors to stderr. Output has colour only on a terminal, and not if \`NO_COLOR\` is set.

| Exit code | Means |
| --- | --- |
| 0 | Success |
| 1 | Errors found, stale output, a failed rollout, or a change under \`plan --exit-code\` |
| 2 | The command could not run |
`;

export function commandReference(): string {
  const commands: ReadonlyMap<string, Listing> = createRequire(__filename)('../build/lib/cli/commands').COMMANDS;
  const index = [...commands].map(([name, { summary }]) => row(`[\`${name}\`](#${name})`, summary));
  const sections = [...commands].map(([name, listing]) => section(name, listing));
  return [INTRODUCTION, table('Command', index), ...sections].join('\n');
}

function section(name: string, listing: Listing): string {
  const { command } = listing.load();
  const flags = Object.entries(flagsOf(command))
    .filter(([flag]) => flag !== 'help')
    .map(([flag, { value, help }]) => row(`\`--${flag}${value ? ` ${value}` : ''}\``, help));
  return [
    `## ${name}\n`,
    `\`${['rollouts', name, command.operands, '[FLAGS]'].filter(Boolean).join(' ')}\`\n`,
    `${command.description}\n`,
    table('Flag', flags),
    `\`\`\`sh\n${command.examples.join('\n')}\n\`\`\`\n`,
  ].join('\n');
}

function row(...cells: string[]): string {
  return `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |\n`;
}

function table(heading: string, rows: readonly string[]): string {
  return [row(heading, 'What it does'), row('---', '---'), ...rows].join('');
}

if (process.argv[1] === __filename) writeFileSync(join(checkout, 'docs/commands.md'), commandReference());
