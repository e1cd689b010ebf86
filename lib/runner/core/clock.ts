/**
 * A clock that never goes back. It follows whichever of the two has advanced more, since the monotonic clock stops
 * while a machine is suspended, and the wall clock can be set back.
 */
export function steadyClock(wall: () => number, monotonic: () => number): () => number {
  let offset = wall() - monotonic();
  return () => {
    const elapsed = monotonic();
    offset = Math.max(offset, wall() - elapsed);
    return Math.round(elapsed + offset);
  };
}
