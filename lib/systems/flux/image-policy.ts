/** Why Flux could not compile the pattern of a tag filter, if it could not. */
export function patternFault(pattern: string): { readonly message: string; readonly fix: string } | undefined {
  const bare = pattern.replace(/\\[^1-9]/g, 'x').replace(/\[[^\]]*\]/g, 'x');
  if (/\(\?<?[=!]|\\[1-9]/.test(bare)) {
    return { message: "Flux's RE2 has no look-around and no back-reference.", fix: 'Match the tags without them.' };
  }
  try {
    // JavaScript has another syntax for named groups, and has no inline flags.
    new RegExp(
      pattern.replaceAll('(?P<', '(?<').replace(/\(\?[imsU-]+(:|\))/g, (_, end) => (end === ':' ? '(?:' : '')),
    );
    return undefined;
  } catch {
    return { message: 'This is not a regular expression.', fix: 'Close each group and class.' };
  }
}
