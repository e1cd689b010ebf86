export interface Ordering<T> {
  /** Each node after those that it depends on, as far as cycles allow. */
  readonly order: readonly T[];
  /** Each cycle, starting at the node by which it was entered. */
  readonly cycles: readonly (readonly T[])[];
}

/** Sorts by dependency in linear time. It keeps a stack of its own, so a chain can be of any length. */
export function orderByDependency<T>(nodes: Iterable<T>, dependenciesOf: (node: T) => Iterable<T>): Ordering<T> {
  const done = new Set<T>();
  const cycles: T[][] = [];
  const open = new Map<T, number>();
  const trail: { node: T; next: Iterator<T> }[] = [];

  const enter = (node: T): void => {
    const depth = open.get(node);
    if (depth !== undefined) cycles.push(trail.slice(depth).map((step) => step.node));
    else if (!done.has(node)) {
      open.set(node, trail.length);
      trail.push({ node, next: dependenciesOf(node)[Symbol.iterator]() });
    }
  };

  for (const start of nodes) {
    enter(start);
    for (let step = trail.at(-1); step; step = trail.at(-1)) {
      const dependency = step.next.next();
      if (dependency.done) {
        trail.pop();
        open.delete(step.node);
        done.add(step.node);
      } else enter(dependency.value);
    }
  }
  return { order: [...done], cycles };
}
