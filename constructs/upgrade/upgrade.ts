import { Construct } from 'constructs';
import * as z from 'zod';
import { contentHash } from '../../lib/base/hash';
import type { FieldPath } from '../../lib/base/json';
import { type Shape, strict, text } from '../../lib/base/schema';
import { suggest } from '../../lib/base/suggest';
import { compareVersions } from '../../lib/base/versions';
import type { VersionPlan } from '../../lib/protocol/plan';
import { checkProps, report } from '../core/check';
import { checkTasks, declareTasks, resolveTarget, type TaskDrafts } from '../gate/declare-tasks';
import type { GateBuilder } from '../gate/gate-builder';
import { type Tasks, type TaskTarget, targetSchema, tasksSchema } from '../gate/task';
import { checkGate, enlist, nameInChart } from '../gate/work';

/** The tasks that move a cluster from one version to the next. The phases run in order. */
export interface UpgradePhases {
  /**
   * Runs first, for example to check or to back up.
   *
   * @default - no tasks
   */
  readonly pre?: Tasks;

  /**
   * Makes the change itself, once `pre` is done.
   *
   * @default - no tasks
   */
  readonly upgrade?: Tasks;

  /**
   * Runs last, for example to verify or to clean up.
   *
   * @default - no tasks
   */
  readonly post?: Tasks;
}

/** The tasks that upgrade to a version, and those that roll it back. */
export interface UpgradeTasks extends UpgradePhases {
  /**
   * The tasks that downgrade from this version to the one listed before it. Give `{}` where there is nothing to undo.
   *
   * @default - a commit that goes below this version fails
   */
  readonly down?: UpgradePhases;
}

/** One version of an `Upgrade`, and the tasks that lead to it. */
export interface UpgradeVersion extends UpgradeTasks {
  /** The version that the ledger records once these tasks are done, such as `'1.2'`. */
  readonly version: string;

  /**
   * The oldest version from which these tasks also work. A cluster at that version or later skips the versions in
   * between.
   *
   * @default - only the version listed before this one
   */
  readonly from?: string;

  /**
   * Separate tasks for several components, by name. All components finish a phase before any starts the next phase, and
   * finish this version before any starts the next version. A downgrade runs the components in reverse order, and each
   * needs `down`.
   *
   * @default - none
   */
  readonly components?: Readonly<Record<string, UpgradeTasks>>;

  /**
   * Accepts an edit of a version that has already run, or a version that was inserted below a cluster's version. Give
   * the checksum from the runner's failure message. Clusters that are past this version then go on without running it.
   * A further edit fails again.
   *
   * @default - none
   */
  readonly accept?: string;
}

export interface UpgradeProps {
  /** The target version for every cluster. */
  readonly to: string;

  /** The versions, oldest first. You can remove versions from the start once every cluster has passed them. */
  readonly versions: readonly UpgradeVersion[];

  /**
   * What a new cluster does: `run` runs every version from the first, and `skip` starts at `to` and runs nothing. A
   * cluster is new if its ledger has no record of this upgrade.
   */
  readonly onInstall: 'run' | 'skip';

  /**
   * The version that your existing clusters were at before you added this upgrade. A cluster whose ledger has no record
   * of the upgrade starts from this version. With `ifExists`, only a cluster that has that object does, and any other
   * follows `onInstall`.
   *
   * @default - every such cluster follows `onInstall`
   */
  readonly baseline?: string | { readonly version: string; readonly ifExists: TaskTarget };

  /**
   * A version whose tasks failed halfway, and whose work you have undone by hand. The runner then forgets the
   * unfinished tasks.
   *
   * @default - the gate fails until a commit finishes or undoes those tasks
   */
  readonly abandon?: string;
}

const PHASES = ['pre', 'upgrade', 'post'] as const;

const version = z
  .string()
  .regex(/^\w[\w.+-]{0,62}$/, "at most 63 letters, digits, '.', '_', '+' and '-', such as '1.2'");
const tasks = tasksSchema.optional();
const phases: Shape<UpgradePhases> = { pre: tasks, upgrade: tasks, post: tasks };
const upAndDown: Shape<UpgradeTasks> = { ...phases, down: strict<UpgradePhases>(phases).optional() };
const componentName = z.string().regex(/^[A-Za-z][\w-]*$/, "a name of letters, digits, '_' and '-'");

const schema = strict<UpgradeProps>({
  to: version,
  versions: z
    .array(
      strict<UpgradeVersion>({
        ...upAndDown,
        version,
        from: version.optional(),
        components: z.record(componentName, strict<UpgradeTasks>(upAndDown)).optional(),
        accept: text.optional(),
      }),
    )
    .min(1),
  onInstall: z.enum(['run', 'skip']),
  baseline: z
    .union([version, strict<{ version: string; ifExists: TaskTarget }>({ version, ifExists: targetSchema })])
    .optional(),
  abandon: version.optional(),
});

/**
 * Runs the tasks of each version in order, from the version that a cluster has to `to`. Use it for changes that must
 * not skip a version, such as schema migrations. Flux applies the chart's release once the upgrade is complete.
 */
export class Upgrade extends Construct {
  constructor(scope: Construct, id: string, props: UpgradeProps) {
    super(scope, id);
    const checks = [checkProps(this, schema, props), checkTasks(this, props), checkGate(this, 'An Upgrade')];
    if (!checks.every(Boolean)) return;

    const { to, onInstall, abandon } = props;
    const baseline =
      typeof props.baseline === 'string' ? { version: props.baseline, ifExists: undefined } : props.baseline;
    checkVersions(this, props, baseline?.version);

    // With a plain baseline, no cluster is ever treated as new.
    const installs = onInstall === 'run' && (!baseline || baseline.ifExists !== undefined);
    const last = props.versions.findIndex((one) => one.version === to);
    const drafts = props.versions.map((one, position) =>
      declareVersion(this, one, position, installs && position <= last),
    );

    const name = nameInChart(this);
    enlist(this, (gate) => {
      const ifExists = baseline?.ifExists && resolveTarget(gate, baseline.ifExists).target;
      gate.steps.push({
        type: 'upgrade',
        name,
        retry: gate.retriesOf(name),
        to,
        onInstall,
        abandon,
        baseline: baseline && { version: baseline.version, ifExists },
        versions: drafts.map((draft) => draft(gate)),
      });
    });
  }
}

function declareVersion(
  upgrade: Upgrade,
  given: UpgradeVersion,
  position: number,
  onInstall: boolean,
): (gate: GateBuilder) => VersionPlan {
  const { version, from, accept, components = {} } = given;
  const parts: { name: string; tasks: UpgradeTasks; prop: FieldPath }[] = [
    { name: '', tasks: given, prop: ['versions', position] },
    ...Object.entries(components).map(([name, tasks]) => ({
      name,
      tasks,
      prop: ['versions', position, 'components', name],
    })),
  ];

  const declare = (direction: 'up' | 'down'): TaskDrafts[] =>
    PHASES.flatMap((phase) =>
      (direction === 'up' ? parts : parts.toReversed()).map(({ name, tasks, prop }) => {
        const [way, phases] = direction === 'up' ? [[], tasks] : [['down'], tasks.down];
        return declareTasks(upgrade, phases?.[phase], {
          phase: name ? `${phase} of ${name}` : phase,
          name: [nameInChart(upgrade), version, name, ...way, phase].filter(Boolean).join('-'),
          prop: [...prop, ...way, phase],
          onInstall: onInstall && direction === 'up',
        });
      }),
    );

  // A version that is made of components alone needs no `down` of its own.
  const needing = parts.filter(({ name, tasks }) => name || parts.length === 1 || PHASES.some((phase) => tasks[phase]));
  const lacking = needing.find(({ tasks }) => !tasks.down);
  if (lacking && parts.some(({ tasks }) => tasks.down)) {
    report(upgrade, {
      rule: 'upgrade/partial-down',
      prop: `versions[${position}]${lacking.name && `.components.${lacking.name}`}.down`,
      message: `Only some parts of version ${version} have 'down' tasks, so it could never be downgraded.`,
      fix: "Give this part 'down' too; 'down: {}' says that it has nothing to undo.",
    });
  }

  const [up, down] = [declare('up'), declare('down')];
  return (gate) => {
    const [upTasks, downTasks] = [up, down].map((drafts) => drafts.flatMap((draft) => draft(gate)));
    const checksum = contentHash(upTasks?.map((task) => task.checksum));
    return { version, from, accept, checksum, up: upTasks ?? [], down: lacking ? undefined : downTasks };
  };
}

function checkVersions(upgrade: Upgrade, { to, versions }: UpgradeProps, baseline: string | undefined): void {
  const listed = new Map<string, number>();
  const mustBeListed = (prop: string, value: string | undefined, where: string): void => {
    if (value === undefined || listed.has(value)) return;
    const meant = value.length > 2 ? suggest(value, listed.keys()) : undefined;
    const fix = `Add it, or name one that is${meant ? `, such as '${meant}'` : ''}.`;
    report(upgrade, { rule: 'upgrade/unknown-version', prop, value, message: `This version is not ${where}.`, fix });
  };

  let previous = '';
  for (const [position, { version, from }] of versions.entries()) {
    const problem = { prop: `versions[${position}].version`, value: version };
    const order = compareVersions(previous, version);
    if (listed.has(version) || order === 0) {
      const message = 'This version is listed twice, so the ledger could not tell which one a cluster is at.';
      report(upgrade, { rule: 'upgrade/duplicate-version', ...problem, message, fix: 'Merge the two, or rename one.' });
    } else if (order > 0) {
      const message = `It is listed after ${previous}, and versions run in the order of the list.`;
      report(upgrade, { rule: 'upgrade/version-order', ...problem, message, fix: 'List the oldest first.' });
    }
    mustBeListed(`versions[${position}].from`, from, 'listed before this one');
    listed.set(version, position);
    previous = version;
  }
  mustBeListed('to', to, "in 'versions'");
  mustBeListed('baseline', baseline, "in 'versions'");
}
