import type { ApiObject } from 'cdk8s';
import { Construct, type IConstruct } from 'constructs';
import type { JsonObject } from '../../lib/base/json';
import { ensureMap, listAt, mapAt, textAt } from '../../lib/base/json';
import { compareText } from '../../lib/base/names';
import { objectName, strict, textMap } from '../../lib/base/schema';
import type { KubeObject } from '../../lib/kube/object';
import { VERDICT_FOLDER } from '../../lib/protocol/output-layout';
import { NOTIFICATION_API } from '../../lib/systems/flux/names';
import { checkProps } from '../core/check';
import type { Entry } from '../core/collect';
import { defineNote } from '../core/notes';
import { checkApp, declareUngated, renderUngated } from './ungated';

export interface RolloutAlertProps {
  /** The name of a Flux `Provider`, in the namespace of the Kustomizations. */
  readonly provider: string;

  /**
   * Metadata to add to each message, such as `{ cluster: 'eu-1' }`.
   *
   * @default - none
   */
  readonly eventMetadata?: Readonly<Record<string, string>>;
}

const schema = strict<RolloutAlertProps>({ provider: objectName, eventMetadata: textMap.optional() });

/** On a `RolloutAlert` whose props are valid. */
const ALERT = defineNote<ApiObject>('alert');

/**
 * Has Flux send an alert when a gate, a release or a verdict fails, and when a verdict recovers. If its scope is a
 * chart, it covers that chart and the charts inside it. If its scope is the app, it covers all charts.
 */
export class RolloutAlert extends Construct {
  /** Flux's Alert object, for patches. */
  readonly apiObject: ApiObject;

  constructor(scope: Construct, id: string, props: RolloutAlertProps) {
    super(scope, id);
    const checks = [checkProps(this, schema, props), checkApp(this, "A RolloutAlert watches the app's Kustomizations")];
    const spec = checks.every(Boolean) ? specOf(props) : undefined;
    this.apiObject = declareUngated(this, {
      apiVersion: NOTIFICATION_API,
      kind: 'Alert',
      spec,
    });
    if (spec) ALERT.set(this, this.apiObject);
  }
}

function specOf({ provider, eventMetadata }: RolloutAlertProps): object {
  return { providerRef: { name: provider }, eventSeverity: 'error', eventSources: [], eventMetadata };
}

/**
 * The app's Alerts, each with the Kustomizations that it covers.
 *
 * @internal
 */
export function alertsIn(constructs: readonly IConstruct[], kustomizations: readonly Entry[]): Entry[] {
  return constructs.flatMap((alert) => {
    const apiObject = ALERT.get(alert);
    if (!apiObject) return [];
    const owners = new Set(kustomizations.map(({ source }) => source));
    const top = alert.node.scopes.findLast((scope) => owners.has(scope)) ?? alert.node.root;
    const covered = kustomizations.filter(({ source }) => source.node.scopes.includes(top)).map(({ object }) => object);
    const verdicts = covered.filter((object) => textAt(object, 'spec', 'path')?.endsWith(VERDICT_FOLDER));
    const entries = renderUngated(alert, apiObject);
    for (const { object } of entries) {
      ensureMap(object, 'spec').eventSources = [...sourcesOf(covered), ...listAt(object, 'spec', 'eventSources')];
    }
    const recoveries = verdicts.length > 0 ? entries : [];
    return [
      ...entries,
      ...recoveries.map(({ object, source }) => ({ object: recoveryAlert(object, verdicts), source })),
    ];
  });
}

function sourcesOf(kustomizations: readonly KubeObject[]): JsonObject[] {
  return kustomizations
    .map(({ kind, metadata }) => ({ kind, name: metadata.name, namespace: metadata.namespace }))
    .sort((a, b) => compareText(`${a.namespace} ${a.name}`, `${b.namespace} ${b.name}`));
}

/**
 * A verdict reports a passed health check only on its first install and after a failure. It reports a finished
 * reconcile at each commit, which Flux gives only to the providers of commit statuses and to generic webhooks.
 */
function recoveryAlert(alert: KubeObject, verdicts: readonly KubeObject[]): KubeObject {
  const inclusionList = ['^Health check passed', '^Reconciliation finished'];
  return {
    ...alert,
    metadata: { ...alert.metadata, name: `${alert.metadata.name}-recovery` },
    spec: { ...mapAt(alert, 'spec'), eventSeverity: 'info', eventSources: sourcesOf(verdicts), inclusionList },
  };
}
