/** Orders versions such as `1.10` and `v1.9.3` part by part. Gives NaN where either is not of that form. */
export function compareVersions(a: string, b: string): number {
  if (![a, b].every((version) => /^v?\d+([._]\d+)*$/.test(version))) return Number.NaN;
  const [left = [], right = []] = [a, b].map((version) => version.replace('v', '').split(/[._]/).map(BigInt));
  for (let part = 0; part < Math.max(left.length, right.length); part++) {
    const difference = (left[part] ?? 0n) - (right[part] ?? 0n);
    if (difference !== 0n) return difference < 0n ? -1 : 1;
  }
  return 0;
}

/** `1.22` for `v1.22.3+build`. */
export function minorOf(version: string | undefined): string | undefined {
  return /^v?(\d+\.\d+)/.exec(version ?? '')?.[1];
}
