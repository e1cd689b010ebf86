import { SetupError } from '../../test/cluster/harness/tools';

/** The CPU seconds that these controllers have used so far, from their metrics. `NaN` if none is named. */
export async function cpuSeconds(metrics: readonly string[]): Promise<number> {
  let total = metrics.length > 0 ? 0 : Number.NaN;
  for (const url of metrics) {
    const page = await fetch(url).then((answer) => answer.text(), String);
    const [, seconds] = /^process_cpu_seconds_total (\S+)$/m.exec(page) ?? [];
    if (!seconds) throw new SetupError(`${url} gives no CPU time. Give --metrics a controller's /metrics address.`);
    total += Number(seconds);
  }
  return total;
}

export function secondsSince(start: number): number {
  return (performance.now() - start) / 1000;
}

export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? Number.NaN;
}

/** The median, then the lowest and the highest. */
export function spread(values: readonly number[]): string {
  if (values.length === 1) return fixed(median(values));
  return `${fixed(median(values))} (${fixed(Math.min(...values))} to ${fixed(Math.max(...values))})`;
}

export function fixed(value: number): string {
  return Number.isFinite(value) ? value.toFixed(1) : '';
}

export function printTable(head: readonly string[], rows: readonly (readonly (string | number)[])[]): void {
  const lines = [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`);
  console.log(`${lines.join('\n')}\n`);
}
