import { CliError } from '../../base/errors';
import { describe, identityOf, type KubeObject, typeOf } from '../../kube/object';
import { ObjectIndex } from '../../kube/object-index';
import { allSteps, type StepPlan } from '../../protocol/plan';
import { runRules } from '../../rules/engine';
import { historyRules } from '../../rules/history';
import { objectHash } from '../../synth/stored/own-objects';
import type { Restored } from '../../synth/stored/restore';
import { objectsOf, runnerOf } from '../../synth/stored/runner';
import type { StoredChart } from '../../synth/stored/stored-chart';
import { hasPolicy } from '../../systems/flux/policy';
import type { Snapshot } from '../../systems/flux/snapshot';
import { declaredIn, few } from './differences';

function stepsOf(chart: StoredChart | undefined): StepPlan[] {
  const plan = chart && runnerOf(chart)?.plan;
  return plan ? allSteps(plan) : [];
}

/** @throws CliError if the earlier release would put Knative itself back in one jump, which can destroy it */
export function refuseKnativeDowngrade(earlier: StoredChart, current: StoredChart | undefined): void {
  const [then, now] = [earlier, current].map((chart) => stepsOf(chart).find((step) => step.type === 'knative'));
  if (!now || now.to === then?.to) return;
  throw new CliError(
    `${earlier.name} takes Knative to ${now.to}, and a rollback cannot take it back: Knative moves one minor at a time.`,
    `On the KnativeUpgrade, set from: '${now.to}', allowDowngrade: true and the earlier 'to', and commit that.`,
  );
}

/** What a rollback leaves as it is, and what it does that cannot be taken back. Each entry is whole sentences. */
export function limitsOf({ chart, untouched }: Restored, current: StoredChart | undefined): string[] {
  if (!current) return untouchedLimits(untouched);
  const findings = runRules({ ...snapshotOf(chart), cluster: {}, base: snapshotOf(current) }, historyRules);
  return [
    ...stepLimits(stepsOf(chart), stepsOf(current)),
    ...untouchedLimits(untouched),
    ...objectLimits(declaredIn(chart), declaredIn(current)),
    ...new Set(findings.map(({ object, message }) => `${describe(object)}: ${message}`)),
  ];
}

function stepLimits(earlier: readonly StepPlan[], current: readonly StepPlan[]): string[] {
  return current.flatMap((step) => {
    const then = earlier.find(({ type, name }) => type === step.type && name === step.name);
    if (step.type === 'job') {
      if (then?.type === 'job' && then.task.checksum === step.task.checksum) return [];
      return `What the release Job ${step.name} has done, such as a migration, is not undone. The earlier version has to work with it.`;
    }
    if (step.type === 'knative' || (then?.type === 'upgrade' && then.to === step.to)) return [];
    return (
      `The Upgrade ${step.name} is not undone: the cluster stays where it has got to on its way to version ${step.to}. ` +
      `Keep that version in 'versions' when you end the hold. To go down from it, give it 'down' tasks and lower 'to'.`
    );
  });
}

function untouchedLimits(objects: readonly KubeObject[]): string[] {
  const reasons: Readonly<Record<string, string>> = {
    Job: 'is not created again, so that it does not run. It runs once the hold ends, if the app has it then.',
    PersistentVolumeClaim: 'stays as the cluster has it, since the API server would refuse the earlier spec.',
    CustomResourceDefinition: 'stays as the cluster has it, since objects may be stored in its newer version.',
    Configuration: 'stays until the hold ends, so that no request fails while the traffic leaves it.',
  };
  return objects.map((object) => `${describe(object)} ${reasons[object.kind]}`);
}

function objectLimits(earlier: ReadonlyMap<string, KubeObject>, current: ReadonlyMap<string, KubeObject>): string[] {
  const gone = [...current.values()].filter((object) => !earlier.has(identityOf(object)));
  const isKept = (object: KubeObject): boolean => hasPolicy(object, 'prune', 'disabled');
  const secrets = [...current.values()].filter((object) => {
    const then = typeOf(object).endsWith('Secret') && earlier.get(identityOf(object));
    return then && objectHash(then) !== objectHash(object);
  });
  const groups: [KubeObject[], (names: string) => string][] = [
    [gone.filter((object) => !isKept(object)), (names) => `Flux deletes what the earlier version lacks: ${names}.`],
    [gone.filter(isKept), (names) => `Flux leaves in the cluster, though the earlier version lacks it: ${names}.`],
    [secrets, (names) => `Secrets go back too, so check that no credential in them has been revoked: ${names}.`],
  ];
  return groups.flatMap(([objects, text]) => (objects.length > 0 ? text(few(objects.map(describe))) : []));
}

function snapshotOf(chart: StoredChart): Snapshot {
  const owners = new Map(
    (['gate', 'release'] as const).flatMap((folder) =>
      objectsOf(chart, folder).map((object) => [object, chart.kustomizations[folder]] as const),
    ),
  );
  const { gate, release } = chart.kustomizations;
  return { index: new ObjectIndex([gate, release, ...owners.keys()]), appliedBy: (object) => owners.get(object) };
}
