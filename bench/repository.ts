// A Flux repository as platform teams write them. Each team has a namespace, a base and an overlay for each environment.
// Each cluster has its own variables and Flux Kustomizations, and for some teams its own overlay or Flux patches.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { stringify } from 'yaml';

const ENVIRONMENTS = ['dev', 'test', 'staging', 'production'];
const TEAMS = Array.from({ length: 20 }, (_, i) => `team-${i}`);
const SERVICES_PER_TEAM = 9;
const [FLUX, HELM] = ['kustomize.toolkit.fluxcd.io/v1', 'helm.toolkit.fluxcd.io/v2'];

type Files = Record<string, string | object>;

const object = (apiVersion: string, kind: string, name: string, rest: object, namespace?: string): object => ({
  apiVersion,
  kind,
  metadata: { name, namespace },
  ...rest,
});
const overlay = (fields: object): object => ({
  apiVersion: 'kustomize.config.k8s.io/v1beta1',
  kind: 'Kustomization',
  ...fields,
});
const under = (folder: string, files: Files): Files =>
  Object.fromEntries(Object.entries(files).map(([name, content]) => [`${folder}/${name}`, content]));
const byEnvironment = (make: (environment: string, size: number) => object): Files =>
  Object.fromEntries(ENVIRONMENTS.map((environment, i) => [`${environment}.yaml`, make(environment, i + 1)]));

function deployment(name: string, container: object): object {
  const labels = { app: name };
  const template = { metadata: { labels }, spec: { containers: [{ name: 'main', ...container }] } };
  return object('apps/v1', 'Deployment', name, { spec: { selector: { matchLabels: labels }, template } });
}

function plainService(name: string): Files {
  const backend = { service: { name, port: { number: 80 } } };
  const rule = { host: `${name}.\${domain}`, http: { paths: [{ path: '/', pathType: 'Prefix', backend }] } };
  const manifests = {
    'deployment.yaml': deployment(name, {
      image: `ghcr.io/acme/${name}:1.0.0`,
      ports: [{ containerPort: 8080 }],
      envFrom: [{ configMapRef: { name } }],
      resources: { requests: { cpu: '100m', memory: '64Mi' } },
      readinessProbe: { httpGet: { path: '/ready', port: 8080 } },
    }),
    'service.yaml': object('v1', 'Service', name, {
      spec: { selector: { app: name }, ports: [{ port: 80, targetPort: 8080 }] },
    }),
    'ingress.yaml': object('networking.k8s.io/v1', 'Ingress', name, { spec: { rules: [rule] } }),
    'autoscaler.yaml': object('autoscaling/v2', 'HorizontalPodAutoscaler', name, {
      spec: { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name }, maxReplicas: 5 },
    }),
  };
  return {
    ...manifests,
    'settings.env': `LOG_LEVEL=info\nSERVICE=${name}\n`,
    'kustomization.yaml': overlay({
      resources: Object.keys(manifests),
      configMapGenerator: [{ name, envs: ['settings.env'] }],
    }),
    ...byEnvironment((value, size) =>
      deployment(name, { env: [{ name: 'ENVIRONMENT', value }], resources: { limits: { memory: `${size * 128}Mi` } } }),
    ),
  };
}

function helmService(name: string): Files {
  const image = `ghcr.io/acme/${name}`;
  const sourceRef = { kind: 'HelmRepository', name: 'charts', namespace: 'flux-system' };
  const values = { image: `${image}:1.0.0`, ingress: { host: `${name}.\${domain}` }, serviceAccount: name };
  const manifests = {
    'release.yaml': object(HELM, 'HelmRelease', name, {
      spec: { interval: '10m', chart: { spec: { chart: 'service', version: '2.1.0', sourceRef } }, values },
    }),
    'account.yaml': object('v1', 'ServiceAccount', name, {}),
    'image-repository.yaml': object('image.toolkit.fluxcd.io/v1', 'ImageRepository', name, {
      spec: { image, interval: '5m' },
    }),
    'image-policy.yaml': object('image.toolkit.fluxcd.io/v1', 'ImagePolicy', name, {
      spec: { imageRepositoryRef: { name }, policy: { semver: { range: '1.x' } } },
    }),
  };
  return {
    ...manifests,
    'kustomization.yaml': overlay({ resources: Object.keys(manifests) }),
    ...byEnvironment((environment, replicas) =>
      object(HELM, 'HelmRelease', name, { spec: { values: { environment, replicas } } }),
    ),
  };
}

const usesHelm = (position: number): boolean => position % 2 === 1;

function team(namespace: string, position: number): Files {
  const names = Array.from({ length: SERVICES_PER_TEAM }, (_, i) => `${namespace}-app-${i}`);
  const files: Files = {
    'base/namespace.yaml': object('v1', 'Namespace', namespace, {}),
    'base/kustomization.yaml': overlay({ resources: ['namespace.yaml', ...names.map((name) => `../${name}`)] }),
  };
  for (const name of names) Object.assign(files, under(name, (usesHelm(position) ? helmService : plainService)(name)));
  for (const environment of ENVIRONMENTS) {
    // Some teams patch a kind beside their workloads.
    const scaling = object('autoscaling/v2', 'HorizontalPodAutoscaler', `${names[0]}`, { spec: { minReplicas: 2 } });
    files[`${environment}/kustomization.yaml`] = overlay({
      namespace,
      resources: ['../base'],
      components: ['../../../components/network-policy'],
      labels: [{ pairs: { team: namespace, environment } }],
      patches: [
        ...names.map((name) => ({ path: `../${name}/${environment}.yaml` })),
        ...(position % 6 === 0 ? [{ patch: stringify(scaling) }] : []),
      ],
    });
  }
  return under(`apps/${namespace}`, files);
}

function cluster(index: number): Files {
  const environment = ENVIRONMENTS[index % ENVIRONMENTS.length];
  const name = `${environment}-${index}`;
  const inFlux = (apiVersion: string, kind: string, id: string, rest: object): object =>
    object(apiVersion, kind, id, rest, 'flux-system');
  const applying = (id: string, path: string, more: object = {}): object =>
    inFlux(FLUX, 'Kustomization', id, {
      spec: { interval: '10m', prune: true, path, sourceRef: { kind: 'GitRepository', name: 'flux-system' }, ...more },
    });
  const release = (id: string): object => object(HELM, 'HelmRelease', id, { spec: { values: { cluster: name } } });
  const patchOf = (id: string, position: number): object => {
    const patch = usesHelm(position) ? release(id) : deployment(id, { env: [{ name: 'CLUSTER', value: name }] });
    return { patch: stringify(patch), target: { kind: usesHelm(position) ? 'HelmRelease' : 'Deployment', name: id } };
  };

  const files: Files = {};
  const teams = TEAMS.map((id, position) => {
    const patches = [patchOf(`${id}-app-0`, position)];
    const hasOverlay = position % 5 === 1;
    if (hasOverlay)
      files[`apps/${id}/${name}/kustomization.yaml`] = overlay({ resources: [`../${environment}`], patches });
    return applying(id, `./apps/${id}/${hasOverlay ? name : environment}`, {
      dependsOn: [{ name: 'infrastructure' }],
      postBuild: { substituteFrom: [{ kind: 'ConfigMap', name: 'settings' }] },
      patches: position % 5 === 0 ? patches : undefined,
    });
  });
  const source = { interval: '1m', url: 'https://git.example.com/acme/fleet', ref: { branch: 'main' } };
  const own = {
    'flux-system/gotk-sync.yaml': [
      inFlux('source.toolkit.fluxcd.io/v1', 'GitRepository', 'flux-system', { spec: source }),
      applying('flux-system', `./clusters/${name}`),
    ],
    'settings.yaml': inFlux('v1', 'ConfigMap', 'settings', { data: { domain: `${name}.example.com` } }),
    'charts.yaml': inFlux('source.toolkit.fluxcd.io/v1', 'HelmRepository', 'charts', {
      spec: { interval: '1h', url: 'https://charts.example.com' },
    }),
    'infrastructure.yaml': applying('infrastructure', './infrastructure', { patches: [patchOf('ingress', 1)] }),
    'teams.yaml': teams,
  };
  const timeout = { patch: stringify(inFlux(FLUX, 'Kustomization', 'any', { spec: { timeout: '5m' } })) };
  const root = overlay({ resources: Object.keys(own), patches: [{ ...timeout, target: { kind: 'Kustomization' } }] });
  return { ...files, ...under(`clusters/${name}`, { ...own, 'kustomization.yaml': root }) };
}

function platform(): Files {
  const addons = ['ingress', 'certificates', 'dns', 'metrics', 'logs', 'secrets'];
  const files: Files = {
    'infrastructure/namespace.yaml': object('v1', 'Namespace', 'platform', {}),
    'infrastructure/kustomization.yaml': overlay({
      namespace: 'platform',
      resources: ['namespace.yaml', ...addons.map((name) => `${name}.yaml`)],
    }),
    'components/network-policy/policy.yaml': object('networking.k8s.io/v1', 'NetworkPolicy', 'default', {
      spec: { podSelector: {}, ingress: [{ from: [{ podSelector: {} }] }] },
    }),
    'components/network-policy/kustomization.yaml': {
      apiVersion: 'kustomize.config.k8s.io/v1alpha1',
      kind: 'Component',
      resources: ['policy.yaml'],
    },
  };
  for (const name of addons) files[`infrastructure/${name}.yaml`] = helmService(name)['release.yaml'] ?? '';
  return files;
}

/** Writes the repository, and returns its number of files. */
export function writeRepository(folder: string, clusters: number): number {
  const parts = [platform(), ...TEAMS.map(team), ...Array.from({ length: clusters }, (_, i) => cluster(i))];
  const files = parts.flatMap((part) => Object.entries(part));
  for (const [name, content] of files) {
    const documents = [content].flat().map((one) => stringify(one, { aliasDuplicateObjects: false }));
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), typeof content === 'string' ? content : documents.join('---\n'));
  }
  return files.length;
}

/** A change for `plan`: a new image in a base that every cluster uses. */
export const CHANGE = { file: 'apps/team-0/team-0-app-1/deployment.yaml', from: ':1.0.0', to: ':1.1.0' };
