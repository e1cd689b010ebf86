import { contentHash } from '../../base/hash';
import { entryOf, remember, taskLog, type UpgradeRecord } from '../../protocol/ledger';
import type { UpgradePlan } from '../../protocol/plan';
import {
  changedVersions,
  type Hop,
  hopTitle,
  pendingTasks,
  remainingHops,
  tasksOfHop,
} from '../../protocol/version-path';
import { GateFailed } from '../core/endings';
import type { Session } from '../core/session';
import { find, runTasks } from '../tasks/tasks';
import { failing, markStable } from './upgrade-state';

/** Walks from the ledger's version to the plan's, one hop at a time. */
export async function runUpgrade(session: Session, plan: UpgradePlan): Promise<void> {
  const record = entryOf(session.ledger.upgrades, plan.name) ?? (await install(session, plan));
  await failing(session, record, async () => {
    await checkHistory(session, plan, record);
    for (const hop of await path(session, plan, record)) await walk(session, plan, record, hop);
    await markStable(session, plan.name, record);
  });
}

async function install(session: Session, plan: UpgradePlan): Promise<UpgradeRecord> {
  const { name, baseline, onInstall, to } = plan;
  const isAdopted = baseline && (!baseline.ifExists || (await find(session, baseline.ifExists)));
  const version = isAdopted ? baseline.version : onInstall === 'skip' ? to : undefined;

  const record: UpgradeRecord = { state: 'Upgrading', version, baseline: version, passed: [] };
  if (version === undefined) record.installing = true;
  session.ledger.upgrades[name] = record;
  const start = version === undefined ? 'runs every version from the first' : `is taken to be at version ${version}`;
  await session.record('Installing', {
    owner: `upgrade/${name}`,
    event: `${name} is new to the ledger, and ${start}.`,
  });
  return record;
}

/** Refuses a past that was rewritten, since clusters that are behind would then end up different from this one. */
async function checkHistory(session: Session, plan: UpgradePlan, record: UpgradeRecord): Promise<void> {
  const changed = changedVersions(plan, record);
  const refusals = changed
    .filter(({ via }) => via.accept !== via.checksum)
    .map(({ via: { version, checksum }, inserted }) => {
      const what = inserted
        ? `Version ${version} was put in below this cluster's version ${record.version}, and would never run here.`
        : `The tasks of version ${version} were edited after they ran here.`;
      return `${what} Make the change a new version, or set accept: '${checksum}' on version ${version} to go on without running it.`;
    });
  if (refusals.length > 0) throw new GateFailed(`${plan.name}: ${refusals.join(' ')}`);

  for (const { via, inserted } of changed) {
    const { version, checksum } = via;
    const entry = record.passed.find((passed) => passed.version === version);
    if (entry) entry.checksum = checksum;
    else record.passed.push({ version, at: session.timestamp() });
    const event = `${plan.name}: the ${inserted ? 'insertion' : 'edit'} of version ${version} is accepted.`;
    await session.record('ChangeAccepted', { owner: `upgrade/${plan.name}`, event, checksum });
  }
}

async function path(session: Session, plan: UpgradePlan, record: UpgradeRecord): Promise<Hop[]> {
  const hops = remainingHops(plan, record);
  if (!('refusal' in hops)) return hops;
  if (!record.hop || record.hop.via !== plan.abandon) throw new GateFailed(`${plan.name}: ${hops.refusal}`);

  const owner = `upgrade/${plan.name}`;
  const event = `${plan.name}: the unfinished hop to ${record.hop.to} is abandoned.`;
  record.hop = undefined;
  delete session.ledger.tasks[owner];
  await session.record('HopAbandoned', { owner, event }, 'Warning');
  return path(session, plan, record);
}

async function walk(session: Session, plan: UpgradePlan, record: UpgradeRecord, hop: Hop): Promise<void> {
  const { name, retry } = plan;
  const { direction, via, to } = hop;
  const owner = `upgrade/${name}`;
  await session.awaitThaw();

  if (record.hop?.direction !== direction || record.hop.via !== via.version) {
    record.hop = { direction, via: via.version, to };
    delete session.ledger.tasks[owner];
  }
  record.state = direction === 'up' ? 'Upgrading' : 'Downgrading';
  record.reason = undefined;
  await session.save();

  const tasks = tasksOfHop(hop);
  const { pending, edited } = pendingTasks(tasks, taskLog(session.ledger, owner).done);
  const checksum = direction === 'up' ? via.checksum : contentHash(tasks.map((task) => task.checksum));
  const title = hopTitle(name, hop);
  if (edited.length > 0 && via.accept !== checksum) {
    throw new GateFailed(
      `${title}: the task ${edited[0]?.id} was edited or removed after it ran here. Put it back, ` +
        `or set accept: '${checksum}' on version ${via.version} to go on without running it again.`,
    );
  }

  const failure = await runTasks(session, { owner, retry, title, tasks, pending });
  if (failure)
    throw new GateFailed(`${failure} Commit a fix, or run \`rollouts retry ${session.plan.chart}/${name}\`.`);

  arrive(plan, record, hop, session.timestamp());
  delete session.ledger.tasks[owner];
  remember(session.ledger, { at: session.timestamp(), owner, event: `${name} is at version ${to}.`, checksum });
  await session.save();
  await session.reporter.event('VersionReached', `${name} is at version ${to}.`);
}

function arrive(plan: UpgradePlan, record: UpgradeRecord, { direction, via, to }: Hop, at: string): void {
  const listed = plan.versions.map(({ version }) => version);
  if (direction === 'up') {
    const jumped = listed.slice(listed.indexOf(record.version ?? '') + 1, listed.indexOf(to));
    record.passed.push(...jumped.map((version) => ({ version, at })), { version: to, at, checksum: via.checksum });
  } else {
    const above = listed.slice(listed.indexOf(to) + 1);
    record.passed = record.passed.filter(({ version }) => !above.includes(version));
    if (above.includes(record.baseline ?? '')) record.baseline = to;
  }
  record.version = to;
  record.hop = undefined;
}
