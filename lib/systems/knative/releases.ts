// Each minor, the last patch of its Operator, and the oldest Kubernetes that Serving and that Operator start on.
// The list begins where the Operator is published as a Helm chart. The repository's index spells a version `v1.22.3`
// and the chart itself `1.22.3`, which Flux reads as a range that matches both.
const TABLE = [
  ['1.11', '1.11.12', '1.25'],
  ['1.12', '1.12.5', '1.26'],
  ['1.13', '1.13.3', '1.27'],
  ['1.14', '1.14.9', '1.28'],
  ['1.15', '1.15.10', '1.28'],
  ['1.16', '1.16.6', '1.28'],
  ['1.17', '1.17.8', '1.30'],
  ['1.18', '1.18.3', '1.31'],
  ['1.19', '1.19.6', '1.32'],
  ['1.20', '1.20.2', '1.32'],
  ['1.21', '1.21.4', '1.33'],
  ['1.22', '1.22.3', '1.34'],
  ['1.23', '1.23.0', '1.34'],
] as const;

export const KNATIVE_RELEASES: readonly KnativeRelease[] = TABLE.map(([version, operator, kubernetes]) => ({
  version,
  operator,
  kubernetes,
}));

/** One minor version of Knative. */
export interface KnativeRelease {
  readonly version: string;
  /** The version of the Operator's chart from the same minor. */
  readonly operator: string;
  /** The oldest Kubernetes on which both start. */
  readonly kubernetes: string;
}
