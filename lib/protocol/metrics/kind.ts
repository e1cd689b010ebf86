/** What synth and the commands need to know about one kind of metric source. Its behaviour is in `runner/metrics`. */
export interface MetricSourceKind<Plan> {
  /** The address of the Prometheus to which it sends PromQL, for the rules that check queries. */
  prometheusAddress(plan: Plan): string | undefined;
}
