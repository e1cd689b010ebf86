// Small objects of the kinds that an application has.

export const object = (apiVersion: string, kind: string, name: string, body: object = {}, namespace = 'shop') => ({
  apiVersion,
  kind,
  metadata: { name, ...(namespace && { namespace }) },
  ...body,
});

export const deployment = (name: string, pod: object = {}, namespace = 'shop', image = `acme/${name}:1.0.0`) => {
  const template = {
    metadata: { labels: { app: name, tier: 'all' } },
    spec: { containers: [{ name: 'main', image, ports: [{ containerPort: 80 }] }], ...pod },
  };
  return object(
    'apps/v1',
    'Deployment',
    name,
    { spec: { selector: { matchLabels: { app: name } }, template } },
    namespace,
  );
};

export const service = (name: string, selector: object = { app: name }, namespace = 'shop') =>
  object('v1', 'Service', name, { spec: { selector, ports: [{ port: 80 }] } }, namespace);

export const configMap = (name: string, namespace = 'shop') => object('v1', 'ConfigMap', name, {}, namespace);

export const mounts = (...names: string[]) => ({ volumes: names.map((name) => ({ name, configMap: { name } })) });

export const route = (name: string, services: string[], namespace = 'shop') => {
  const rules = [{ backendRefs: services.map((one) => ({ name: one, port: 80 })) }];
  const spec = { parentRefs: [{ kind: 'Gateway', name: 'public' }], rules };
  return object('gateway.networking.k8s.io/v1', 'HTTPRoute', name, { spec }, namespace);
};

const RBAC = 'rbac.authorization.k8s.io';

export const clusterRole = (name: string) => object(`${RBAC}/v1`, 'ClusterRole', name, {}, '');

export const binding = (name: string, role: string, accounts: string[], namespace = 'shop') => {
  const subjects = accounts.map((one) => ({ kind: 'ServiceAccount', name: one, namespace }));
  const roleRef = { apiGroup: RBAC, kind: 'ClusterRole', name: role };
  return object(`${RBAC}/v1`, 'ClusterRoleBinding', name, { roleRef, subjects }, '');
};
