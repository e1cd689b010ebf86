import { formatDuration } from '../../base/duration';
import { type JsonObject, listAt, textAt } from '../../base/json';
import { compareVersions, minorOf } from '../../base/versions';
import type { KubeObject } from '../../kube/object';
import type { ObjectRef } from '../../kube/object-ref';
import { describeRef } from '../../kube/object-ref';
import { DONE, type Progress, readiness, waiting } from '../../kube/readiness';
import { type KnativeHop, knativeHops } from '../../protocol/knative-path';
import { entryOf, type UpgradeRecord } from '../../protocol/ledger';
import type { KnativeUpgradePlan } from '../../protocol/plan';
import { GateFailed } from '../core/endings';
import type { Session } from '../core/session';
import { failing, markStable } from './upgrade-state';

/** The Operator creates a migration in the pass that installs a version, and the Job deletes itself when long done. */
const MIGRATION_GRACE_POLLS = 15;

interface Component {
  readonly ref: ObjectRef;
  readonly version: string;
}

/** Walks Knative from the version that its resources report to the plan's, one minor at a time. */
export async function runKnativeUpgrade(session: Session, plan: KnativeUpgradePlan): Promise<void> {
  const record = entryOf(session.ledger.upgrades, plan.name) ?? { state: 'Stable', passed: [] };
  session.ledger.upgrades[plan.name] = record;

  await failing(session, record, async () => {
    if (await allowsFix(session, plan, record)) return;
    const versions = (await installed(session, plan)).map(({ version }) => version);
    const kubernetes = minorOf(textAt(await session.kube.discover('/version'), 'gitVersion'));
    const hops = knativeHops(plan, { versions, begun: record.hop, kubernetes });
    if ('refusal' in hops) throw new GateFailed(`${plan.name}: ${hops.refusal}`);
    for (const hop of hops) await walk(session, plan, record, hop);

    record.version = plan.to;
    await markStable(session, plan.name, record);
  });
}

/**
 * Only the held release can bring corrected settings to a hop that has failed. It may, if it ends at that hop's version.
 * The hop stays open, so that the next gate sees it done before it goes any further.
 */
async function allowsFix(session: Session, plan: KnativeUpgradePlan, record: UpgradeRecord): Promise<boolean> {
  const hasNewSettings = entryOf(session.ledger.released, plan.name) !== plan.settings;
  if (record.hop?.to !== plan.to || record.reason === undefined || !hasNewSettings) return false;

  record.state = record.hop.direction === 'up' ? 'Upgrading' : 'Downgrading';
  record.reason = `${plan.name}: Flux applies the changed settings next. Then run ${retryCommand(session, plan)} to end the hop to ${plan.to}.`;
  await session.record('FixLetThrough', { owner: `upgrade/${plan.name}`, event: record.reason });
  return true;
}

function retryCommand(session: Session, { name }: KnativeUpgradePlan): string {
  return `\`rollouts retry ${session.plan.chart}/${name}\``;
}

/** The components that report a version. One that never has is under no skew rule, and is left to Flux. */
async function installed(session: Session, plan: KnativeUpgradePlan): Promise<Component[]> {
  const components: Component[] = [];
  for (const ref of plan.components) {
    const live = await session.kube.get(ref);
    const version = minorOf(textAt(live, 'status', 'version'));
    if (version) components.push({ ref, version });
  }
  return components;
}

async function walk(session: Session, plan: KnativeUpgradePlan, record: UpgradeRecord, hop: KnativeHop): Promise<void> {
  const { direction, from, release } = hop;
  const { name } = plan;
  const owner = `upgrade/${name}`;
  await session.awaitThaw();
  const components = await installed(session, plan);

  if (!(await session.kube.get(plan.operator))) {
    throw new GateFailed(
      `${name}: Knative is at ${from}, but its Operator is not ${describeRef(plan.operator)}. Name the right ` +
        `HelmRelease in 'operator', or commit to: '${from}' first so that Flux installs this one.`,
    );
  }
  const isResumed = record.hop?.to === release.version;
  Object.assign(record, { state: direction === 'up' ? 'Upgrading' : 'Downgrading', version: from, reason: undefined });
  await session.save();

  if (!isResumed) {
    for (const { ref, version } of components) {
      // Starts from a sound state, and pins a component that would otherwise follow the Operator and skip minors.
      await reach(session, plan, ref, version, 0);
    }
    record.hop = { direction, via: direction === 'up' ? release.version : from, to: release.version };
    await session.record('HopStarted', {
      owner,
      event: `${name} goes ${direction} from ${from} to ${release.version}.`,
    });
  }

  // An Operator bundles its own minor and the three before, so it leads on the way up and follows on the way down.
  if (direction === 'up') await moveOperator(session, plan, hop);
  for (const { ref, version } of components) {
    const isBeyond = compareVersions(version, release.version) === (direction === 'up' ? 1 : -1);
    if (!isBeyond) await reach(session, plan, ref, release.version, MIGRATION_GRACE_POLLS);
  }
  if (direction === 'down') await moveOperator(session, plan, hop);

  Object.assign(record, { version: release.version, hop: undefined });
  await session.record('VersionReached', { owner, event: `${name} is at version ${release.version}.` });
}

async function moveOperator(
  session: Session,
  plan: KnativeUpgradePlan,
  { direction, release }: KnativeHop,
): Promise<void> {
  const running = (helmRelease?: KubeObject): string =>
    minorOf(textAt(helmRelease, 'status', 'history', 0, 'chartVersion')) ?? '';
  const ahead = compareVersions(running(await session.kube.get(plan.operator)), release.version);
  if (direction === 'up' && ahead > 0) return;

  await converge(
    session,
    plan,
    plan.operator,
    { spec: { chart: { spec: { version: release.operator } } } },
    async (live) => {
      const ready = readiness(live);
      return ready.state !== 'done' || running(live) === release.version ? ready : waiting(`it runs ${running(live)}`);
    },
  );
}

/** Sets a component's version, and waits until it is truly there: Ready alone holds while old pods still serve. */
async function reach(
  session: Session,
  plan: KnativeUpgradePlan,
  ref: ObjectRef,
  version: string,
  grace: number,
): Promise<void> {
  const { namespace } = ref;
  const specVersion = textAt(await session.kube.get(ref), 'spec', 'version');
  let looksWithoutMigration = 0;

  const patch = { spec: { version: minorOf(specVersion) === version ? specVersion : version } };
  await converge(session, plan, ref, patch, async (live) => {
    const ready = readiness(live);
    const full = textAt(live, 'status', 'version');
    if (ready.state !== 'done') return ready;
    if (minorOf(full) !== version) return waiting(`it reports version ${full}`);

    const deployments = await session.kube.list({
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      resource: 'deployments',
      namespace,
    });
    const jobs = await session.kube.list({ apiVersion: 'batch/v1', kind: 'Job', resource: 'jobs', namespace });
    const isOwned = (object: KubeObject): boolean =>
      listAt(object, 'metadata', 'ownerReferences').some((owner) => textAt(owner, 'uid') === live.metadata.uid);
    const part = ref.kind.replace('Knative', '').toLowerCase();
    const migrations = jobs.filter(
      ({ metadata: { name } }) => name.startsWith(`storage-version-migration-${part}`) && name.endsWith(`-${full}`),
    );

    for (const object of [...deployments.filter(isOwned), ...migrations]) {
      const progress = readiness(object);
      if (progress.state !== 'done')
        return { ...progress, why: `${object.kind} ${object.metadata.name}: ${progress.why}` };
    }
    return migrations.length > 0 || looksWithoutMigration++ >= grace
      ? DONE
      : waiting('no storage migration has started');
  });
}

/** Patches at each look, since Flux may still be applying the last commit. */
async function converge(
  session: Session,
  plan: KnativeUpgradePlan,
  ref: ObjectRef,
  patch: JsonObject,
  judge: (live: KubeObject) => Promise<Progress>,
): Promise<void> {
  const subject = `${plan.name}: ${describeRef(ref)}`;
  const progress = await session.until(
    subject,
    async () => judge(await session.kube.patch(ref, patch)),
    plan.timeoutMs,
  );
  if (progress.state === 'done') return;
  const late = progress.state === 'waiting' ? ` is not done after ${formatDuration(plan.timeoutMs)}` : ' failed';
  const { hop, version } = entryOf(session.ledger.upgrades, plan.name) ?? {};
  throw new GateFailed(
    `${subject}${late}: ${progress.why}. Fix it and run ${retryCommand(session, plan)}. ` +
      `If the fix is in this construct's settings, commit it with to: '${hop?.to ?? version}'.`,
  );
}
