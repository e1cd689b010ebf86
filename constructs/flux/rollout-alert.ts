import type { ApiObject } from 'cdk8s';
import { Construct, type IConstruct } from 'constructs';
import { ensureMap, listAt } from '../../lib/base/json';
import { compareText } from '../../lib/base/names';
import { objectName, strict, textMap } from '../../lib/base/schema';
import { STILL_RUNNING } from '../../lib/synth/tree/kustomizations';
import { NOTIFICATION_API } from '../../lib/systems/flux/names';
import { checkProps } from '../core/check';
import type { Entry } from '../core/collect';
import { defineNote } from '../core/notes';
import { checkApp, declareUngated, renderUngated } from './ungated';

export interface RolloutAlertProps {
  /** The name of a Flux `Provider`, in the namespace of the Kustomizations. */
  readonly provider: string;

  /**
   * Added to each message, such as `{ cluster: 'eu-1' }`.
   *
   * @default - none
   */
  readonly eventMetadata?: Readonly<Record<string, string>>;
}

const schema = strict<RolloutAlertProps>({ provider: objectName, eventMetadata: textMap.optional() });

/** On a `RolloutAlert` whose props are valid. */
const ALERT = defineNote<ApiObject>('alert');

/**
 * A Flux Alert for each gate or release that fails, which stays quiet about those that are still running.
 * In a chart it covers that chart and those inside it, and in the app all.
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
  const exclusionList = STILL_RUNNING;
  return { providerRef: { name: provider }, eventSeverity: 'error', eventSources: [], exclusionList, eventMetadata };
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
    const sources = kustomizations
      .filter(({ source }) => source.node.scopes.includes(top))
      .map(({ object: { kind, metadata } }) => ({ kind, name: metadata.name, namespace: metadata.namespace }))
      .sort((a, b) => compareText(`${a.namespace} ${a.name}`, `${b.namespace} ${b.name}`));
    const entries = renderUngated(alert, apiObject);
    for (const { object } of entries) {
      ensureMap(object, 'spec').eventSources = [...sources, ...listAt(object, 'spec', 'eventSources')];
    }
    return entries;
  });
}
