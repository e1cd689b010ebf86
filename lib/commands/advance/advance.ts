import { stateAt } from '../../base/schedule';
import { readLock } from '../../lock';
import type { Pipeline } from '../../synth/stored/pipeline';
import { withDecisions } from '../../synth/stored/runner';
import { chartNamesIn, treeIn } from '../../synth/stored/split';
import { contentOf, isRolledBack, type StoredChart } from '../../synth/stored/stored-chart';
import type { TreeFiles } from '../../synth/tree/write';
import { Live, type LiveChange } from '../releases/live';
import { adopt } from './adopt';
import { MoveChecker } from './check-moves';
import { describeAdvance } from './describe';
import { atHead, backlogOf, type Offer } from './offers';
import { Queue } from './queue';
import type { Advanced, Obstacle } from './result';
import type { Sources } from './soak';
import { conflictOf } from './together';
import { type Clearance, Upstream } from './upstream';

export interface AdvanceOptions extends Sources {
  readonly pipelines: ReadonlyMap<string, Pipeline>;
  /** The charts that may move. With none, all may. */
  readonly charts: readonly string[];
  readonly flags: ReadonlySet<'approve' | 'force' | 'ignore-windows'>;
}

/** What `advance` would do in one environment, with nothing written yet. */
export interface Advance {
  readonly result: Advanced;
  readonly live: Live;
  readonly files: TreeFiles;
}

export async function planAdvance(pipeline: Pipeline, options: AdvanceOptions): Promise<Advance> {
  const { history, flags } = options;
  const { environment } = pipeline;
  const live = new Live(history.project, environment);
  const adoption = live.files.size === 0 ? adopt(history, environment, live.name) : undefined;
  const adopted = adoption?.charts ?? [];
  const queues = history.isFollowerAt(environment, 0) ? queuesOf(pipeline, options, live, adopted) : [];
  for (const queue of queues) await queue.stepBack();

  const lock = readLock(history.project.folder, environment);
  const start = adopted.length > 0 ? live.with(adopted) : live.files;
  const checker = new MoveChecker(start, pipeline.cluster);
  const changeOf = ({ name, choice }: Queue): LiveChange[] => {
    const commit = choice && history.commitAt(choice.offer.newest);
    if (!commit) return [];
    const source = choice.offer.stored && contentOf(choice.offer.stored);
    // An older commit has older retry counts, and any change of a count is a new try.
    const stored = choice.offer.stored && withDecisions(choice.offer.stored, lock);
    const content = stored && contentOf(stored);
    const record = { commit: commit.sha, source, content, flags: [...flags], evidence: choice.evidence };
    return [{ chart: name, stored, record }];
  };
  const filesWith = (moving: readonly Queue[]): TreeFiles => live.with([...adopted, ...moving.flatMap(changeOf)]);

  // Each round takes at least one offer away, so this ends.
  for (;;) {
    await settle(queues, (position) => history.output(environment).at(position));
    const moving = queues.filter(({ choice }) => choice);
    const errors = moving.length > 0 ? checker.errorsIn(filesWith(moving)) : [];
    const [first] = errors;
    if (!first) break;
    const own = moving.filter(({ name }) => errors.some(({ chart }) => chart === name));
    const causes = (queue: Queue): boolean =>
      checker.errorsIn(filesWith([queue])).some(({ text }) => text === first.text);
    const blamed = own.length > 0 ? own : moving.filter(causes);
    for (const queue of blamed.length > 0 ? blamed : moving) {
      const { text } = errors.find(({ chart }) => chart === queue.name) ?? first;
      await queue.stepBack({ cause: 'check', reason: `The move does not pass 'check': ${text}` });
    }
  }

  const moves = queues.flatMap(changeOf);
  // The Alerts are no chart's, and nothing upstream can prove them. They go along whenever the environment may change.
  const mayChange = moves.length > 0 || (start.size > 0 && options.charts.length === 0 && !closedBy(pipeline, options));
  const shared =
    mayChange && history.isFollowerAt(environment, 0) ? treeIn(history.output(environment).at(0)) : adoption;
  const files = mayChange || adoption ? live.with([...adopted, ...moves], shared) : live.files;
  return {
    result: describeAdvance({ history, live, files, adopted, queues, isForced: flags.has('force') }),
    live,
    files,
  };
}

function queuesOf(pipeline: Pipeline, options: AdvanceOptions, live: Live, adopted: readonly LiveChange[]): Queue[] {
  const { history, charts: named } = options;
  const { environment } = pipeline;
  const upstream = new Upstream(options, options.pipelines, pipeline);
  const search = {
    history,
    environment,
    upstream: upstream.environments,
    notSynthesized: (position: number) => upstream.notSynthesized(position),
  };
  const closed = closedBy(pipeline, options);
  const started = new Map(adopted.map((change) => [change.chart, change]));
  const names = new Set([
    ...live.tree.charts.keys(),
    ...started.keys(),
    ...chartNamesIn(history.output(environment).at(0)),
  ]);

  return [...names].sort().map((name) => {
    const { stored = live.tree.charts.get(name), record = live.recordOf(name) } = started.get(name) ?? {};
    const edit = live.editOf(name);
    const { offers, floor } = edit ? atHead(search, name) : backlogOf(search, name, stored, record);
    const backlog = { floor, offers: named.length === 0 || named.includes(name) ? offers : [] };
    return new Queue(name, stored, backlog, async (offer) => {
      if (edit && !(named.includes(name) && options.flags.has('force')))
        return { ok: false, cause: 'edited', reason: edit };
      const clearance = await clearanceOf(name, stored, offer, upstream, options);
      return clearance.ok && closed ? { ok: false, ...closed } : clearance;
    });
  });
}

async function clearanceOf(
  chart: string,
  live: StoredChart | undefined,
  { obstacle, newest }: Offer,
  upstream: Upstream,
  { flags }: AdvanceOptions,
): Promise<Clearance> {
  if (isRolledBack(live)) {
    const reason = `It is rolled back and held here. Once a fix is committed, run 'rollouts rollback ${chart} --end-hold --environment ${upstream.follower}'.`;
    return { ok: false, cause: 'rolled-back', reason };
  }
  if (obstacle && !(flags.has('force') && obstacle.cause === 'rolled-back')) return { ok: false, ...obstacle };
  if (flags.has('force')) {
    const holder = upstream.holderOf(chart);
    if (holder === undefined) return { ok: true, evidence: ['Forced, with no evidence.'] };
    return { ok: false, cause: 'rolled-back', reason: `${holder} is rolled back, and held. End that hold first.` };
  }

  const clearance = await upstream.clearance(chart, newest);
  if (!clearance.ok || clearance.evidence.length > 0) return clearance;
  if (flags.has('approve')) return { ok: true, evidence: ['Approved. No earlier environment has this chart.'] };
  return {
    ok: false,
    cause: 'approval',
    reason: 'No earlier environment has this chart, so none can prove it. Add --approve.',
  };
}

/** What holds back even a version that has proven itself. */
function closedBy(pipeline: Pipeline, { flags, now }: AdvanceOptions): Obstacle | undefined {
  const state = stateAt(pipeline, now);
  if (!state.isOpen && !flags.has('ignore-windows'))
    return { cause: 'schedule', reason: `It is ready. ${state.reason}` };
  if (!pipeline.approval || flags.has('approve') || flags.has('force')) return undefined;
  const command = `rollouts advance --environment ${pipeline.environment} --approve`;
  return { cause: 'approval', reason: `It is ready, and needs approval: run '${command}'.` };
}

/** Steps back until no chart's choice is in conflict with the others'. */
async function settle(queues: readonly Queue[], outputAt: Parameters<typeof conflictOf>[2]): Promise<void> {
  const placeOf = ({ choice, live, backlog }: Queue): { stored: StoredChart | undefined; position: number } =>
    choice ? { stored: choice.offer.stored, position: choice.offer.newest } : { stored: live, position: backlog.floor };
  const planned = new Map(queues.map((queue) => [queue.name, placeOf(queue)]));
  for (let isSettled = false; !isSettled; ) {
    isSettled = true;
    for (const queue of queues) {
      const reason = queue.choice && conflictOf({ ...queue, offer: queue.choice.offer }, planned, outputAt);
      if (!reason) continue;
      await queue.stepBack({ cause: 'dependency', reason });
      planned.set(queue.name, placeOf(queue));
      isSettled = false;
    }
  }
}
