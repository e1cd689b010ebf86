export interface PolicyFault {
  readonly rule: 'images/tag-filter';
  readonly prop: string;
  readonly value: string;
  readonly message: string;
  readonly fix: string;
}

/** The ways in which a tag filter would leave its ImagePolicy with no result, or with the wrong one. */
export function policyFaults(
  filter: { readonly pattern: string; readonly extract?: string } | undefined,
): PolicyFault[] {
  if (!filter) return [];
  const { pattern, extract = '' } = filter;
  const fault = (prop: 'pattern' | 'extract', message: string, fix: string): PolicyFault[] => [
    { rule: 'images/tag-filter', prop: `filterTags.${prop}`, value: filter[prop] ?? '', message, fix },
  ];

  const bare = pattern.replace(/\\[^1-9]/g, 'x').replace(/\[[^\]]*\]/g, 'x');
  if (/\(\?<?[=!]|\\[1-9]/.test(bare)) {
    return fault('pattern', "Flux's RE2 has no look-around and no back-reference.", 'Match the tags without them.');
  }
  const groups = groupsOf(pattern);
  if (!groups) return fault('pattern', 'This is not a regular expression.', 'Close each group and class.');

  const used = [...extract.matchAll(/\$(?:\$|\{(\w+)\}|(\w+))/g)].flatMap(([, braced, plain]) => braced ?? plain ?? []);
  const unknown = used.find((name) => !groups.includes(name));
  if (unknown === undefined) return [];
  const fix = `Use one of its groups (${groups.join(', ')}), in braces if a letter, a digit or '_' follows.`;
  return fault('extract', `The pattern has no group '${unknown}', so Flux would order the tags by empty text.`, fix);
}

/** The numbers and names of a pattern's groups. */
function groupsOf(pattern: string): string[] | undefined {
  try {
    const source = pattern
      .replaceAll('(?P<', '(?<')
      .replace(/\(\?[imsU-]+(:|\))/g, (_, end) => (end === ':' ? '(?:' : ''));
    const match = new RegExp(`${source}|`).exec('');
    return match ? [...[...match.keys()].map(String), ...Object.keys(match.groups ?? {})] : undefined;
  } catch {
    return undefined;
  }
}
