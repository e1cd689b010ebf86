const QUANTITY = /^([-+]?(?:\d+\.?\d*|\.\d+))(?:([KMGTPE])i|([numkMGTPE])|[eE]([-+]?\d+))?$/;
const DECIMAL_PREFIXES = 'num kMGTPE';

/** A Kubernetes quantity such as `250m` or `1.5Gi` as a number, or `undefined` for what the API server refuses. */
export function parseQuantity(value: unknown): number | undefined {
  if (typeof value === 'number' || typeof value === 'bigint') return Number(value);
  const [, amount, binary, decimal, exponent] = (typeof value === 'string' && QUANTITY.exec(value.trim())) || [];
  if (amount === undefined) return undefined;
  if (binary) return Number(amount) * 1024 ** ('KMGTPE'.indexOf(binary) + 1);
  // Parsing the exponent rounds once, so that `100m` equals `0.1`.
  return Number(`${amount}e${decimal ? (DECIMAL_PREFIXES.indexOf(decimal) - 3) * 3 : (exponent ?? 0)}`);
}
