import { CliError } from '../base/errors';
import { Live } from '../commands/releases/live';
import type { Project } from '../commands/shared/config';
import { changesBetween, type FileChange } from '../commands/shared/file-changes';
import type { Io } from '../commands/shared/io';
import { appliedTree, chooseTree, type OutputChart, readCharts } from '../commands/shared/output';
import { DEFAULT_ENVIRONMENT, type LockEdit, readLock } from '../lock';
import { holdOf } from '../protocol/hold';
import { withDecisions } from '../synth/stored/runner';
import { contentOf } from '../synth/stored/stored-chart';
import { appFailed } from './changes';
import type { Call, ExitCode } from './command';
import { draftEdits, type EditedDraft, type Outcome, writeEdits } from './lock-edit';

/** Where a promotion or a retry goes: to the charts that Flux applies, which in a follower are those in `live/`. */
export class Decider {
  readonly environment: string;
  readonly charts: readonly OutputChart[];
  private readonly live?: Live;

  constructor(
    private readonly project: Project,
    private readonly call: Call,
    private readonly io: Io,
  ) {
    const output = chooseTree(project, call.value('environment'));
    const applied = appliedTree(project, output);
    this.environment = output.environment;
    this.live = applied.root === output.root ? undefined : new Live(project, output.environment);
    this.charts = readCharts(applied);
  }

  /** Edits the lock and synthesizes. Where Flux applies the output, `check` can refuse what the app now gives. */
  async write(
    edit: Extract<LockEdit, { type: 'promote' | 'retry' }>,
    outcome: Outcome,
    check?: (draft: EditedDraft) => void,
  ): Promise<ExitCode> {
    const { project, environment, live, call, io } = this;
    const [chart = ''] = edit.name.split('/');
    if (holdOf(this.charts.find(({ name }) => name === chart)?.gate)) {
      const [where, flag] =
        environment === DEFAULT_ENVIRONMENT ? ['', ''] : [` in ${environment}`, ` --environment ${environment}`];
      const fix = `End the hold first: rollouts rollback ${chart} --end-hold${flag}`;
      throw new CliError(`${chart} is rolled back${where}, so it runs no Job and no canary.`, fix);
    }
    const draft = await draftEdits(project, environment, [edit], io);
    if (!draft) return appFailed(call.format, io);
    if (!live) check?.(draft);
    return writeEdits(project, draft, outcome, call, io, live && (() => this.bringTo(live, chart)));
  }

  /** The app cannot give this version any more, so its runner is made again from its files. */
  private async bringTo(live: Live, chart: string): Promise<FileChange[]> {
    const [before, record] = [live.tree.charts.get(chart), live.recordOf(chart)];
    if (!before || !record) throw new CliError(`${live.name} has no record of ${chart}.`, 'Restore it from Git.');
    const stored = withDecisions(before, readLock(this.project.folder, this.environment));
    // A chart that was edited by hand must not come to count as the version that its record names.
    const content = record.content === contentOf(before) ? contentOf(stored) : record.content;
    const files = live.with([{ chart, stored, record: { ...record, content } }]);
    await live.write(files);
    return changesBetween(live.name, live.files, files);
  }
}
