import { at, isMap, type JsonObject } from '../base/json';
import { parseJson, stringifyJson } from '../base/json-text';
import { clip } from '../base/text';
import type { Reading } from './judge-metric';
import type { MetricMemory } from './metric-memory';
import type { RoutedRestore } from './routers/gateway-route';

// The ledger outlives every release of this package. A change that an older runner would misread needs a new format
// number and a migration here; docs/ledger.md describes each field.
export const LEDGER_FORMAT = 1;

export interface Ledger {
  /** The runner that may write. It changes `beat` every few seconds. */
  lock?: { holder: string; beat: number };
  /** The Job that was started and whose result is not recorded yet. */
  running?: RunningJob;
  /** By owner: `job/NAME`, `upgrade/NAME` or `rollout/NAME`. */
  tasks: Record<string, TaskLog>;
  /** When the gate last passed: the checksum of each release Job, and of each Knative upgrade's settings. */
  released: Record<string, string>;
  upgrades: Record<string, UpgradeRecord>;
  rollouts: Record<string, RolloutRecord>;
  history: HistoryEntry[];
  /** How the latest releases have ended, the oldest first. Release 0.1.0 wrote none. */
  outcomes?: ReleaseOutcome[];
}

/** The verdict of one runner. The next runner adds what became of a release that had passed. */
export interface ReleaseOutcome {
  /** The name and the uid of the runner's Job. */
  job: string;
  uid?: string;
  /** The revision of the gate's Kustomization at the verdict. */
  revision?: string;
  at: string;
  /** Why it has failed, at its verdict or since. */
  failure?: string;
  /** When the next runner began. */
  until?: string;
  /** What was wrong then, if that was too new to count as a failure. */
  unhealthy?: string;
  /** When it last became healthy again, if that was after its verdict. */
  recoveredAt?: string;
}

export interface RunningJob {
  /** Tells this start from all others, which share the Job's name. */
  run: string;
  owner: string;
  id: string;
  checksum: string;
  /** The template and the retry count. */
  key: string;
  label: string;
  since: string;
  startTimeoutMs: number;
  /** Set once the Job exists, and before it is let run. */
  uid?: string;
}

/** The `id` of a release Job that a rollback has noted as done, and not run. */
export const SKIPPED = 'skipped';

export interface DoneTask {
  id: string;
  checksum: string;
}

export interface TaskLog {
  done: DoneTask[];
  failed?: { id: string; key: string; reason: string };
}

export type UpgradeState = 'Upgrading' | 'Downgrading' | 'Stable' | 'Failed';

export interface UpgradeRecord {
  state: UpgradeState;
  /** The last version that was reached in full. */
  version?: string;
  /** Versions up to this one were there before the ledger, and are not checked. */
  baseline?: string;
  /** The first install has not got to its version yet. */
  installing?: true;
  /** The versions from the baseline up to `version`. One that was jumped over has no checksum. */
  passed: { version: string; at: string; checksum?: string }[];
  /** The hop that has begun. `via` is the version whose tasks it runs. */
  hop?: { direction: 'up' | 'down'; via: string; to: string };
  reason?: string;
}

export interface RolloutRecord {
  /** The version that was last seen rolled out after its gate. */
  promoted?: string;
  rejected: { candidate: string; reason: string; at: string }[];
  open?: OpenRollout;
  watch?: OpenWatch;
  /** The ConfigMaps that hold an earlier version's config, for a watch or for the pods that it has restored. */
  backups?: string[];
}

/** A version that has passed its canary, and can still be rolled back. */
export interface OpenWatch extends Tally {
  version: string;
  /** The uid of the gate Job that ran its canary. Any later Job with this version goes on with it. */
  gate: string;
  phase: 'releasing' | 'watching' | 'rolling-back';
  /** How many rounds must pass. */
  rounds: number;
  previous: PreviousVersion;
}

/** What served before a release. */
export interface PreviousVersion {
  template: JsonObject;
  /** Its Knative revision. */
  revision?: string;
  config: { original: string; backup: string }[];
  /** The ledger's `released` of that time. */
  released: Record<string, string>;
}

/** What the rounds of a rollout, or of a watch, have found so far. */
export interface Tally {
  /** The rounds that passed in this step, and those that failed in all steps. */
  passedRounds: number;
  failedRounds: number;
  /** What holds it up, in words. */
  waiting?: string;
  readings?: Reading[];
  /** When the judged pods first had load. */
  loadedAt?: string;
  /** When the first step was asked for. Each pod takes load once it is ready, which is before the whole step is. */
  offeredAt?: string;
  memory?: MetricMemory;
}

export interface OpenRollout extends Tally {
  /** The `ledgerType` of its router. */
  type: string;
  /** The name of the target. */
  target: string;
  /** The kind of the target. Read it with `targetKindOf`. */
  kind?: string;
  version: string;
  candidate: string;
  /** The uid of the gate Job that began it. Only that Job may go on with it. */
  gate: string;
  phase: 'starting' | 'analysing' | 'passed' | 'rolling-back';
  since: string;
  /** The index of the step, of `steps`. */
  step: number;
  steps: number;
  paused?: true;
  /** The steps that pause because their wait for evidence has ended. */
  undecidedSteps?: number[];
  /** The canary's share in percent, and its pods. */
  share?: number;
  pods?: number;
  /** Its `start` tasks may have run, so its `stop` tasks must. */
  feeding?: true;
  /** What a rollback restores. */
  restore?: Restore;
}

/** The stable state of a target. Its workload and its router each add their own fields. */
export interface Restore {
  revision?: string;
  /** The Knative tag of that revision's share, and all other tags. */
  stableTag?: string;
  tags?: KeptTag[];
  service?: JsonObject;
  replicas?: number;
  routed?: RoutedRestore;
  /** A Deployment's pod template from before the runner replaced it. */
  stableTemplate?: JsonObject;
}

export interface KeptTag {
  tag: string;
  /** Left out for a tag on the stable revision. */
  revision?: string;
}

/** Release 0.1.0 did not record the kind, which then followed from the type. */
export function targetKindOf({ kind, type }: OpenRollout): string {
  return kind ?? (type === 'knative' ? 'Service' : 'Deployment');
}

export interface HistoryEntry {
  at: string;
  owner: string;
  event: string;
  checksum?: string;
  seconds?: number;
}

const MAX_HISTORY = 100;

export function remember(ledger: Ledger, entry: HistoryEntry): void {
  ledger.history = [...ledger.history, { ...entry, event: clip(entry.event) }].slice(-MAX_HISTORY);
}

/** The entry for a name, which may be any word, `constructor` included. */
export function entryOf<T>(entries: Readonly<Record<string, T>>, name: string): T | undefined {
  return Object.hasOwn(entries, name) ? entries[name] : undefined;
}

export function recordOf({ rollouts }: Ledger, name: string): RolloutRecord {
  const record = entryOf(rollouts, name) ?? { rejected: [] };
  rollouts[name] = record;
  return record;
}

export function taskLog(ledger: Ledger, owner: string): TaskLog {
  ledger.tasks[owner] ??= { done: [] };
  return ledger.tasks[owner];
}

/** The data of the ledger's ConfigMap. The flat keys repeat what other components may want to watch. */
export function ledgerData(ledger: Ledger): Record<string, string> {
  clipTexts(ledger);
  const data: Record<string, string> = { format: String(LEDGER_FORMAT) };
  for (const [name, { state, version }] of Object.entries(ledger.upgrades)) {
    data[`${name}.state`] = state;
    if (version !== undefined) data[`${name}.version`] = version;
  }
  data['ledger.json'] = stringifyJson(ledger, undefined, 1);
  return data;
}

/** An error from the API server or Prometheus can be larger than a ConfigMap. */
function clipTexts({ tasks, upgrades, rollouts }: Ledger): void {
  for (const { failed } of Object.values(tasks)) if (failed) failed.reason = clip(failed.reason);
  for (const upgrade of Object.values(upgrades)) upgrade.reason &&= clip(upgrade.reason, 2000);
  for (const { rejected, open, watch } of Object.values(rollouts)) {
    for (const rejection of rejected) rejection.reason = clip(rejection.reason);
    for (const tally of [open, watch]) {
      if (!tally) continue;
      tally.waiting &&= clip(tally.waiting);
      tally.readings &&= tally.readings.map((reading) => ({ ...reading, text: clip(reading.text) }));
    }
  }
}

export function emptyLedger(): Ledger {
  return { tasks: {}, released: {}, upgrades: {}, rollouts: {}, history: [] };
}

/** Reads the data of the ledger's ConfigMap, or says why it must be left as it is. No data is an empty ledger. */
export function parseLedger(data: JsonObject | undefined): Ledger | { unreadable: string } {
  if (Object.keys(data ?? {}).length === 0) return emptyLedger();
  if (Number(data?.format) > LEDGER_FORMAT) {
    return { unreadable: `is in format ${data?.format}, from a newer cdk8s-rollouts. Synthesize with that version.` };
  }

  let ledger: unknown;
  try {
    ledger = parseJson(String(data?.['ledger.json']));
  } catch {
    // Reported below, like any other damage.
  }
  if (data?.format === String(LEDGER_FORMAT) && isWhole(ledger)) return ledger;
  return { unreadable: 'is damaged, or is not a ledger. Restore it from a backup, or delete it and set `baseline`.' };
}

function isWhole(ledger: unknown): ledger is Ledger {
  const has = (entry: unknown, ...keys: string[]): boolean =>
    isMap(entry) && keys.every((key) => typeof entry[key] === 'string');
  const mayHave = (entry: unknown, ...keys: string[]): boolean => entry === undefined || has(entry, ...keys);
  const lists = (list: unknown, key: string): boolean => Array.isArray(list) && list.every((item) => has(item, key));
  const each = (section: unknown, isSound: (entry: JsonObject) => boolean): boolean =>
    isMap(section) && Object.values(section).every((entry) => isMap(entry) && isSound(entry));
  return (
    isMap(ledger) &&
    isMap(ledger.released) &&
    lists(ledger.history, 'event') &&
    (ledger.outcomes === undefined || lists(ledger.outcomes, 'job')) &&
    mayHave(ledger.lock, 'holder') &&
    mayHave(ledger.running, 'owner', 'id', 'key') &&
    each(ledger.tasks, ({ done }) => lists(done, 'id')) &&
    each(ledger.upgrades, ({ passed, hop }) => lists(passed, 'version') && mayHave(hop, 'via', 'to')) &&
    each(
      ledger.rollouts,
      ({ rejected, open, watch }) =>
        lists(rejected, 'candidate') &&
        mayHave(open, 'target', 'phase') &&
        mayHave(watch, 'version', 'phase') &&
        (watch === undefined || Array.isArray(at(watch, 'previous', 'config'))),
    )
  );
}
