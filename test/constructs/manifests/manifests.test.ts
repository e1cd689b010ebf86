import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Chart, JsonPatch, Testing } from 'cdk8s';
import { Canary, GitOpsApp, KnativeRollout, Manifests, ReplicaRollout, WorkerRollout } from 'cdk8s-rollouts';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { parse } from 'yaml';
import { errorsOf, shop, synth, tempFolder } from '../../support/app';

const WEB = `apiVersion: apps/v1
kind: Deployment
metadata: { name: web, labels: { team: own } }
spec:
  replicas: 4
  selector: { matchLabels: { app: web } }
  template:
    metadata: { labels: { app: web } }
    spec:
      containers:
        - name: web
          image: acme/web:1.0.0 # {"$imagepolicy": "flux-system:web"}
          ports: [{ containerPort: 8080 }]
        - { name: proxy, image: "registry:5000/proxy:2" }
---
apiVersion: v1
kind: Service
metadata: { name: web }
spec: { selector: { app: web }, ports: [{ port: 80, targetPort: 8080 }] }
`;

const SOPS = `apiVersion: v1
kind: Secret
metadata:
  name: db
  namespace: shop
stringData:
  zeta: ENC[AES256_GCM,data:eg==,type:str]
  alpha: ENC[AES256_GCM,data:YQ==,type:str]
sops:
  lastmodified: "2026-01-02T03:04:05Z"
  mac: ENC[AES256_GCM,data:bQ==,type:str]
  encrypted_regex: "^(data|stringData)$"
`;

function folderOf(files: Record<string, string | Buffer>) {
  const folder = tempFolder();
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

const configMap = (name: string) => `apiVersion: v1\nkind: ConfigMap\nmetadata: { name: ${name} }\n`;

function load(props) {
  const { app, chart } = shop();
  return { app, chart, manifests: new Manifests(chart, 'old', props) };
}

afterEach(() => vi.unstubAllEnvs());

describe('what is loaded', () => {
  test('unknown kinds and fields come through, with nulls, key order and a key called constructor', () => {
    const spec = 'spec:\n  zeta: null\n  constructor: x\n  alpha:\n    - {}\n';
    const { app } = load({ yaml: `apiVersion: acme.io/v1\nkind: Widget\nmetadata:\n  name: w\n${spec}` });

    expect(app.synthYaml()).toContain(`metadata:\n  name: w\n  namespace: shop\n${spec}`);
  });

  test('an encrypted Secret keeps every byte, whatever labels the chart and the props give', () => {
    const app = new GitOpsApp();
    new Manifests(new Chart(app, 'shop', { namespace: 'shop', labels: { a: 'b' } }), 'old', {
      yaml: SOPS,
      labels: { c: 'd' },
    });

    expect(app.synthYaml()).toContain(SOPS);
  });

  test('a marker stays beside its image, unless that image is replaced', () => {
    const marker = '# {"$imagepolicy": "flux-system:web"}';
    const text = (props) => {
      const { app } = load({ yaml: WEB, ...props });
      vi.spyOn(process.stderr, 'write').mockReturnValueOnce(true);
      return app.synthYaml();
    };

    expect(text({})).toContain(`image: acme/web:1.0.0 ${marker}\n`);
    expect(text({ images: { 'acme/web': 'acme/web:2.0.0' } })).not.toContain(marker);
  });

  test('a folder is read as Flux builds it: by its kustomization where it has one, and else whole', () => {
    const folder = folderOf({
      'a.yml': Buffer.from(`\ufeff${configMap('a').replaceAll('\n', '\r\n')}`, 'utf16le'),
      'deep/b.yaml': configMap('b'),
      'listed/kustomization.yaml': 'resources: [c.yaml]\n',
      'listed/c.yaml': configMap('c'),
      'listed/unlisted.yaml': configMap('d'),
      'notes.txt': 'no YAML',
    });
    symlinkSync(folder, join(folder, 'deep/loop'));

    expect(load({ path: folder }).manifests.objects.map(({ name }) => name)).toEqual(['a', 'b', 'c']);
  });

  test('it works under a plain App', () => {
    const chart = Testing.chart();
    new Manifests(chart, 'old', { yaml: configMap('a') });

    expect(Testing.synth(chart)).toEqual([parse(configMap('a'))]);
  });
});

describe('changes', () => {
  test('labels reach the metadata, and neither a selector nor a pod', () => {
    const deployment = synth(load({ yaml: WEB, labels: { app: 'other' } }).app).one('Deployment');

    expect(deployment.metadata.labels).toEqual({ team: 'own', app: 'other' });
    expect(deployment.spec.selector.matchLabels).toEqual({ app: 'web' });
    expect(deployment.spec.template.metadata.labels).toEqual({ app: 'web' });
  });

  test('a namespace moves objects, and the subjects of those accounts alone that move too', () => {
    const yaml = `{ apiVersion: v1, kind: ServiceAccount, metadata: { name: own, namespace: old } }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: view }
subjects:
  - { kind: ServiceAccount, name: own, namespace: old }
  - { kind: ServiceAccount, name: other, namespace: old }`;
    const { one } = synth(load({ yaml, namespace: 'new' }).app);

    expect(one('ServiceAccount').metadata.namespace).toBe('new');
    expect(one('ClusterRoleBinding').metadata.namespace).toBeUndefined();
    expect(one('ClusterRoleBinding').subjects.map(({ namespace }) => namespace)).toEqual(['new', 'old']);
  });

  test('images are replaced by repository, a registry with a port included', () => {
    const { app } = load({ yaml: WEB, images: { 'registry:5000/proxy': 'mirror/proxy:3' } });

    const { containers } = synth(app).one('Deployment').spec.template.spec;
    expect(containers.map(({ image }) => image)).toEqual(['acme/web:1.0.0', 'mirror/proxy:3']);
  });

  test("an image is replaced in a Helm chart's values too", () => {
    const values = { image: { registry: 'docker.io', repository: 'acme/web', tag: '1.0' } };
    const yaml = JSON.stringify({
      apiVersion: 'acme.io/v1',
      kind: 'Release',
      metadata: { name: 'web' },
      spec: { values },
    });
    const { app } = load({ yaml, images: { 'docker.io/acme/web': 'mirror.io/acme/web:2.0' } });

    expect(synth(app).one('Release').spec.values.image).toEqual({
      registry: 'mirror.io',
      repository: 'acme/web',
      tag: '2.0',
    });
  });

  test('patches apply in order, merge named lists, remove on null, and an object can be dropped', () => {
    const { app, manifests } = load({ yaml: WEB });
    manifests.patch('Deployment', 'web', {
      spec: { replicas: null, template: { spec: { containers: [{ name: 'proxy', args: ['a'] }] } } },
    });
    manifests.get('Deployment', 'web').addJsonPatch(JsonPatch.add('/spec/template/spec/containers/1/args/-', 'b'));
    manifests.drop('Service', 'web');

    synth(app);
    const { one, all } = synth(app);
    expect(one('Deployment').spec.replicas).toBeUndefined();
    expect(one('Deployment').spec.template.spec.containers[1]).toEqual({
      name: 'proxy',
      image: 'registry:5000/proxy:2',
      args: ['a', 'b'],
    });
    expect(all('Service')).toEqual([]);
  });
});

describe('as a target', () => {
  const analysis = { threshold: 2 };
  const unmarked = WEB.replace(/ # .*/, '');

  test('a Canary adapts a loaded Deployment, and keeps its selector', () => {
    const { app, chart, manifests } = load({ yaml: unmarked });
    manifests.drop('Service', 'web');
    new Canary(chart, 'canary', {
      target: manifests.get('Deployment', 'web'),
      provider: 'istio',
      port: 8080,
      steps: [10],
      analysis,
    });

    const { one } = synth(app);
    expect(one('Deployment').spec).toMatchObject({ selector: { matchLabels: { app: 'web' } } });
    expect(one('Deployment').spec.replicas).toBeUndefined();
    expect(one('HorizontalPodAutoscaler').spec).toMatchObject({ minReplicas: 4, maxReplicas: 4 });
  });

  test.each([
    [
      'ReplicaRollout',
      unmarked,
      'Deployment',
      (chart, from) =>
        new ReplicaRollout(chart, 'r', {
          target: from.get('Deployment', 'web'),
          service: from.get('Service', 'web'),
          steps: [20],
          analysis,
        }),
    ],
    [
      'WorkerRollout',
      unmarked,
      'Deployment',
      (chart, from) =>
        new WorkerRollout(chart, 'r', { target: from.get('Deployment', 'web'), steps: [{ pods: 1 }], analysis }),
    ],
    [
      'KnativeRollout',
      '{ apiVersion: serving.knative.dev/v1, kind: Service, metadata: { name: web }, spec: { template: { spec: { containers: [{ image: "a/b:1" }] } } } }',
      'Service',
      (chart, from) => new KnativeRollout(chart, 'r', { target: from.get('Service', 'web'), steps: [20], analysis }),
    ],
  ])('a %s takes a loaded object', (_name, yaml, kind, declare) => {
    const { app, chart, manifests } = load({ yaml });
    declare(chart, manifests);

    expect(synth(app).one(kind).spec.template.metadata.annotations).toHaveProperty(['cdk8s-rollouts/version']);
  });
});

describe('faults', () => {
  test.each([
    ['Deployment', 'wbe', "Did you mean 'web'?"],
    ['Deploymnet', 'web', "Did you mean 'Deployment'?"],
    ['Deployment', 'checkout', 'The names are: web.'],
  ])('getting the %s %s says what is there, and the code after it runs on', (kind, name, fix) => {
    const { app, manifests } = load({ yaml: WEB });
    manifests.get(kind, name).metadata.addLabel('a', 'b');

    expect(errorsOf(app)).toMatchObject([{ rule: 'manifests/not-found', path: 'shop/old', fix }]);
  });

  test('a name that two namespaces have must be given with one', () => {
    const yaml = ['a', 'b'].map((namespace) => configMap(`x, namespace: ${namespace}`)).join('---\n');
    const { app, manifests } = load({ yaml });

    expect(manifests.get('ConfigMap', 'b/x').metadata.namespace).toBe('b');
    expect(errorsOf(app)).toEqual([]);
    manifests.get('ConfigMap', 'x');
    expect(errorsOf(app)[0].fix).toBe("Write get('core/ConfigMap', 'a/x') or get('core/ConfigMap', 'b/x').");
  });

  test('a syntax error and a stray document are named with their lines, and nothing follows from them', () => {
    const folder = folderOf({ 'bad.yaml': `${configMap('a')}data:\n\tkey: 1\n`, 'values.yaml': '\nreplicas: 2\n' });
    const { app, manifests } = load({ path: folder });
    manifests.get('ConfigMap', 'a');

    expect(errorsOf(app).map(({ message }) => message.replace(folder, '').split(': ')[0])).toEqual([
      '/bad.yaml:5',
      '/values.yaml:2',
    ]);
  });

  test.each([
    [{ path: 'no/such/folder' }, /no such file or folder/],
    [{ yaml: '# nothing\n' }, /contains no objects/],
    [{ yaml: WEB, images: { 'acme/wbe': 'acme/web:2' } }, /Did you mean 'acme\/web'/],
    [{ yaml: WEB, path: 'a' }, /exactly one of/],
    [{ helm: { chart: 'web', repository: 'https://charts.example.com' } }, /the chart's version/],
    [{ helm: { chart: './web' } }, /helm is not on the PATH/],
  ])('%j is refused', (props, said) => {
    vi.stubEnv('PATH', '');
    const [{ message, fix }, ...others] = errorsOf(load(props).app);

    expect(`${message} ${fix}`).toMatch(said);
    expect(others).toEqual([]);
  });
});
