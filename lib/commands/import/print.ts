import { Code, isFields, isList, type Statement, type Value, type Variable } from './syntax';

const WIDTH = 120;
const LEADING_KEYS = ['apiVersion', 'kind', 'name', 'image'];
/** Text of several lines that is shorter stays on one. */
const SHORT_TEXT = 40;
const OWN_WORDS = ['app', 'chart', 'shared'];
const FROM_CDK8S = new Set(['ApiObject', 'Chart', 'Duration', 'JsonPatch']);

/** The source of a program, with its imports, laid out as the usual formatters would. */
export function printProgram(statements: readonly Statement[], more: Surroundings = {}): string {
  const { within, modules = new Map<string, string>() } = more;
  const heads = new Set(statements.flatMap(({ code }) => [...headsIn(code)]));
  const parameters = [...(within?.parameters ?? [])];
  const names = nameVariables(
    [...parameters.map(([one]) => one), ...statements.map(({ declares }) => declares)],
    heads,
  );
  const printer = new Printer(names);

  const values = [...heads].filter((head) => typeof head === 'string');
  const types = parameters.flatMap(([, type]) => (values.includes(type) ? [] : type));
  const moduleOf = (name: string): string => modules.get(name) ?? (FROM_CDK8S.has(name) ? 'cdk8s' : 'cdk8s-rollouts');
  const imports = ['cdk8s', 'cdk8s-rollouts', ...[...modules.values()].sort()].flatMap((module) => {
    const own = [...values, ...types].filter((name) => moduleOf(name) === module).sort();
    const list = own.map((name) => (types.includes(name) ? `type ${name}` : name)).join(', ');
    return own.length > 0 ? `import { ${list} } from ${quoted(module)};` : [];
  });

  const indent = within ? '  ' : '';
  const body = statements.map(({ code, declares, continues, lead = '' }, position) => {
    const name = declares && names.get(declares);
    const start = `${lead.replaceAll('\n', `\n${indent}`)}${name ? `const ${name} = ` : ''}`;
    const gap = continues || (within && position === 0) ? '' : '\n';
    return `${gap}${indent}${start}${printer.value(code, indent, start.length - start.lastIndexOf('\n'))};`;
  });
  const signature = parameters.map(([variable, type]) => `${names.get(variable)}: ${type}`).join(', ');
  const lines = within ? [`\nexport function ${within.name}(${signature}) {`, ...body, '}'] : body;
  return `${[...imports, ...lines].join('\n')}\n`;
}

interface Surroundings {
  /** The exported function whose body the statements are, with the type of each parameter. */
  readonly within?: { readonly name: string; readonly parameters: ReadonlyMap<Variable, string> };
  /** The module of each function that the program has in another of its files. */
  readonly modules?: ReadonlyMap<string, string>;
}

export function toCamelCase(text: string): string {
  const words = text.match(/[A-Za-z0-9]+/g) ?? [];
  return words.map((word, i) => (i === 0 ? word.toLowerCase() : word.charAt(0).toUpperCase() + word.slice(1))).join('');
}

function* headsIn(value: Value): Iterable<string | Variable> {
  if (value instanceof Code) yield value.callee[0];
  const inner =
    value instanceof Code ? value.args : isFields(value) ? Object.values(value) : isList(value) ? value : [];
  for (const member of inner ?? []) yield* headsIn(member);
}

/** A hint is one of our own words or ends in a kind, such as `Chart`, so no name is a keyword. */
function nameVariables(
  declared: readonly (Variable | undefined)[],
  used: ReadonlySet<string | Variable>,
): Map<Variable, string> {
  const names = new Map<Variable, string>();
  const taken = new Set([...used].filter((head) => typeof head === 'string'));
  for (const declares of declared) {
    if (!declares || !used.has(declares)) continue;
    const camel = toCamelCase(declares.hint);
    const isSafe = /[A-Za-z0-9][^A-Za-z0-9]+[A-Za-z0-9]/.test(declares.hint) || OWN_WORDS.includes(camel);
    const base = /^[a-z]/.test(camel) && isSafe ? camel : `the${camel}`;
    let name = base;
    for (let count = 2; taken.has(name); count++) name = `${base}${count}`;
    taken.add(name);
    names.set(declares, name);
  }
  return names;
}

class Printer {
  constructor(private readonly names: ReadonlyMap<Variable, string>) {}

  /** `used` is how much of the line is taken by the text before and after the value. */
  value(value: Value, indent: string, used: number): string {
    const flat = this.flat(value, WIDTH - indent.length - used);
    if (flat !== undefined) return flat;
    if (typeof value === 'string') return value.includes('\n') ? templateLiteral(value) : quoted(value);

    const inner = `${indent}  `;
    const block = (open: string, lines: readonly string[], close: string): string =>
      lines.length === 0
        ? open + close
        : `${open}\n${lines.map((line) => `${inner}${line},\n`).join('')}${indent}${close}`;
    if (isList(value))
      return block(
        '[',
        value.map((item) => this.value(item, inner, 1)),
        ']',
      );
    if (isFields(value)) {
      const line = ([key, member]: [string, Value]): string =>
        `${keyOf(key)}: ${this.value(member, inner, keyOf(key).length + 3)}`;
      return block('{', entriesOf(value).map(line), '}');
    }
    if (!(value instanceof Code)) return literal(value);

    const { args } = value;
    const callee = this.callee(value);
    if (!args) return callee;
    // An object or a list that comes last opens on the line of the call.
    const last = args.at(-1);
    const before = args.slice(0, -1).map((arg) => this.flat(arg, WIDTH));
    if ((isFields(last) || isList(last)) && !before.includes(undefined)) {
      return `${callee}(${[...before, this.value(last, indent, WIDTH)].join(', ')})`;
    }
    return block(
      `${callee}(`,
      args.map((arg) => this.value(arg, inner, 1)),
      ')',
    );
  }

  /** The value on one line, if it fits. */
  private flat(value: Value, room: number): string | undefined {
    if (room <= 0) return undefined;
    const joined = (open: string, parts: readonly (readonly [string, Value])[], close: string): string | undefined => {
      let line = open;
      for (const [position, [label, member]] of parts.entries()) {
        line += `${position > 0 ? ', ' : ''}${label}`;
        const text = this.flat(member, room - line.length);
        if (text === undefined) return undefined;
        line += text;
      }
      return line + close;
    };

    let line: string | undefined;
    if (typeof value === 'string') line = value.includes('\n') && value.length > SHORT_TEXT ? undefined : quoted(value);
    else if (value instanceof Code) {
      line = value.args
        ? joined(
            `${this.callee(value)}(`,
            value.args.map((arg) => ['', arg]),
            ')',
          )
        : this.callee(value);
    } else if (isList(value)) {
      const isTable = value.length > 1 && value.every((item) => isFields(item) && entriesOf(item).length > 1);
      line = isTable
        ? undefined
        : joined(
            '[',
            value.map((item) => ['', item]),
            ']',
          );
    } else if (isFields(value)) {
      const isShorthand = (key: string, member: Value): boolean =>
        member instanceof Code && !member.args && this.callee(member) === key;
      const parts = entriesOf(value).map(
        ([key, member]) => [isShorthand(key, member) ? '' : `${keyOf(key)}: `, member] as const,
      );
      line = parts.length === 0 ? '{}' : joined('{ ', parts, ' }');
    } else line = literal(value);
    return line !== undefined && line.length <= room ? line : undefined;
  }

  private callee({ callee: [head, ...members], isNew }: Code): string {
    return `${isNew ? 'new ' : ''}${[typeof head === 'string' ? head : this.names.get(head), ...members].join('.')}`;
  }
}

function literal(value: number | bigint | boolean | null | undefined): string {
  return typeof value === 'bigint' ? `${value}n` : String(value);
}

function entriesOf(fields: Readonly<Record<string, Value>>): [string, Value][] {
  const entries = Object.entries(fields).filter(([, member]) => member !== undefined);
  // kustomize sorts keys, which buries the ones that say what a thing is.
  const rank = (key: string): number => (LEADING_KEYS.includes(key) ? LEADING_KEYS.indexOf(key) : LEADING_KEYS.length);
  return 'name' in fields ? entries.sort(([a], [b]) => rank(a) - rank(b)) : entries;
}

function keyOf(key: string): string {
  // In any other form, this key would set the object's prototype.
  if (key === '__proto__') return "['__proto__']";
  return /^[A-Za-z_$][\w$]*$/.test(key) ? key : quoted(key);
}

/** Control and format characters, among them those that would make code look different from what it does. */
const INVISIBLE = /[\p{Cc}\p{Cf}\p{Cs}\u2028\u2029]/gu;

function escapeInvisible(character: string): string {
  return { '\n': '\\n', '\r': '\\r', '\t': '\\t' }[character] ?? `\\u{${character.codePointAt(0)?.toString(16)}}`;
}

function quoted(text: string): string {
  const quote = text.split("'").length > text.split('"').length ? '"' : "'";
  return (
    quote + text.replaceAll('\\', '\\\\').replaceAll(quote, `\\${quote}`).replace(INVISIBLE, escapeInvisible) + quote
  );
}

function templateLiteral(text: string): string {
  const escaped = text
    .replace(/\\|`|\$(?=\{)/g, '\\$&')
    .replace(INVISIBLE, (found) => (found === '\n' ? found : escapeInvisible(found)));
  // An editor may strip spaces from the ends of lines.
  return `\`${escaped.replace(/ $/gm, '\\x20')}\``;
}
