import { append } from '../../base/maps';
import { compareText } from '../../base/names';
import { type Located, RANK } from './report';
import { nameOf } from './text';

/** A finding before it is merged with others. */
export interface Sighting extends Located {
  /** The same for all findings that an edit of one line would fix. */
  readonly cause: string;
  /** The same for those that the rule knows to have one cause, on whichever lines they are. */
  readonly widerCause?: string;
  /** The object that it was seen on, in one view. */
  readonly subject: unknown;
}

/**
 * One finding for each cause. A shared manifest or patch is seen once for every cluster and object that uses it, and
 * the gravest sighting stands for all. Different things that a rule says of that one object are all kept.
 */
export function byCause(sightings: readonly Sighting[]): Located[] {
  const byLine = merge(sightings, ({ cause }) => cause);
  return merge(byLine, ({ cause, widerCause }) => widerCause ?? cause).map(
    ({ cause, widerCause, subject, ...finding }) => {
      const names = new Set([finding, ...(finding.aliases ?? [])].map(nameOf));
      return { ...finding, otherObjects: names.size - 1 };
    },
  );
}

function merge(sightings: readonly Sighting[], keyOf: (one: Sighting) => string): Sighting[] {
  const groups = new Map<string, Sighting[]>();
  for (const one of sightings) append(groups, keyOf(one), one);
  return [...groups.values()].flatMap((group) => {
    const [first] = group.toSorted(
      (a, b) =>
        RANK[a.severity] - RANK[b.severity] || compareText(nameOf(a), nameOf(b)) || compareText(a.message, b.message),
    );
    const kept = new Map(group.filter(({ subject }) => subject === first?.subject).map((one) => [one.message, one]));
    const merged = group.filter(({ subject }) => subject !== first?.subject);
    return [...kept.values()].map((finding) => ({
      ...finding,
      aliases: [...(finding.aliases ?? []), ...merged.flatMap((one) => [one, ...(one.aliases ?? [])])],
    }));
  });
}
