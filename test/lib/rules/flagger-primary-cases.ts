import type { Case } from './flagger-cases';
import { canary, deployment, object, scaler } from './flagger-objects';

const withPod = (spec: object, labels = {}, name = 'shop') =>
  deployment({ template: { metadata: { labels }, spec } }, name);
const withPorts = (...ports: object[]) => withPod({ containers: [{ name: 'app', image: 'a', ports }] });
const web = { name: 'web', containerPort: 8080 };
const discovering = (service = {}) => canary({ service: { portDiscovery: true, ...service } });
const withAdmin = withPorts(web, { name: 'http', containerPort: 9000 });

const WAIVED = { annotations: { 'waive.cdk8s-rollouts/flagger.apex-in-git': 'Flagger is about to take it over.' } };
const apex = (...ports: object[]) => object('v1/Service', 'shop', { metadata: WAIVED, spec: { ports } });
const twoPorts = withPorts(web, { name: 'grpc', containerPort: 9400 });

const ingress = (port: object) =>
  object('networking.k8s.io/v1/Ingress', 'web', {
    spec: { rules: [{ http: { paths: [{ backend: { service: { name: 'shop', port } } }] } }] },
  });
const route = (port: number) =>
  object('gateway.networking.k8s.io/v1/HTTPRoute', 'web', {
    metadata: { namespace: 'edge' },
    spec: { rules: [{ backendRefs: [{ name: 'shop-primary', namespace: 'demo', port }] }] },
  });

const sharingHost = (gateways: string[]) =>
  ['shop', 'cart'].map((name) => canary({ service: { hosts: ['shop.example.com'], gateways } }, name));

const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
const term = (matchLabels: object, topologyKey = 'kubernetes.io/hostname') => ({
  labelSelector: { matchLabels },
  topologyKey,
});
const apart = (...terms: object[]) => ({ affinity: { podAntiAffinity: { [REQUIRED]: terms } } });
const beside = (labels: object) => withPod({ affinity: { podAffinity: { [REQUIRED]: [term(labels)] } } }, {}, 'cache');
const spread = (labels: object) => ({ topologySpreadConstraints: [term(labels)] });
const otherLabel = (spec: object) =>
  deployment({
    selector: { matchLabels: { app: 'web' } },
    template: { metadata: { labels: { app: 'web', tier: 'a' } }, spec },
  });
const NAME = { 'app.kubernetes.io/name': 'shop' };
const ZONE = 'topology.kubernetes.io/zone';
const tiered = [withPod({}, { tier: 'web' }), canary()];
const allowing = (...values: string[]) =>
  object('networking.k8s.io/v1/NetworkPolicy', 'db', {
    spec: { ingress: [{ from: [{ podSelector: { matchExpressions: [{ key: 'app', operator: 'In', values }] } }] }] },
  });
const selecting = (type: string, app: string) => object(type, 'a', { spec: { selector: { matchLabels: { app } } } });

const mounting = (mode: string, more = {}) => [
  withPod({ volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }], ...more }),
  canary(),
  object('v1/PersistentVolumeClaim', 'data', { spec: { accessModes: [mode] } }),
];
const slow = deployment({
  minReadySeconds: 30,
  template: { spec: { containers: [{ name: 'app', image: 'a', readinessProbe: { initialDelaySeconds: 45 } }] } },
});
const tracking = (value: string) => ({ metadata: { annotations: { 'flagger.app/config-tracking': value } } });

const HPA = 'HorizontalPodAutoscaler';
const scaled = (kind: string, more = {}) => canary({ autoscalerRef: { kind, name: 'shop', ...more } });
const keda = (spec: object, more = {}) => [scaled('ScaledObject', more), scaler('ScaledObject', spec)];
const querying = (query: string) => keda({ triggers: [{ type: 'prometheus', metadata: { query } }] });
const annotated = (one: object, annotations: object) => ({
  ...one,
  metadata: { name: 'shop', namespace: 'demo', annotations },
});
const adapted = annotated(scaler(HPA), { 'metric-config.object.rps.prometheus/query': 'up' });
const paused = annotated(scaler('ScaledObject'), { 'autoscaling.keda.sh/paused': 'true' });
const describing = (kind: string) =>
  scaler(HPA, { metrics: [{ object: { describedObject: { kind, name: 'shop' } } }] });
const vpa = (name: string) =>
  object('autoscaling.k8s.io/v1/VerticalPodAutoscaler', name, { spec: { targetRef: { kind: 'Deployment', name } } });
const idle = (minReplicas: number) =>
  keda({ idleReplicaCount: 2, minReplicaCount: 5 }, { primaryScalerReplicas: { minReplicas } });

/** What goes wrong when Flagger copies a workload, its ports and its autoscaler. */
// biome-ignore format: a table reads best with one row on each line
export const PRIMARY_CASES: Case[] = [
  ['discovered-port-clash', 'error', "a second port named 'http'", [withAdmin, discovering()], [withAdmin, discovering({ portName: 'main' })]],
  ['discovered-port-clash', 'error', "a second port with the Canary's port name", [twoPorts, discovering({ portName: 'grpc' })], [twoPorts, canary({ service: { portName: 'grpc' } })]],
  ['discovered-port-clash', 'error', "a container port with the Service's number", [twoPorts, discovering({ port: 9400, targetPort: 'web' })], [twoPorts, discovering({ port: 80, targetPort: 'web' })]],
  ['discovered-port-clash', 'error', 'one number over TCP and UDP', [withPorts(web, { containerPort: 53 }, { containerPort: 53, protocol: 'UDP' }), discovering()], [withPorts(web, { containerPort: 8080, protocol: 'UDP' }), discovering()]],
  ['discovered-port-clash', 'error', "a sidecar's port named 'http'", ...['agent', 'envoy'].map((name) => [withPod({ containers: [{ name: 'app', ports: [web] }, { name, ports: [{ name: 'http', containerPort: 81 }] }] }), discovering()]) as [object, object]],
  ['dropped-port', 'warning', 'a second port of the Service', [twoPorts, canary(), apex({ port: 8080 }, { port: 9400 })], [twoPorts, discovering(), apex({ port: 8080 }, { port: 9400 })]],
  ['dropped-port', 'warning', 'a port that discovery cannot map', [twoPorts, discovering(), apex({ port: 8080 }, { port: 443, targetPort: 9400 })], [discovering(), apex({ port: 443 })]],
  ['dropped-port', 'warning', 'a UDP port', [canary(), apex({ port: 8080, protocol: 'UDP' })], [canary(), apex({ port: 8080, protocol: 'TCP' })]],
  ['backend-port', 'warning', "an Ingress with the container's port name", [canary(), ingress({ name: 'web' })], [canary(), ingress({ name: 'http' })]],
  ['backend-port', 'warning', 'a route in another namespace with another number', [canary(), route(80)], [canary(), route(8080)]],
  ['mesh-host', 'error', 'any host on the mesh', canary({ service: { hosts: ['*'] } }), canary({ service: { hosts: ['*'], gateways: ['public'] } })],
  ['mesh-host', 'warning', 'one host in two Canaries', sharingHost(['public', 'mesh']), sharingHost(['public'])],
  ['invalid-service', 'error', 'a port name with capitals', canary({ service: { portName: 'gRPC' } }), canary({ service: { portName: 'grpc' } })],
  ['unsupported-kind', 'error', 'a StatefulSet', canary({ targetRef: { kind: 'StatefulSet' } }), canary()],
  ['unsupported-kind', 'error', "an autoscaler of KEDA's HTTP add-on", scaled('HTTPScaledObject'), scaled('ScaledObject')],
  ['recreate-strategy', 'warning', 'Recreate', [deployment({ strategy: { type: 'Recreate' } }), canary()], deployment({ strategy: { type: 'Recreate' } })],
  ['recreate-strategy', 'warning', 'all pods unavailable', [deployment({ strategy: { rollingUpdate: { maxUnavailable: '100%' } } }), canary()], [deployment({ strategy: { rollingUpdate: { maxUnavailable: '25%' } } }), canary()]],
  ['single-writer-volume', 'warning', 'a ReadWriteOnce claim', mounting('ReadWriteOnce'), mounting('ReadWriteMany')],
  ['single-writer-volume', 'warning', 'a claim for one pod', mounting('ReadWriteOncePod', { nodeName: 'a' }), mounting('ReadWriteOnce', { nodeName: 'a' })],
  ['deadline-too-short', 'warning', 'pods that wait longer than the deadline', [slow, canary({ progressDeadlineSeconds: 60 })], [slow, canary({ progressDeadlineSeconds: 120 })]],
  ['config-tracking-ignored', 'warning', "the value 'false'", [canary(), object('v1/Secret', 'a', tracking('false'))], object('v1/Secret', 'a', tracking('disabled'))],
  ['config-tracking-ignored', 'warning', 'the annotation on the pods', deployment({ template: tracking('disabled') }), deployment()],
  ['primary-not-spread', 'warning', "anti-affinity on a value that is not the target's name", [otherLabel(apart(term({ app: 'web' }))), canary()], [withPod(apart(term({ app: 'shop' }))), canary()]],
  ['primary-not-spread', 'warning', 'a spread by a label that the pods keep', [withPod(spread(NAME), NAME), canary()], [otherLabel(spread({ tier: 'a' })), canary()]],
  ['primary-not-spread', 'warning', 'one pod of either version in each zone', [otherLabel(apart(term({ tier: 'a' }, ZONE))), canary()], [withPod(apart(term({ app: 'shop' }, ZONE))), canary()]],
  ['affinity-misses-production', 'warning', 'pods that must run beside the target', [...tiered, beside({ app: 'shop' })], [...tiered, beside({ tier: 'web' })]],
  ['peer-misses-production', 'warning', 'a policy that lets only the target in', [...tiered, allowing('shop')], [...tiered, allowing('shop', 'shop-primary')]],
  ['selector-misses-production', 'warning', 'a PodMonitor on the target', [...tiered, selecting('monitoring.coreos.com/v1/PodMonitor', 'shop')], [...tiered, selecting('monitoring.coreos.com/v1/PodMonitor', 'shop-primary')]],
  ['selector-misses-production', 'warning', 'an Istio policy on the target', [...tiered, selecting('security.istio.io/v1/AuthorizationPolicy', 'shop')], [deployment(), selecting('security.istio.io/v1/AuthorizationPolicy', 'shop')]],
  ['hpa-metric-not-copied', 'warning', 'a query in an annotation', [scaled(HPA), adapted], adapted],
  ['hpa-metric-not-copied', 'warning', 'a metric of the target', [scaled(HPA), describing('Deployment')], [scaled(HPA), describing('Service')]],
  ['vertical-autoscaler-misses-production', 'warning', 'a VPA on the target', [canary(), vpa('shop')], [canary(), vpa('shop'), vpa('shop-primary')]],
  ['scaled-object-field', 'warning', 'a pause in Git', [scaled('ScaledObject'), paused], paused],
  ['scaled-object-field', 'warning', "a fallback's behavior", keda({ fallback: { behavior: 'currentReplicas' } }), keda({ fallback: { behavior: 'static' } })],
  ['primary-scaler-query', 'warning', "a namespace with the target's name", querying('jobs{namespace="shop",app="shop"}'), querying('jobs{namespace="demo",app="shop"}')],
  ['primary-scaler-query', 'warning', 'a query that names the primary already', querying('jobs{app="shop-primary"}'), querying('jobs{app="shop-canary"}')],
  ['autoscaler-bounds', 'error', "a primary's minimum above KEDA's default maximum", keda({}, { primaryScalerReplicas: { minReplicas: 101 } }), keda({}, { primaryScalerReplicas: { minReplicas: 100 } })],
  ['autoscaler-bounds', 'error', "a primary's minimum at the idle count", idle(2), idle(3)],
];
