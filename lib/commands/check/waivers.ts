import { mapAt } from '../../base/json';
import { suggest } from '../../base/suggest';
import type { Finding } from '../../rules/core/rule';
import { waiverKey } from '../../rules/engine';
import type { View } from '../../sources/read-repository';
import { CATALOG } from './catalog';

const PREFIX = waiverKey('');
/** Synth has warnings of its own under these subjects, and their waivers end up in its output. */
const SYNTH_RULES = /^(gate|images|rollout)\./;

/** The waivers that waive nothing. */
export function ineffectiveWaivers({ objects }: View): Finding[] {
  const keys = CATALOG.map(({ id }) => waiverKey(id).slice(PREFIX.length));
  return objects.flatMap((object) =>
    Object.entries(mapAt(object, 'metadata', 'annotations') ?? {}).flatMap(([key, reason]): Finding | [] => {
      if (!key.startsWith(PREFIX)) return [];
      const name = key.slice(PREFIX.length);
      const found = {
        rule: 'kubernetes/invalid-waiver',
        severity: 'warning',
        object,
        field: ['metadata', 'annotations', key],
      } as const;
      if (!keys.includes(name) && !SYNTH_RULES.test(name)) {
        const meant = suggest(name, keys);
        const fix = meant ? `Did you mean '${PREFIX}${meant}'?` : 'Remove it.';
        return { ...found, message: `There is no rule '${name}' to waive.`, fix };
      }
      if (typeof reason === 'string' && reason.trim() !== '') return [];
      return { ...found, message: 'A waiver without a reason has no effect.', fix: 'Say why the rule does not apply.' };
    }),
  );
}
