/** Whether Serving is at least release `1.minor`, or `undefined` when its version is not known. */
export function isAtLeast(version: string | undefined, minor: number): boolean | undefined {
  if (version === undefined) return undefined;
  const [givenMajor = 0, givenMinor = 0] = version.split('.').map(Number);
  return givenMajor === 1 ? givenMinor >= minor : givenMajor > 1;
}
