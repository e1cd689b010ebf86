import type { ApiObject } from 'cdk8s';
import { Construct } from 'constructs';
import { FLAGGER_API, primaryOf } from '../../lib/systems/flagger/names';
import { checkAnalysis } from '../analysis/analysis';
import { checkProps, report } from '../core/check';
import { declareObject } from '../core/declare';
import { apiObjectOf } from '../core/values';
import { declareAutoscaler } from './autoscaler';
import { checkCombination } from './canary-check';
import { type AnyCanaryProps, canarySchema } from './canary-options';
import type { CanaryProps } from './canary-props';
import { CANARY_PROPS, canarySpec } from './canary-spec';
import { nameById } from './name';
import { Target } from './target';

/**
 * Has Flagger release each change of a workload step by step, and roll it back if the analysis fails.
 *
 * Production then runs in the primary, which is Flagger's copy of the workload and is named `<target>-primary`. Your
 * own workload becomes the canary, and has no pods between releases.
 */
export class Canary extends Construct {
  /** Flagger's Canary object, for patches. */
  readonly apiObject: ApiObject;

  /** The name of the Service that clients call. Use it as the backend of an Ingress. */
  readonly serviceName: string;

  private readonly target: Target | undefined;

  constructor(scope: Construct, id: string, props: CanaryProps) {
    super(scope, id);
    const given = props as AnyCanaryProps;
    const checks = [checkProps(this, canarySchema, given), checkAnalysis(this, given)];
    if (checks.includes(false)) {
      this.serviceName = apiObjectOf(given?.target)?.name ?? nameById(id, given);
      const metadata = { name: this.serviceName };
      this.apiObject = declareObject(this, 'Resource', { apiVersion: FLAGGER_API, kind: 'Canary', metadata });
      return;
    }

    const target = new Target(this, given.target, given.provider);
    this.target = target;
    this.serviceName = given.service?.name ?? target.name;

    // Without `replicas` in Git, only an autoscaler can keep production at more than one pod.
    const replicas = given.autoscaler ? 1 : Math.max(target.replicas() ?? 1, 1);
    const autoscaler = replicas > 1 ? { minReplicas: replicas, maxReplicas: replicas } : given.autoscaler;
    const spec = canarySpec(this, { ...given, autoscaler }, target);
    checkCombination(this, given, target, spec);

    const { name = target.name, labels, annotations, disruptionBudget } = given;
    const { namespace } = target;
    this.apiObject = declareObject(
      this,
      'Resource',
      { apiVersion: FLAGGER_API, kind: 'Canary', metadata: { name, namespace, labels, annotations }, spec },
      { props: CANARY_PROPS },
    );
    if (autoscaler) declareAutoscaler(this, autoscaler, target);
    if (disruptionBudget) {
      const budget = { ...disruptionBudget, selector: { matchLabels: this.labelsOfPrimary('disruptionBudget') } };
      declareObject(
        this,
        'DisruptionBudget',
        { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', metadata: { name, namespace }, spec: budget },
        { props: { spec: 'disruptionBudget' } },
      );
    }
    target.adapt(given.autoscaler ? 'autoscaled' : replicas);
  }

  /**
   * The labels of the production pods, for network policies and monitors. The target's own selector does not match
   * those pods.
   */
  get primaryLabels(): Record<string, string> {
    return this.labelsOfPrimary('primaryLabels');
  }

  private labelsOfPrimary(prop: string): Record<string, string> {
    const label = this.target?.podLabel();
    if (label) return { [label.key]: primaryOf(label.value) };
    if (this.target?.kind === 'Service') {
      const message = 'Flagger makes no primary pods for a Service, plain or Knative.';
      report(this, { rule: 'props/unsupported', prop, message, fix: "Select the pods by the workload's own labels." });
    } else if (this.target) {
      const message = `'${prop}' needs the label that Flagger selects by, and the target is declared elsewhere.`;
      const fix = "Give the labels in its selector, such as { app: 'api' }.";
      report(this, { rule: 'props/missing', prop: 'target.matchLabels', message, fix });
    }
    return {};
  }
}
