import { ApiObject, Chart, type Duration } from 'cdk8s';
import { Construct } from 'constructs';
import * as z from 'zod';
import { contentHash } from '../../lib/base/hash';
import { mapAt } from '../../lib/base/json';
import { strict, text } from '../../lib/base/schema';
import { minorOf } from '../../lib/base/versions';
import { KNATIVE_OPERATOR_GROUP } from '../../lib/kube/api-groups';
import { describe } from '../../lib/kube/object';
import { refTo } from '../../lib/kube/object-ref';
import { implicitNamespace } from '../../lib/synth/tree/folders';
import { HELM_API, PRUNE, SOURCE_API } from '../../lib/systems/flux/names';
import type { KnativeRelease } from '../../lib/systems/knative/releases';
import { KNATIVE_RELEASES } from '../../lib/systems/knative/releases';
import { checkProps, refuse } from '../core/check';
import { declareObject } from '../core/declare';
import { millisOf, positiveSeconds } from '../core/values';
import type { GateBuilder } from '../gate/gate-builder';
import { checkGate, enlist, nameInChart } from '../gate/work';

/** The settings of a KnativeServing or a KnativeEventing resource. */
export interface KnativeComponentOptions {
  /**
   * The resource's name.
   *
   * @default - `knative-serving` or `knative-eventing`
   */
  readonly name?: string;

  /**
   * The resource's namespace. It is created if the cluster does not have it.
   *
   * @default - `knative-serving` or `knative-eventing`
   */
  readonly namespace?: string;

  /**
   * The resource's `spec`, such as `ingress` and `config`. Leave out `version`, which `to` sets.
   *
   * @default - the Operator's defaults, which route through Istio
   */
  readonly spec?: Readonly<Record<string, unknown>>;
}

/** The Operator's HelmRelease and HelmRepository, in the chart's namespace. */
export interface KnativeOperatorOptions {
  /**
   * The name of the HelmRelease and the HelmRepository.
   *
   * @default 'knative-operator'
   */
  readonly name?: string;

  /**
   * The URL of the Helm repository.
   *
   * @default 'https://knative.github.io/operator'
   */
  readonly repository?: string;

  /**
   * The Helm values.
   *
   * @default - the Helm chart's own
   */
  readonly values?: Readonly<Record<string, unknown>>;
}

/** One minor version of Knative. */
export interface KnativeMinor {
  /** The minor version, such as `'1.24'`. */
  readonly version: string;

  /** The version of the Operator's Helm chart from the same minor, such as `'1.24.1'`. */
  readonly operator: string;

  /** The oldest Kubernetes version that this Knative version and its Operator support, such as `'1.35'`. */
  readonly kubernetes: string;
}

export interface KnativeUpgradeProps {
  /** The oldest minor version that any of your clusters runs, such as `'1.17'`. For a downgrade, give the newest. */
  readonly from: string;

  /** The target minor version. A cluster with no Knative installs it directly. */
  readonly to: string;

  /**
   * The settings of Knative Serving. `false` does not install it.
   *
   * @default - Serving is installed, with its defaults
   */
  readonly serving?: KnativeComponentOptions | false;

  /**
   * The settings of Knative Eventing.
   *
   * @default - Eventing is not installed; give `{}` for its defaults
   */
  readonly eventing?: KnativeComponentOptions;

  /**
   * The settings of the Operator's HelmRelease.
   *
   * @default - from the Knative project's Helm repository
   */
  readonly operator?: KnativeOperatorOptions;

  /**
   * Knative versions to add to the built-in table, or to replace in it.
   *
   * @default - none
   */
  readonly versions?: readonly KnativeMinor[];

  /**
   * Lets a cluster that is above `to` downgrade.
   *
   * @default - a commit that would downgrade fails, even if it is a revert
   */
  readonly allowDowngrade?: boolean;

  /**
   * How long the Operator or one component may take to move by one minor version, including its storage migration.
   *
   * @default Duration.minutes(20)
   */
  readonly timeout?: Duration;
}

const minor = z.string().regex(/^1\.(0|[1-9]\d{0,2})$/, "a minor version in quotes, such as '1.22'");
const data = z.record(z.string(), z.unknown());
const component = strict<KnativeComponentOptions>({
  name: text.optional(),
  namespace: text.optional(),
  spec: data.refine((spec) => !('version' in spec), "a spec with no 'version', which 'to' sets").optional(),
});
const schema = strict<KnativeUpgradeProps>({
  from: minor,
  to: minor,
  serving: z.union([component, z.literal(false)]).optional(),
  eventing: component.optional(),
  operator: strict<KnativeOperatorOptions>({
    name: text.optional(),
    repository: z
      .string()
      .regex(/^(https?|oci):\/\/\S+$/, 'an https:// or oci:// URL')
      .optional(),
    values: data.optional(),
  }).optional(),
  versions: z
    .array(
      strict<KnativeMinor>({ version: minor, operator: text, kubernetes: minor }).refine(
        ({ version, operator }) => minorOf(operator) === version,
        "an 'operator' from the same minor as 'version'",
      ),
    )
    .optional(),
  allowDowngrade: z.boolean().optional(),
  timeout: positiveSeconds.optional(),
}).refine(({ serving, eventing }) => serving !== false || eventing !== undefined, "'serving', 'eventing' or both");

/**
 * Installs Knative through its Operator, and upgrades each cluster to `to`, one minor version at a time.
 *
 * The Operator is in this construct's chart. KnativeServing and KnativeEventing are in a separate chart,
 * `<chart>-<id>-resources`, which Flux applies once their CRDs exist. A chart that depends on this one waits for both.
 */
export class KnativeUpgrade extends Construct {
  /** The Operator's HelmRelease. */
  readonly operator: ApiObject;

  /**
   * The KnativeServing, by which the Operator installs Serving.
   *
   * @default - missing when Serving is switched off
   */
  readonly serving?: ApiObject;

  /**
   * The KnativeEventing, by which the Operator installs Eventing.
   *
   * @default - missing unless Eventing is asked for
   */
  readonly eventing?: ApiObject;

  constructor(scope: Construct, id: string, props: KnativeUpgradeProps) {
    super(scope, id);
    const isValid = [checkProps(this, schema, props), checkGate(this, 'A KnativeUpgrade')].every(Boolean);
    const releases = isValid ? releasesFor(this, props) : [];
    const target = releases.find(({ version }) => version === props.to);
    // Invalid props still leave objects for later code to patch.
    const given: Partial<KnativeUpgradeProps> = target ? props : { eventing: {} };

    this.operator = declareOperator(this, given.operator ?? {}, target?.operator);
    const resources = new Chart(this, 'resources', { labels: Chart.of(this).labels });
    resources.addDependency(this.operator);
    const declare = (part: 'serving' | 'eventing', kind: string, options: KnativeComponentOptions): ApiObject => {
      const { name = `knative-${part}`, namespace = `knative-${part}`, spec } = options;
      const manifest = { apiVersion: `${KNATIVE_OPERATOR_GROUP}/v1beta1`, kind, metadata: { name, namespace } };
      return new ApiObject(resources, part, { ...manifest, spec: { ...spec, version: target?.version } });
    };
    if (given.serving !== false) this.serving = declare('serving', 'KnativeServing', given.serving ?? {});
    if (given.eventing) this.eventing = declare('eventing', 'KnativeEventing', given.eventing);

    if (target) enlist(this, (gate) => this.addTo(gate, props, releases));
  }

  private addTo(gate: GateBuilder, props: KnativeUpgradeProps, releases: readonly KnativeRelease[]): void {
    const { index, objectOf } = gate.app;
    const operator = objectOf(this.operator);
    const components = [this.serving, this.eventing].flatMap((apiObject) => (apiObject && objectOf(apiObject)) ?? []);
    if (!operator) return;

    // The runner's Roles are in these namespaces.
    for (const { namespace = gate.namespace } of components.map(({ metadata }) => metadata)) {
      const isThere = namespace === gate.namespace || index.get('core/Namespace', undefined, namespace);
      if (!isThere) gate.add(implicitNamespace(namespace), this);
    }
    for (const object of gate.release) {
      if (!/\.knative\.dev\//.test(object.apiVersion)) continue;
      gate.report(this, {
        rule: 'gate/first-install-deadlock',
        message: `${describe(object)} is in the release that installs Knative. Without its CRD, Flux applies none of that release.`,
        fix: 'Move it to a chart that depends on this one.',
      });
    }

    const name = nameInChart(this);
    gate.steps.push({
      type: 'knative',
      name,
      retry: gate.retriesOf(name),
      to: props.to,
      releases,
      allowDowngrade: props.allowDowngrade ?? false,
      operator: refTo(operator, index),
      components: components.map((object) => refTo(object, index)),
      settings: contentHash([
        { ...mapAt(operator, 'spec'), chart: undefined },
        ...components.map((object) => ({ ...mapAt(object, 'spec'), version: undefined })),
      ]),
      timeoutMs: props.timeout ? millisOf(props.timeout) : 1_200_000,
    });
  }
}

/** Every minor from one end to the other, or none if the table lacks one. */
function releasesFor(
  upgrade: KnativeUpgrade,
  { from, to, versions = [], allowDowngrade }: KnativeUpgradeProps,
): KnativeRelease[] {
  const table = new Map([...KNATIVE_RELEASES, ...versions].map((release) => [release.version, release]));
  const [start = 0, end = 0] = [from, to].map((version) => Number(version.slice(2)));
  if (start > end && !allowDowngrade) {
    const message = `It is below 'from' (${from}), and every cluster would refuse to downgrade.`;
    refuse(upgrade, {
      rule: 'upgrade/version-order',
      prop: 'to',
      value: to,
      message,
      fix: 'Set allowDowngrade: true.',
    });
    return [];
  }

  const minors = Array.from({ length: Math.abs(end - start) + 1 }, (_, offset) => `1.${Math.min(start, end) + offset}`);
  const missing = minors.find((version) => !table.has(version));
  if (missing === undefined) return minors.flatMap((version) => table.get(version) ?? []);
  refuse(upgrade, {
    rule: 'upgrade/unknown-version',
    ...(missing === from ? { prop: 'from', value: from } : { prop: 'to', value: to }),
    message: `The upgrade path includes Knative ${missing}, which is not in the table of versions.`,
    fix: `Add it: versions: [{ version: '${missing}', operator: '${missing}.0', kubernetes: '1.NN' }].`,
  });
  return [];
}

function declareOperator(
  upgrade: KnativeUpgrade,
  options: KnativeOperatorOptions,
  version: string | undefined,
): ApiObject {
  const { name = 'knative-operator', repository: url = 'https://knative.github.io/operator', values } = options;
  const props = { 'metadata.name': 'operator.name' };
  const source = { apiVersion: SOURCE_API, kind: 'HelmRepository', metadata: { name } };
  const type = url.startsWith('oci:') ? 'oci' : undefined;
  // The gate needs the source for its hops, and so cannot hold it back.
  declareObject(upgrade, 'Repository', { ...source, spec: { interval: '1h', type, url } }, { props, folder: 'gate' });

  const chart = { spec: { chart: 'knative-operator', version, sourceRef: { kind: 'HelmRepository', name } } };
  // The Helm chart has its CRDs among its templates, so to uninstall it deletes every KnativeServing and
  // KnativeEventing.
  const metadata = { name, annotations: { [PRUNE]: 'disabled' } };
  const release = { apiVersion: HELM_API, kind: 'HelmRelease', metadata };
  return declareObject(upgrade, 'Operator', { ...release, spec: { interval: '10m', chart, values } }, { props });
}
