const UNITS: Readonly<Record<string, number>> = { ns: 1e-6, us: 1e-3, ms: 1, s: 1e3, m: 6e4, h: 3.6e6 };
const PART = /(\d+\.?\d*|\.\d+)(ns|us|ms|s|m|h)/g;

/**
 * Milliseconds in one unit that Go, Prometheus and Flagger's CRD all read: `90s`, `2m`, `250ms`.
 * Hours are written as minutes, since that CRD refuses `1h`.
 */
export function formatDuration(millis: number): string {
  if (millis > 0 && millis % 60_000 === 0) return `${millis / 60_000}m`;
  return millis % 1000 === 0 ? `${millis / 1000}s` : `${millis}ms`;
}

/** A Go duration in milliseconds, or `undefined` for text that Go would refuse. */
export function parseDuration(text: string): number | undefined {
  const [, whole, wholeUnit = ''] = /^(\d+)(s|m|h)$/.exec(text) ?? [];
  if (whole) return Number(whole) * (UNITS[wholeUnit] ?? 0);

  const unsigned = text.replace(/^[-+]/, '').replace(/[\u00b5\u03bc]s/g, 'us');
  if (unsigned === '0') return 0;
  if (unsigned === '' || unsigned.replace(PART, '') !== '') return undefined;

  let millis = 0;
  for (const [, amount, unit = ''] of unsigned.matchAll(PART)) millis += Number(amount) * (UNITS[unit] ?? 0);
  return text.startsWith('-') ? -millis : millis;
}

/** `90s` as `1m30s`. */
export function span(millis: number): string {
  const seconds = Math.round(millis / 1000);
  const parts = [
    [Math.floor(seconds / 3600), 'h'],
    [Math.floor(seconds / 60) % 60, 'm'],
    [seconds % 60, 's'],
  ];
  return parts.flatMap(([amount, unit]) => (amount ? `${amount}${unit}` : [])).join('') || '0s';
}
