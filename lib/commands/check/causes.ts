import { append } from '../../base/maps';
import { compareText } from '../../base/names';
import { type Located, RANK } from './report';
import { nameOf } from './text';

/** A finding before it is merged with others. */
export interface Sighting extends Located {
  /** The same for all findings that one edit would fix. */
  readonly cause: string;
  /** The object that it was seen on, in one view. */
  readonly subject: unknown;
}

/**
 * One finding for each cause. A shared manifest or patch is seen once for every cluster and object that uses it, and
 * the gravest sighting stands for all. Different things that a rule says of that one object are all kept.
 */
export function byCause(sightings: readonly Sighting[]): Located[] {
  const groups = new Map<string, Sighting[]>();
  for (const one of sightings) append(groups, one.cause, one);
  return [...groups.values()].flatMap((group) => {
    const [first] = group.toSorted(
      (a, b) =>
        RANK[a.severity] - RANK[b.severity] || compareText(nameOf(a), nameOf(b)) || compareText(a.message, b.message),
    );
    const kept = new Map(group.filter(({ subject }) => subject === first?.subject).map((one) => [one.message, one]));
    const merged = group.filter(({ subject }) => subject !== first?.subject);
    const names = new Set(group.map(nameOf));
    return [...kept.values()].map(({ cause, subject, ...finding }) => ({
      ...finding,
      otherObjects: names.size - 1,
      aliases: [...(finding.aliases ?? []), ...merged.flatMap((one) => [one, ...(one.aliases ?? [])])],
    }));
  });
}
