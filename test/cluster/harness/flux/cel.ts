import { Environment } from '@marcbachmann/cel-js';
import { NotReady } from './kustomization';

const cel = new Environment({ unlistedVariablesAreDyn: true, enableOptionalTypes: true });

/** Throws if an expression does not parse, which stalls a Kustomization. */
export function checkExpression(expression: string | undefined): void {
  try {
    if (expression) cel.parse(expression);
  } catch (error) {
    throw new NotReady('InvalidCELExpression', (error as Error).message);
  }
}

/** Throws if the evaluation fails, as on a missing field. */
export function holds(expression: string | undefined, variables: object): boolean {
  if (!expression) return false;
  // Whole numbers are CEL's int, as they are in Go.
  const context = JSON.parse(JSON.stringify(variables), (_key, value) =>
    Number.isInteger(value) ? BigInt(value) : value,
  );
  const result: unknown = cel.evaluate(expression, context);
  if (typeof result !== 'boolean') throw new Error(`'${expression}' is not a boolean`);
  return result;
}
