import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { Listing } from '../lib/cli/commands';
import { RULES } from '../lib/rules/engine';

// Usage: npm run api. It writes down all that users' programs and scripts can depend on, and a test holds it to that.

const checkout = join(__dirname, '..');
export const REPORT = join(checkout, 'test/api-report.txt');

interface Module {
  /** Each top-level declaration with its comments, by name. */
  readonly declarations: Map<string, string>;
  /** Where each imported or re-exported name comes from. */
  readonly origins: Map<string, string>;
  readonly exportsAllOf: string[];
}

const modules = new Map<string, Module>();

/** The compiler starts each top-level statement of a `.d.ts` file on a new line, with no indent. */
function moduleAt(file: string): Module {
  const known = modules.get(file);
  if (known) return known;
  const module: Module = { declarations: new Map(), origins: new Map(), exportsAllOf: [] };
  modules.set(file, module);
  const locate = (path: string): string =>
    [`${path}.d.ts`, `${path}/index.d.ts`].map((one) => resolve(dirname(file), one)).find(existsSync) ?? '';

  for (const statement of readFileSync(file, 'utf8').split(/^(?=[a-z]|\/\*\*(?:(?!\*\/)[\s\S])*\*\/\n[a-z])/m)) {
    const [, names, from] = /^(?:import|export) (?:type )?(?:\{(.*)\}|\*) from ['"](\..*)['"]/.exec(statement) ?? [];
    if (from && names === undefined) module.exportsAllOf.push(locate(from));
    for (const name of (from && names?.match(/\w+(?=\s*(,|$))/g)) || []) module.origins.set(name, locate(from ?? ''));
    const declared = /^(?:export )?(?:declare )?(?:abstract )?(?:class|interface|type|function|const) (\w+)/.exec(
      statement,
    )?.[1];
    if (declared) module.declarations.set(declared, (module.declarations.get(declared) ?? '') + statement);
  }
  return module;
}

function exportsOf(file: string): [name: string, file: string][] {
  const { origins, exportsAllOf } = moduleAt(file);
  return [...origins, ...exportsAllOf.flatMap(exportsOf)];
}

/** The package's exports, and the declarations of those and of every type that they reach. */
export function publicDeclarations(): { exported: string[]; declarations: Map<string, string> } {
  const queue = exportsOf(join(checkout, 'build/constructs/index.d.ts'));
  const exported = queue.map(([name]) => name).sort();
  const declarations = new Map<string, string>();
  const seen = new Set<string>();
  for (const [name, file] of queue) {
    if (seen.has(`${name} ${file}`)) continue;
    seen.add(`${name} ${file}`);
    const module = moduleAt(file);
    const text = module.declarations.get(name);
    const origin = module.origins.get(name);
    if (text === undefined) {
      if (origin) queue.push([name, origin]);
      continue;
    }
    declarations.set(name, (declarations.get(name) ?? '') + text);
    for (const word of withoutComments(text).match(/\b[A-Z]\w+/g) ?? []) queue.push([word, file]);
  }
  return { exported, declarations };
}

function withoutComments(text: string): string {
  return text.replace(/ *\/\*\*[\s\S]*?\*\/\n/g, '');
}

export function apiReport(): string {
  const { exported, declarations } = publicDeclarations();
  const types = [...declarations]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, text]) => {
      const bare = withoutComments(text).replace(/^ +private .*\n/gm, '');
      return bare.replace(/^(export )?(declare )?/gm, (start, _export, _declare, at) =>
        at === 0 && exported.includes(name) ? 'export ' : start && '',
      );
    });

  const listings: ReadonlyMap<string, Listing> = require(join(checkout, 'build/lib/cli/commands.js')).COMMANDS;
  const commands = [...listings].map(([name, { load }]) => {
    const { operands, flags, formats } = load().command;
    const options = Object.entries(flags).map(([flag, { value }]) => `[--${flag}${value ? ` ${value}` : ''}]`);
    return `${['rollouts', name, operands, ...options, `[--format ${formats.join('|')}]`].filter(Boolean).join(' ')}\n`;
  });
  const rules = RULES.map(({ id, severity }) => `${id} ${severity}\n`).sort();
  return [
    ['# Commands\n', ...commands],
    ['# Types\n', ...types],
    ['# Rules\n', ...rules],
  ]
    .map((part) => part.join(''))
    .join('\n');
}

if (process.argv[1] === __filename) writeFileSync(REPORT, apiReport());
