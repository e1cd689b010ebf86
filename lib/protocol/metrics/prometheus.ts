import type { MetricSourceKind } from './kind';

/** Credentials are the names of files in the runner's folder of secrets. */
export interface PrometheusPlan {
  readonly type: 'prometheus';
  readonly address: string;
  readonly headers?: Readonly<Record<string, string>>;
  /** With `.token`, or `.username` and `.password`, added. */
  readonly secret?: string;
  readonly ca?: string;
  readonly skipTlsVerify?: boolean;
}

export const prometheus: MetricSourceKind<PrometheusPlan> = {
  prometheusAddress: ({ address }) => address,
};
