import type { Fault } from '../../base/fault';
import { compareVersions } from '../../base/versions';
import { runnersOf } from '../../diff/commits';
import { knativeHopsFrom, sameStep } from '../../diff/steps';
import { identityOf, type KubeObject } from '../../kube/object';
import type { ObjectIndex } from '../../kube/object-index';
import { allSteps, type Plan, type UpgradePlan } from '../../protocol/plan';
import { plannedJobs } from '../../protocol/planned-jobs';
import { ledgerAt } from '../../protocol/timeline';
import { changedVersions, pathBetween } from '../../protocol/version-path';
import type { Rule } from '../core/rule';
import { type HistoryContext, historyRule, twoCommits } from './history-rule';

function plansByJob(index: ObjectIndex): Map<string, Plan> {
  return new Map([...index.derive(plannedJobs)].map(([job, plan]) => [identityOf(job), plan]));
}

type PlanFault = Omit<Fault, 'field'>;

/** A rule on a gate's plan. It reports on the gate Job, which is what would fail. */
function planRule(
  id: string,
  summary: string,
  check: (plan: Plan, context: HistoryContext) => Iterable<PlanFault>,
): Rule {
  return historyRule({ id, severity: 'error', summary, types: ['batch/Job'] }, function* (job: KubeObject, context) {
    const plan = context.index.derive(plansByJob).get(identityOf(job));
    // A rollback leaves each upgrade where the cluster has it.
    for (const fault of plan && !plan.rollback ? check(plan, context) : [])
      yield { ...fault, field: ['metadata', 'name'] };
  });
}

function upgradesOf(plan: Plan): UpgradePlan[] {
  return allSteps(plan).filter((step) => step.type === 'upgrade');
}

function* continued(plan: Plan, { base }: HistoryContext): Iterable<[upgrade: UpgradePlan, before: UpgradePlan]> {
  for (const upgrade of upgradesOf(plan)) {
    const before = sameStep(plan, upgrade, base);
    if (before) yield [upgrade, before];
  }
}

const lists = ({ versions }: UpgradePlan, wanted: string): boolean =>
  versions.some(({ version }) => version === wanted);

const versionDropped = planRule(
  'history/version-dropped',
  'An Upgrade no longer lists the version that clusters are at.',
  function* (plan, context) {
    for (const [upgrade, { to }] of continued(plan, context)) {
      if (lists(upgrade, to) || upgrade.abandon === to) continue;
      const way =
        compareVersions(upgrade.to, to) > 0
          ? `keep version ${to} in 'versions'`
          : `keep version ${to}, with 'down' tasks`;
      yield {
        message: `${upgrade.name} no longer lists version ${to}. The gate fails on every cluster that is at it.`,
        fix: twoCommits(`set to: '${upgrade.to}' and ${way}`, `drop version ${to}`),
      };
    }
  },
);

const versionEdited = planRule(
  'history/version-edited',
  'A version of an Upgrade that has already run is edited, or a new one is inserted before it.',
  function* (plan, context) {
    for (const [upgrade, before] of continued(plan, context)) {
      for (const { via, inserted } of changedVersions(upgrade, ledgerAt(before, upgrade))) {
        const { version, checksum, accept } = via;
        if (accept === checksum) continue;
        yield {
          // A cluster that skipped to a later version never ran this one, and is not affected.
          severity: before.onInstall === 'skip' && !before.baseline && !inserted ? 'warning' : 'error',
          message: inserted
            ? `Version ${version} of ${upgrade.name} is inserted before ${before.to}, where it would never run. The gate fails on every cluster that is past it.`
            : `The tasks of version ${version} of ${upgrade.name} are edited. The gate fails on every cluster that has run them.`,
          fix: `Make the change a new version, or set accept: '${checksum}' on version ${version}. It then runs only where it has not finished yet.`,
        };
      }
    }
  },
);

const noPath = planRule(
  'history/no-path-to-version',
  'An upgrade has no path from the last version to the new one.',
  function* (plan, context) {
    for (const [upgrade, before] of continued(plan, context)) {
      if (!lists(upgrade, before.to) || upgrade.abandon === before.to) continue;
      const path = pathBetween(upgrade.versions, before.to, upgrade.to);
      if ('refusal' in path) yield refused(upgrade.name, path.refusal);
    }
    for (const step of allSteps(plan)) {
      const hops = step.type === 'knative' ? knativeHopsFrom(context.base, step) : [];
      if ('refusal' in hops) yield refused(step.name, hops.refusal);
    }
  },
);

/** Splits the runner's message: the first sentence says what is wrong, and the rest how to fix it. */
function refused(name: string, refusal: string): PlanFault {
  const [why, ...fix] = refusal.split(/(?<=\.) (?=[A-Z])/);
  return { message: `The gate fails at ${name}. ${why}`, fix: fix.join(' ') };
}

const startsOver = planRule(
  'history/upgrade-starts-over',
  'An Upgrade is renamed or moved to another chart, so the cluster forgets which version it is at.',
  function* (plan, context) {
    for (const upgrade of upgradesOf(plan).filter((one) => !sameStep(plan, one, context.base))) {
      const gone = runnersOf(context.base).flatMap((old) =>
        upgradesOf(old.plan).filter((one) => !sameStep(old.plan, one, context)),
      );
      const work = new Set(
        upgrade.versions.flatMap(({ version, up, checksum }) => (up.length > 0 ? `${version} ${checksum}` : [])),
      );
      const before = gone.find(({ versions }) =>
        versions.some(({ version, checksum }) => work.has(`${version} ${checksum}`)),
      );
      const start = upgrade.baseline?.version ?? (upgrade.onInstall === 'skip' ? upgrade.to : undefined);
      if (!before || start === before.to) continue;
      yield {
        message:
          `${upgrade.name} of the chart ${plan.chart} is new to the ledger, while clusters are at version ${before.to} under its old name or chart. ` +
          (start === undefined ? 'Every version would run again.' : `They would be assumed to be at version ${start}.`),
        fix: `Keep its id and its chart, or set baseline: '${before.to}'.`,
      };
    }
  },
);

export const upgradeRules: readonly Rule[] = [versionDropped, versionEdited, noPath, startsOver];
