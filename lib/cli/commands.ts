import type { Command } from './command';

export interface Listing {
  readonly summary: string;
  /** Loads the command only when it is called, so that each starts as fast as it can. */
  load(): { readonly command: Command };
}

/** In the order of the help. */
export const COMMANDS: ReadonlyMap<string, Listing> = new Map<string, Listing>([
  // Starting out
  ['init', { summary: 'Create a project with an app, a test and a CI workflow', load: () => require('./init') }],
  [
    'import',
    { summary: 'Convert existing YAML into an app that writes the same objects', load: () => require('./import') },
  ],
  // Every day
  ['synth', { summary: 'Run the app and bring its output up to date', load: () => require('./synth') }],
  ['set-image', { summary: "Set an image's tag in the lock", load: () => require('./set-image') }],
  ['advance', { summary: 'Move versions that have passed to the next environment', load: () => require('./advance') }],
  ['promote', { summary: 'Resume a paused rollout', load: () => require('./promote') }],
  ['retry', { summary: 'Try a failed rollout, Job or upgrade again', load: () => require('./retry') }],
  [
    'rollback',
    { summary: 'Restore an earlier version of a chart, with no analysis', load: () => require('./rollback') },
  ],
  ['history', { summary: "List a chart's versions, and what each has changed", load: () => require('./history') }],
  [
    'status',
    { summary: 'Show the progress of the checked-out commit in the cluster', load: () => require('./status') },
  ],
  ['wait', { summary: 'Wait until the checked-out commit is released or has failed', load: () => require('./wait') }],
  // Before the merge
  ['check', { summary: 'Find what would fail in the cluster, in any YAML', load: () => require('./check') }],
  ['plan', { summary: 'Show what a change will do in the cluster', load: () => require('./plan') }],
  ['ci', { summary: "Run a job of the CI that 'init' writes", load: () => require('./ci') }],
]);
