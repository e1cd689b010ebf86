import { readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { CliError } from '../../base/errors';
import { at, isMap, type Json } from '../../base/json';
import { pathWithin, realPathOf } from '../../base/paths';
import { suggest } from '../../base/suggest';
import { decodeText } from '../../base/text';
import { LIVE_FOLDER } from '../../protocol/output-layout';
import { yaml } from '../../yaml/library';

export const CONFIG_FILE = 'cdk8s.yaml';

/** A folder with a `cdk8s.yaml`. */
export interface Project {
  readonly folder: string;
  /** The shell command that runs the app. */
  readonly app: string;
  /** The absolute path of the output folder. */
  readonly output: string;
  /** It names validation plugins, which only cdk8s's own command runs. */
  readonly hasValidations: boolean;
}

/** The absolute path of `live/`. */
export function liveFolderOf({ output }: Project): string {
  return join(dirname(output), LIVE_FOLDER);
}

export function readProject(folder: string): Project {
  const config = readConfig(folder);
  const setting = (key: string, example: string, fallback?: string): string => {
    const value = at(config, key) ?? fallback;
    if (typeof value === 'string' && value.trim() !== '') return value;
    const meant = value === undefined && isMap(config) && suggest(key, Object.keys(config));
    const message =
      value === undefined ? `${CONFIG_FILE} has no '${key}'.` : `'${key}' in ${CONFIG_FILE} is not a string.`;
    throw new CliError(
      message,
      meant && meant !== key ? `Rename '${meant}' to '${key}'.` : `Write '${key}: ${example}'.`,
    );
  };
  const app = setting('app', 'node --import tsx main.ts');
  const output = resolve(folder, setting('output', 'dist', 'dist'));

  if ((pathWithin(output, folder) ?? pathWithin(realPathOf(output), realPathOf(folder))) !== undefined) {
    const message = `'output' in ${CONFIG_FILE} contains the project itself, which 'cdk8s synth' would delete.`;
    throw new CliError(message, "Give the output a folder of its own, such as 'dist'.");
  }
  if ((at(config, 'synthConfig', 'format') ?? 'plain') !== 'plain') {
    throw new CliError(`${CONFIG_FILE} asks for a format other than plain YAML.`, "Remove 'synthConfig.format'.");
  }
  const validations = at(config, 'validations');
  return { folder, app, output, hasValidations: Array.isArray(validations) ? validations.length > 0 : !!validations };
}

function readConfig(folder: string): Json {
  let bytes: Buffer;
  try {
    bytes = readFileSync(join(folder, CONFIG_FILE));
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (code !== 'ENOENT') throw new CliError(`${CONFIG_FILE} cannot be read: ${message}.`);
    throw new CliError(
      `There is no ${CONFIG_FILE} in ${folder}.`,
      "Run this in your project's folder, or 'rollouts init'.",
    );
  }
  const decoded = decodeText(bytes);
  if (!('text' in decoded)) throw new CliError(`${CONFIG_FILE}:${decoded.line}: ${decoded.message}`, decoded.fix);

  const lineAt = (offset: number): number => decoded.text.slice(0, offset).split('\n').length;
  // YAML and the shell treat a no-break space as a letter, so a key next to one would be silently ignored.
  const pasted = /^[^#\n]*\u00a0/m.exec(decoded.text);
  if (pasted) {
    throw new CliError(
      `${CONFIG_FILE}:${lineAt(pasted.index)}: This line contains a no-break space.`,
      'Replace it with a normal space.',
    );
  }
  const simple = simpleSettings(decoded.text);
  if (simple) return simple;
  const { parseDocument } = yaml();
  const document = parseDocument(decoded.text, { prettyErrors: false });
  const [error] = document.errors;
  if (!error) return document.toJS();
  const why = error.code === 'MULTIPLE_DOCS' ? 'It holds more than one document' : error.message;
  throw new CliError(`${CONFIG_FILE}:${lineAt(error.pos[0])}: ${why}.`, 'Fix the YAML on that line.');
}

/** Loading `yaml` would take as long as all else that the command does, and most of these files are two plain lines. */
function simpleSettings(text: string): Json | undefined {
  const lines = text.replace(/^imports:\n(?: {2}- \w[\w./@-]*(?:\n|$))+/m, '').split('\n');
  const settings = new Map<string, string>();
  for (const line of lines.filter((one) => one !== '' && !one.startsWith('#'))) {
    const [, key, value] = /^(language|app|output): ([a-z](?:[\w ./=@-]*\w)?)$/.exec(line) ?? [];
    if (!key || !value || settings.has(key) || /^(true|false|null)$/.test(value)) return undefined;
    settings.set(key, value);
  }
  return Object.fromEntries(settings);
}
