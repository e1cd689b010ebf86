// These have the shape of the types in the `k8s` namespace of cdk8s-plus, for the reason that placement.ts gives.

/** A line of a pod's `/etc/hosts`. */
export interface HostAlias {
  /** The IP address. */
  readonly ip: string;

  /**
   * The names that resolve to the address.
   *
   * @default - none
   */
  readonly hostnames?: string[];
}

/** Additions to a pod's `resolv.conf`. */
export interface PodDnsConfig {
  /**
   * The IP addresses of more name servers.
   *
   * @default - none
   */
  readonly nameservers?: string[];

  /**
   * More search domains.
   *
   * @default - none
   */
  readonly searches?: string[];

  /**
   * Options of the resolver.
   *
   * @default - none
   */
  readonly options?: PodDnsConfigOption[];
}

/** An option in a pod's `resolv.conf`. */
export interface PodDnsConfigOption {
  /**
   * The option's name, such as `ndots`.
   *
   * @default - none, which synth rejects
   */
  readonly name?: string;

  /**
   * The option's value.
   *
   * @default - an option with no value
   */
  readonly value?: string;
}
