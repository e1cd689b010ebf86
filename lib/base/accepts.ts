import * as z from 'zod';

// For each object, zod runs the schema of every absent key, and words the issues of every branch of a union that does
// not fit. Props are nearly always valid and have few of their keys, so a plain yes costs far less.

type Test = (value: unknown) => boolean;

const tests = new WeakMap<z.ZodType, Test>();

/** Whether a value certainly matches a schema. After `false`, only zod can tell. */
export function accepts(schema: z.ZodType, value: unknown): boolean {
  let test = tests.get(schema);
  if (!test) {
    test = testFor(schema);
    tests.set(schema, test);
  }
  return test(value);
}

function testFor(schema: z.ZodType): Test {
  const byZod: Test = (value) => z.validate(schema, value);
  if (schema.def.checks?.length) return byZod;
  if (schema instanceof z.ZodOptional) {
    const inner = schema.unwrap() as z.ZodType;
    return (value) => value === undefined || accepts(inner, value);
  }
  if (schema instanceof z.ZodArray) {
    const element = schema.element as z.ZodType;
    // Unlike `every`, this also visits the holes of a list.
    return (value) => Array.isArray(value) && value.findIndex((item) => !accepts(element, item)) < 0;
  }
  if (schema instanceof z.ZodUnion && schema.def.inclusive !== false) {
    const options = schema.options as readonly z.ZodType[];
    return (value) => options.some((option) => accepts(option, value));
  }
  if (schema instanceof z.ZodPipe && schema.in instanceof z.ZodCustom) {
    const [first, second] = [schema.in, schema.out as z.ZodType];
    return (value) => accepts(first, value) && accepts(second, value);
  }
  return schema instanceof z.ZodObject ? objectTest(schema, byZod) : byZod;
}

function objectTest({ shape }: z.ZodObject, byZod: Test): Test {
  const members = new Map<string, z.ZodType>(Object.entries(shape));
  const required = [...members.keys()].filter((key) => members.get(key)?.type !== 'optional');
  return (value) => {
    if (typeof value !== 'object' || value === null) return false;
    if (Object.getPrototypeOf(value) !== Object.prototype) return byZod(value);
    for (const key of required) if (!Object.hasOwn(value, key)) return false;
    for (const key of Object.getOwnPropertyNames(value)) {
      const member = members.get(key);
      if (!member || !accepts(member, Reflect.get(value, key))) return false;
    }
    return true;
  };
}
