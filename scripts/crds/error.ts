/** The CRDs are not available. The message says what to do, so it is shown without a stack trace. */
export class CrdError extends Error {}

/** The most specific message of an error: `fetch` says only "fetch failed", and keeps the reason in `cause`. */
export function reasonOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  if (error instanceof AggregateError) return error.errors.map(reasonOf).join(', ');
  return error.cause ? reasonOf(error.cause) : error.message;
}
