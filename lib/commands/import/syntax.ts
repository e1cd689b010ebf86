// A program as data. Text from the input appears in it only as a value or a key, never as a name or as code.

export type Value = string | number | bigint | boolean | null | undefined | Code | readonly Value[] | Fields;

export interface Fields {
  [key: string]: Value;
}

/** The start of an expression: an export of cdk8s or of this package, or a variable, and then perhaps members. */
export type Callee = readonly [head: string | Variable, ...members: string[]];

/** A construct that later statements may refer to. It is given a name only if one does. */
export class Variable {
  constructor(readonly hint: string) {}
}

export class Code {
  private constructor(
    readonly callee: Callee,
    /** Absent for a plain reference. */
    readonly args?: readonly Value[],
    readonly isNew = false,
  ) {}

  static of(variable: Variable): Code {
    return new Code([variable]);
  }

  static call(callee: Callee, ...args: readonly Value[]): Code {
    return new Code(callee, args);
  }

  static create(className: string, ...args: readonly Value[]): Code {
    return new Code([className], args, true);
  }
}

export interface Statement {
  readonly code: Value;
  readonly declares?: Variable;
  /** It belongs to the statement before it, so no blank line comes between. */
  readonly continues?: boolean;
  /** Our own words before it, such as `return ` or a comment. They are printed, and not run. */
  readonly lead?: string;
}

export function isList(value: Value): value is readonly Value[] {
  return Array.isArray(value);
}

export function isFields(value: Value): value is Fields {
  return typeof value === 'object' && value !== null && !isList(value) && !(value instanceof Code);
}

/** Runs statements against the real exports, as the printed program would. Gives the value of each variable. */
export function evaluate(statements: readonly Statement[], exports: object): Map<Variable, unknown> {
  const variables = new Map<Variable, unknown>();
  const resultOf = (value: Value): unknown => {
    if (isList(value)) return value.map(resultOf);
    if (isFields(value)) {
      const given = Object.entries(value).filter(([, member]) => member !== undefined);
      return Object.fromEntries(given.map(([key, member]) => [key, resultOf(member)]));
    }
    if (!(value instanceof Code)) return value;

    const [head, ...members] = value.callee;
    let [owner, target]: unknown[] = [
      undefined,
      typeof head === 'string' ? Reflect.get(exports, head) : variables.get(head),
    ];
    for (const member of members) [owner, target] = [target, Reflect.get(Object(target), member)];
    if (!value.args) return target;
    if (typeof target !== 'function') throw new TypeError(`${members.at(-1) ?? String(head)} is not a function`);
    const args = value.args.map(resultOf);
    return value.isNew ? Reflect.construct(target, args) : Reflect.apply(target, owner, args);
  };

  for (const { code, declares } of statements) {
    const result = resultOf(code);
    if (declares) variables.set(declares, result);
  }
  return variables;
}
