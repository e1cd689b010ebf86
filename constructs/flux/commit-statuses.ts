import type { ApiObject } from 'cdk8s';
import { Construct, type IConstruct } from 'constructs';
import * as z from 'zod';
import { at, ensureMap, listAt, textAt } from '../../lib/base/json';
import { compareText } from '../../lib/base/names';
import { dnsLabel, httpUrl, objectName, strict } from '../../lib/base/schema';
import type { KubeObject } from '../../lib/kube/object';
import { DEFAULT_ENVIRONMENT } from '../../lib/lock/lock';
import { REPORTS_FOR, statusName } from '../../lib/protocol/commit-statuses';
import { VERDICT_FOLDER } from '../../lib/protocol/output-layout';
import { FLUX_SYSTEM, NOTIFICATION_API } from '../../lib/systems/flux/names';
import { dropsFailedStatuses } from '../../lib/systems/flux/version';
import { checkProps, report } from '../core/check';
import type { Entry } from '../core/collect';
import { checkFluxVersion } from '../core/flux-version';
import { clusterOf, defineNote } from '../core/notes';
import { isWaivedAt } from '../core/waive';
import { appLayoutOf, checkApp, declareUngated, renderUngated } from './ungated';

export interface CommitStatusesProps {
  /** The Git host. Self-hosted editions use the same value. */
  readonly type: 'github' | 'gitlab';

  /** The repository's web address, such as `https://github.com/acme/deploy`. */
  readonly address: string;

  /**
   * A Secret in the namespace of the Kustomizations. Its key `token` must have the permission to write commit statuses.
   */
  readonly secret: string;

  /**
   * Your own Kustomization that applies this environment's `flux/` folder. `rollouts advance` reads its status to see
   * that a chart was deleted.
   */
  readonly root: {
    /** The Kustomization's name. */
    readonly name: string;
    /**
     * The Kustomization's namespace.
     *
     * @default 'flux-system'
     */
    readonly namespace?: string;
  };
}

const schema = strict<CommitStatusesProps>({
  type: z.enum(['github', 'gitlab']),
  address: httpUrl.refine(
    (url) => /^https?:\/\/[^/@]+(\/[^/?#]+){2,}$/.test(url),
    "a repository's address with no user and no '/' at its end, such as 'https://github.com/acme/deploy'",
  ),
  secret: objectName,
  root: strict<CommitStatusesProps['root']>({ name: objectName, namespace: dnsLabel.optional() }),
});

/** On a `CommitStatuses` whose props are valid. */
const DECLARED = defineNote<Readonly<Record<'provider' | 'alert', ApiObject>>>('commit-statuses');

/**
 * Has Flux post each chart's result as a commit status, so that `rollouts advance` needs no access to the cluster. A
 * chart with a Flagger Canary then gets a runner, because Flux alone does not wait for Flagger's promotion.
 */
export class CommitStatuses extends Construct {
  /** Flux's Provider object, for patches. */
  readonly provider: ApiObject;

  /** Flux's Alert object, for patches. */
  readonly alert: ApiObject;

  constructor(scope: Construct, id: string, props: CommitStatusesProps) {
    super(scope, id);
    const isValid = [
      checkProps(this, schema, props, ({ path }) => path[0] !== 'address'),
      checkApp(this, "CommitStatuses reports on the app's Kustomizations"),
      checkFluxVersion(this, 'CommitStatuses', 'gate/unavailable'),
    ].every(Boolean);
    const { environment } = appLayoutOf(this);
    const declare = (kind: string, spec: () => object): ApiObject =>
      declareUngated(this, { apiVersion: NOTIFICATION_API, kind, spec: isValid ? spec() : undefined });
    this.provider = declare('Provider', () => providerSpec(props, environment));
    this.alert = declare('Alert', () => alertSpec(props, this.provider.name));
    if (isValid) DECLARED.set(this, { provider: this.provider, alert: this.alert });
  }
}

/** Flux's own name for a status holds no environment, and changes when the Provider is created again. */
function providerSpec({ type, address, secret, root }: CommitStatusesProps, environment: string | undefined): object {
  const [name, namespace] = ['event.involvedObject.name', 'event.involvedObject.namespace'];
  const text = JSON.stringify;
  const isRoot = `${name} == ${text(root.name)} && ${namespace} == ${text(root.namespace ?? FLUX_SYSTEM)}`;
  const commitStatusExpr = `${isRoot} ? ${text(statusName(environment))} : ${text(statusName(environment, ''))} + ${name}`;
  return { type, address, secretRef: { name: secret }, commitStatusExpr };
}

function alertSpec({ root: { name, namespace = FLUX_SYSTEM } }: CommitStatusesProps, provider: string): object {
  return {
    providerRef: { name: provider },
    eventSeverity: 'info',
    eventSources: [{ kind: 'Kustomization', name, namespace }],
    // Flux 2.7 would post a success for a Kustomization that waits.
    exclusionList: ['^Dependencies do not meet ready condition'],
  };
}

/** @internal */
export function hasCommitStatuses(constructs: readonly IConstruct[]): boolean {
  return constructs.some((construct) => DECLARED.get(construct));
}

/**
 * The app's Providers and Alerts. It labels the Kustomizations that judge a release, since each status costs requests
 * to the Git host. An Alert selects by that label, and so also covers a chart in `live/` that the app no longer has.
 *
 * @internal
 */
export function commitStatusesIn(constructs: readonly IConstruct[], kustomizations: readonly Entry[]): Entry[] {
  return constructs.flatMap((construct) => {
    const declared = DECLARED.get(construct);
    if (!declared) return [];
    warnOfDroppedFailures(construct);
    const { environment = DEFAULT_ENVIRONMENT, flux } = appLayoutOf(construct);
    const judges = kustomizations.map(({ object }) => object).filter(isJudge);
    for (const judge of judges) ensureMap(judge, 'metadata', 'labels')[REPORTS_FOR] = environment;

    const namespaces = new Set(
      [flux.namespace, ...judges.map(({ metadata }) => metadata.namespace)].map((one) => one ?? FLUX_SYSTEM),
    );
    const sources = [...namespaces].sort(compareText).map((namespace) => ({
      kind: 'Kustomization',
      name: '*',
      namespace,
      matchLabels: { [REPORTS_FOR]: environment },
    }));
    const alerts = renderUngated(construct, declared.alert);
    for (const { object } of alerts)
      ensureMap(object, 'spec').eventSources = [...sources, ...listAt(object, 'spec', 'eventSources')];
    return [...renderUngated(construct, declared.provider), ...alerts];
  });
}

/** At synth and not in the constructor, since a waiver comes after that. */
function warnOfDroppedFailures(construct: IConstruct): void {
  const rule = 'flux/statuses-drop-failures';
  if (!dropsFailedStatuses(clusterOf(construct)) || isWaivedAt(construct, rule)) return;
  report(construct, {
    rule,
    severity: 'warning',
    message:
      'Flux 2.8 posts no commit status for a failure, so a release that breaks can go on to the next environment.',
    fix: "Upgrade Flux to 2.9, or give 'rollouts advance' a --context for this environment.",
  });
}

function isJudge(kustomization: KubeObject): boolean {
  return (
    at(kustomization, 'spec', 'wait') === true ||
    textAt(kustomization, 'spec', 'path')?.endsWith(VERDICT_FOLDER) === true
  );
}
