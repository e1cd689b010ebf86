import { at, mapAt, textAt } from '../../base/json';
import type { KubeObject } from '../../kube/object';
import { IMAGE_POLICY } from '../../systems/flux/names';
import type { Rule } from '../core/rule';

const FILTER = ['spec', 'filterTags'];
const REFERENCE = /\$(?:\{(\w+)\}|(\w+))/g;

/** The text of each group of a Go regular expression, by number and by name. */
function groupsIn(pattern: string): Map<string, string> {
  const groups = new Map([['0', pattern]]);
  const open: { names: string[]; start: number }[] = [];
  let count = 0;
  for (const { 0: token, 1: name, index } of pattern.matchAll(
    /\\.|\[(?:\[:\w+:\]|\\.|[^\]\\])*\]|\(\?P?<(\w+)>|\(\??|\)/g,
  )) {
    if (token === ')') {
      const { names = [], start = 0 } = open.pop() ?? {};
      for (const one of names) groups.set(one, pattern.slice(start, index));
    } else if (token.startsWith('(')) {
      open.push({ names: token === '(?' ? [] : [`${++count}`, ...(name ? [name] : [])], start: index + token.length });
    }
  }
  return groups;
}

/** A pattern for what the policy sorts by, or `undefined` if `extract` names no group. */
function keyOf(policy: KubeObject): string | undefined {
  const pattern = textAt(policy, ...FILTER, 'pattern') ?? '';
  const extract = textAt(policy, ...FILTER, 'extract');
  // The whole tag is the key, and a pattern that is not anchored allows any text around its match.
  if (!extract || !pattern)
    return `${pattern.startsWith('^') ? '' : '.*'}${pattern}${pattern.endsWith('$') ? '' : '.*'}`;
  const groups = groupsIn(pattern);
  if ([...extract.matchAll(REFERENCE)].some(([, a, b]) => !groups.has(a ?? b ?? ''))) return undefined;
  return extract.replace(REFERENCE, (_, a?: string, b?: string) => groups.get(a ?? b ?? '') ?? '');
}

function orderOf(policy: KubeObject): 'semver' | 'alphabetical' | 'numerical' | undefined {
  return (['semver', 'alphabetical', 'numerical'] as const).find((key) => mapAt(policy, 'spec', 'policy', key));
}

const unsortable: Rule = {
  id: 'flux/policy-cannot-sort',
  severity: 'error',
  summary:
    'An ImagePolicy extracts a group that its pattern lacks, or sorts numerically by a value that may not be a number.',
  types: [IMAGE_POLICY],
  *check(policy) {
    const key = keyOf(policy);
    if (key === undefined) {
      const names = [...groupsIn(textAt(policy, ...FILTER, 'pattern') ?? '').keys()].filter((name) => name !== '0');
      yield {
        field: [...FILTER, 'extract'],
        message: 'This names a group that the pattern does not have, which gives an empty key for every tag.',
        fix: `Use ${names.length > 0 ? `one of $${names.join(', $')}` : "a group such as '(?P<ts>[0-9]+)'"}. Letters, digits and '_' after a name count as part of it.`,
      };
    } else if (orderOf(policy) === 'numerical') {
      if (
        /^(\\d|\\\.|\[[-\d.]+\]|\[\[:digit:\]\]|\{[\d,]+\}|\(\?(:|P?<\w+>)|[\d+*?()|^$])+$/.test(
          key.replace(/(?<=[+}])\.(?=[\\[])/g, ''),
        )
      )
        return;
      // As in Flux's guide: after a branch and a commit hash, all that CI puts in a tag is a timestamp.
      if (/a-f[^\]]*\][^-]*-\((?:\?P?<\w+>)?\.[*+]\)\$?$/i.test(textAt(policy, ...FILTER, 'pattern') ?? '')) return;
      yield {
        field: ['spec', 'policy', 'numerical'],
        severity: 'warning',
        message: 'The filter lets through tags whose key is not a number, and a single one fails the policy.',
        fix: "Extract only digits, as with the pattern '^main-(?P<ts>[0-9]+)$' and the extract '$ts'.",
      };
    }
  },
};

const picksOld: Rule = {
  id: 'flux/policy-picks-old-image',
  severity: 'warning',
  summary: 'An ImagePolicy sorts in descending order or by commit hash, and so does not pick the newest image.',
  types: [IMAGE_POLICY],
  *check(policy) {
    const order = orderOf(policy);
    if (order === undefined || order === 'semver') return;
    const field = ['spec', 'policy', order];
    if (at(policy, ...field, 'order') === 'desc') {
      const message = "With 'desc' Flux picks the lowest tag, which is the oldest image.";
      yield { field: [...field, 'order'], message, fix: "Write 'asc', which picks the highest." };
    } else if (order === 'alphabetical' && /a-f/i.test(/\[[^\]]*\]|\\d/.exec(keyOf(policy) ?? '')?.[0] ?? '')) {
      const message = 'The tags are sorted by a commit hash, which says nothing of their age.';
      yield { field, message, fix: "Put a timestamp or a build number in the tags, and sort by it with 'extract'." };
    }
  },
};

export const imagePolicyRules: readonly Rule[] = [unsortable, picksOld];
