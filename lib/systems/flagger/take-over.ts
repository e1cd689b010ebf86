import { GATEWAY_GROUP } from '../../kube/api-groups';
import { identity, identityOf, type KubeObject } from '../../kube/object';
import type { ObjectIndex } from '../../kube/object-index';
import { apexOf, currentCanaries, hasPrimary, providerOf } from './canary';
import { canaryNameOf, primaryOf } from './names';

const TRAFFIC_SPLIT = 'split.smi-spec.io/TrafficSplit';

/** The routing object that is named like the apex, and the providers that write it. */
export const APEX_ROUTES: Readonly<Record<string, RegExp>> = {
  'networking.istio.io/VirtualService': /^istio$/,
  [`${GATEWAY_GROUP}/HTTPRoute`]: /^gatewayapi:/,
  'projectcontour.io/HTTPProxy': /^contour$/,
  'gateway.solo.io/RouteTable': /^gloo$/,
  'traefik.io/TraefikService': /^traefik$/,
  [TRAFFIC_SPLIT]: /^(linkerd|osm|smi:)/,
};

/**
 * The Canary for which Flagger has rewritten an object. It marks each but a TrafficSplit with `reconcile: disabled`, after which Flux
 * neither updates nor prunes it. A route counts only if its Canary names the provider.
 */
export function takenOverBy(object: KubeObject, index: ObjectIndex): KubeObject | undefined {
  const marked = index.derive(markedObjects);
  return marked.size > 0 ? marked.get(identityOf(object)) : undefined;
}

function markedObjects(index: ObjectIndex): Map<string, KubeObject> {
  const marked = new Map<string, KubeObject>();
  for (const canary of currentCanaries(index).filter(hasPrimary)) {
    const [apex, { namespace }] = [apexOf(canary) ?? '', canary.metadata];
    for (const name of [apex, primaryOf(apex), canaryNameOf(apex)])
      marked.set(identity('core/Service', namespace, name), canary);
    for (const [type, providers] of Object.entries(APEX_ROUTES))
      if (type !== TRAFFIC_SPLIT && providers.test(providerOf(canary, {}) ?? ''))
        marked.set(identity(type, namespace, apex), canary);
  }
  return marked;
}
