import { type ApiObject, Chart } from 'cdk8s';
import { Construct, type IConstruct } from 'constructs';
import * as z from 'zod';
import { at, ensureMap, type JsonObject, listAt, numberAt, textAt } from '../../lib/base/json';
import { strict, text, textMap } from '../../lib/base/schema';
import { KNATIVE_SERVING_GROUP } from '../../lib/kube/api-groups';
import type { KubeObject } from '../../lib/kube/object';
import type { FlaggerProvider } from '../../lib/systems/flagger/providers';
import {
  ensurePodLabel,
  type PodLabel,
  podLabelOf,
  selectorLabelsOf,
  spreadByPodLabel,
} from '../../lib/systems/flagger/selector';
import { KNATIVE_API } from '../../lib/systems/knative/names';
import { plain } from '../analysis/reference';
import { report } from '../core/check';
import { adapt } from '../core/declare';
import { clusterOf } from '../core/notes';
import { apiObjectOf, constructOf } from '../core/values';

/** A workload in the Canary's namespace that is declared elsewhere. Synth cannot change it to suit Flagger. */
export interface WorkloadReference {
  /** The workload's kind. With the provider `knative`, `Service` means a Knative Service. */
  readonly kind: 'Deployment' | 'DaemonSet' | 'Service';

  /** The workload's name in the cluster. */
  readonly name: string;

  /**
   * The labels in its selector.
   *
   * @default - unknown, so `primaryLabels` and `disruptionBudget` cannot be used
   */
  readonly matchLabels?: Readonly<Record<string, string>>;
}

/** @internal */
export const targetSchema: z.ZodType<IConstruct | WorkloadReference> = z.union([
  constructOf('Deployment', 'DaemonSet', 'Service'),
  plain(
    '{ kind, name }',
    strict<WorkloadReference>({
      kind: z.enum(['Deployment', 'DaemonSet', 'Service']),
      name: text,
      matchLabels: textMap.optional(),
    }),
  ),
]);

/** What we read from a workload of cdk8s-plus, which must not be rendered early: each time adds to its affinities. */
interface PlusWorkload {
  readonly replicas?: number;
  readonly matchLabels: Record<string, string>;
  readonly podMetadata: { toJson(): JsonObject };
}

const PLUS_DEFAULT_REPLICAS = 2;

/**
 * The workload of a Canary.
 *
 * @internal
 */
export class Target {
  readonly apiVersion: string;
  readonly kind: string;
  readonly name: string;
  readonly namespace: string | undefined;
  private readonly apiObject: ApiObject | undefined;
  private readonly plus: PlusWorkload | undefined;
  private readonly matchLabels: Readonly<Record<string, string>> | undefined;
  private readonly keys: readonly string[];
  private promised: PodLabel | undefined;

  constructor(
    private readonly canary: Construct,
    given: IConstruct | WorkloadReference,
    provider: FlaggerProvider,
  ) {
    this.apiObject = apiObjectOf(given);
    const reference = Construct.isConstruct(given) ? undefined : (given as WorkloadReference);
    this.kind = this.apiObject?.kind ?? reference?.kind ?? '';
    this.name = this.apiObject?.name ?? reference?.name ?? '';
    this.matchLabels = reference?.matchLabels;
    const serviceVersion = provider === 'knative' ? KNATIVE_API : 'v1';
    this.apiVersion = this.apiObject?.apiVersion ?? (this.kind === 'Service' ? serviceVersion : 'apps/v1');
    this.namespace = this.apiObject?.metadata.namespace ?? Chart.of(canary).namespace;
    this.keys = selectorLabelsOf(clusterOf(canary));

    const owner = this.apiObject?.node.scope;
    const isPlus =
      owner && owner.node.defaultChild === this.apiObject && 'matchLabels' in owner && 'podMetadata' in owner;
    this.plus = isPlus ? (owner as unknown as PlusWorkload) : undefined;
  }

  get isKnative(): boolean {
    return this.apiVersion.startsWith(`${KNATIVE_SERVING_GROUP}/`);
  }

  /** The number of pods that the author asked for. */
  replicas(): number | undefined {
    return this.kind === 'Deployment' ? numberAt(this.preview(), 'spec', 'replicas') : undefined;
  }

  /** The label that Flagger will select by. Synth fails if the target is later changed so that the label differs. */
  podLabel(): PodLabel | undefined {
    if (this.kind === 'Service') return undefined;
    if (!this.apiObject) return podLabelOf({ spec: { selector: { matchLabels: { ...this.matchLabels } } } }, this.keys);
    this.promised ??= ensurePodLabel(this.preview(), this.name, this.keys);
    return this.promised;
  }

  /** Removes the fields that Flagger manages. `kept` is the pod count that production is sure to keep, if any. */
  adapt(kept: number | 'autoscaled'): void {
    if (!this.apiObject) return;
    if (this.isKnative) adapt(this.apiObject, dropDefaultTraffic, { ignoresImages: true });
    if (this.kind === 'Service') return;

    const prepare = (workload: KubeObject): void => {
      const replicas = numberAt(workload, 'spec', 'replicas') ?? 1;
      const isDefault = this.plus && this.plus.replicas === undefined && replicas === PLUS_DEFAULT_REPLICAS;
      if (kept !== 'autoscaled' && replicas > 1 && replicas !== kept && !isDefault) {
        this.reportLateChange(`asks for ${replicas} replicas, but production would run ${kept}`, "give 'autoscaler'");
      }
      delete ensureMap(workload, 'spec').replicas;

      const label = ensurePodLabel(workload, this.name, this.keys);
      spreadByPodLabel(workload, label);
      if (this.promised && (this.promised.key !== label.key || this.promised.value !== label.value)) {
        const change = `is selected by ${label.key}=${label.value}, so what selects the primary's pods misses them`;
        this.reportLateChange(change, "set the selector in the target's props");
      }
    };
    adapt(this.apiObject, prepare, { ignoresImages: true });
  }

  private reportLateChange(what: string, otherwise: string): void {
    report(this.canary, {
      rule: 'flagger/target-changed-late',
      prop: 'target',
      message: `After a patch or a later change, the target ${what}.`,
      fix: `Make that change before the Canary is created, or ${otherwise}.`,
    });
  }

  private preview(): JsonObject {
    if (this.plus) {
      const { replicas, matchLabels, podMetadata } = this.plus;
      return { spec: { replicas, selector: { matchLabels }, template: { metadata: podMetadata.toJson() } } };
    }
    try {
      return this.apiObject?.toJson() ?? {};
    } catch {
      // It may not be complete yet. If it still fails at synth, that is reported then.
      return {};
    }
  }
}

/** Flagger would overwrite any other traffic block, so it is kept for a rule to report. */
function dropDefaultTraffic(service: KubeObject): void {
  const [only, ...others] = listAt(service, 'spec', 'traffic');
  const revision = textAt(only, 'revisionName');
  const isTemplate = revision === undefined || revision === textAt(service, 'spec', 'template', 'metadata', 'name');
  if (others.length === 0 && isTemplate && at(only, 'percent') === 100 && !at(only, 'tag')) {
    delete ensureMap(service, 'spec').traffic;
  }
}
