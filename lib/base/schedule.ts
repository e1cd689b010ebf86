import * as z from 'zod';
import { type Shape, strict, text } from './schema';

// Every time here goes by the wall clock of the schedule's zone. So an hour that daylight saving time skips never
// comes, and an hour that it repeats counts twice.

const WEEKDAYS = ['Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat', 'Sun'] as const;

/** A weekly time window in which `rollouts advance` may move releases. */
export interface WeeklyWindow {
  /** The days on which the window opens. */
  readonly days: readonly ('Mon' | 'Tue' | 'Wed' | 'Thu' | 'Fri' | 'Sat' | 'Sun')[];

  /** When it opens, such as `09:00`. */
  readonly from: string;

  /** When it closes, up to `24:00`. A time before `from` is on the next day. */
  readonly to: string;
}

/** A period in which `rollouts advance` moves nothing, even inside a window. */
export interface Freeze {
  /** The first day, such as `2026-12-20`, or the time at which the freeze starts, such as `2026-12-20T18:00`. */
  readonly from: string;

  /** The last day, which is included, or the time at which the freeze ends. */
  readonly to: string;

  /**
   * A reason, which is shown for each change that has to wait.
   *
   * @default - none
   */
  readonly reason?: string;
}

export interface Schedule {
  /**
   * The IANA time zone of the windows and the freezes, such as `Europe/Berlin`.
   *
   * @default 'UTC'
   */
  readonly timeZone?: string;

  /**
   * `rollouts advance` moves releases only inside these time windows.
   *
   * @default - at any time
   */
  readonly windows?: readonly WeeklyWindow[];

  /**
   * `rollouts advance` moves no release during these periods.
   *
   * @default - none
   */
  readonly freezes?: readonly Freeze[];
}

export type ScheduleState =
  | { readonly isOpen: true }
  /** `reason` is a whole sentence. `opensAt` is absent if that is more than two years away. */
  | { readonly isOpen: false; readonly reason: string; readonly opensAt?: number };

const MINUTE = 60_000;
const DAY = 1440 * MINUTE;
const HORIZON = 731 * DAY;

const TIME = /^([01]\d|2[0-3]):[0-5]\d$/;
const DATE = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d))?$/;

const date = z
  .string()
  .refine(
    (value) => !Number.isNaN(wallOf(value)),
    "a date such as '2026-12-20', or a date and time with no zone such as '2026-12-20T18:00'",
  );

const weeklyWindow = strict<WeeklyWindow>({
  days: z.array(z.enum(WEEKDAYS)).min(1),
  from: z.string().regex(TIME, "a time from '00:00' to '23:59'"),
  to: z.string().refine((value) => value === '24:00' || TIME.test(value), "a time from '00:00' to '24:00'"),
}).refine(({ from, to }) => from !== to, {
  path: ['to'],
  message: "another time than 'from'; a whole day is '00:00' to '24:00'",
});

const freeze = strict<Freeze>({ from: date, to: date, reason: text.optional() }).refine(
  (one) => !(spanOf(one).end <= spanOf(one).start),
  { path: ['to'], message: "an end that is after 'from'" },
);

/**
 * To spread into the schema of props that extend `Schedule`.
 *
 * @internal
 */
export const SCHEDULE_SHAPE: Shape<Schedule> = {
  timeZone: z.string().refine(isTimeZone, "an IANA time zone, such as 'Europe/Berlin'").optional(),
  windows: z.array(weeklyWindow).min(1, "at least one window, or no 'windows' to allow any time").optional(),
  freezes: z.array(freeze).optional(),
};

/** Whether releases may move at a moment, given in milliseconds. */
export function stateAt(schedule: Schedule, moment: number): ScheduleState {
  const { timeZone = 'UTC', freezes = [] } = schedule;
  const offsetAt = offsetsIn(timeZone);
  const wall = moment + offsetAt(moment);
  if (nextOpen(schedule, wall) === wall) return { isOpen: true };

  const frozen = freezes.find((one) => holds(spanOf(one), wall));
  const reason = frozen
    ? `A freeze lasts from ${frozen.from} to ${frozen.to} (${timeZone})${frozen.reason ? `: ${frozen.reason}` : ''}`
    : `No window is open (${timeZone})`;
  return {
    isOpen: false,
    reason: reason.replace(/[.!]?$/, (end) => end || '.'),
    opensAt: opensAfter(schedule, moment),
  };
}

/** A moment as the zone's clocks show it: `2026-12-20 18:00`. */
export function formatInZone(moment: number, timeZone = 'UTC'): string {
  return new Date(moment + offsetsIn(timeZone)(moment)).toISOString().slice(0, 16).replace('T', ' ');
}

/** Goes on by at most a day at a time, and stops at each change of the clocks. */
function opensAfter(schedule: Schedule, from: number): number | undefined {
  const offsetAt = offsetsIn(schedule.timeZone ?? 'UTC');
  for (let moment = from; moment < from + HORIZON; ) {
    const offset = offsetAt(moment);
    const wait = nextOpen(schedule, moment + offset) - (moment + offset);
    if (wait === 0) return moment;
    let next = moment + Math.min(wait, DAY);
    if (offsetAt(next) !== offset) {
      while (next - moment > 1) {
        const middle = Math.floor((moment + next) / 2);
        if (offsetAt(middle) === offset) moment = middle;
        else next = middle;
      }
    }
    moment = next;
  }
  return undefined;
}

/** Wall times, each as the milliseconds of the UTC time that reads the same. The end is not part of it. */
interface Span {
  readonly start: number;
  readonly end: number;
}

function holds({ start, end }: Span, wall: number): boolean {
  return start <= wall && wall < end;
}

/** The first wall time from this one on that is open. */
function nextOpen(schedule: Schedule, wall: number): number {
  const { windows, freezes = [] } = schedule;
  const starts = windows?.flatMap((one) => spansAround(one, wall)).filter(({ end }) => end > wall);
  const inWindow = starts ? Math.max(wall, Math.min(...starts.map(({ start }) => start))) : wall;
  const frozen = freezes.map(spanOf).find((span) => holds(span, inWindow));
  return frozen ? nextOpen(schedule, frozen.end) : inWindow;
}

/** Each time that a window opens, from the day before a wall time to a week after it. */
function spansAround({ days, from, to }: WeeklyWindow, wall: number): Span[] {
  const yesterday = (Math.floor(wall / DAY) - 1) * DAY;
  return Array.from({ length: 9 }, (_, position) => yesterday + position * DAY)
    .filter((day) => days.some((name) => (WEEKDAYS.indexOf(name) + 1) % 7 === new Date(day).getUTCDay()))
    .map((day) => ({ start: day + sinceMidnight(from), end: day + sinceMidnight(to) + (to < from ? DAY : 0) }));
}

function spanOf({ from, to }: Freeze): Span {
  return { start: wallOf(from), end: wallOf(to) + (DATE.exec(to)?.[2] ? 0 : DAY) };
}

function sinceMidnight(time: string): number {
  return (Number(time.slice(0, 2)) * 60 + Number(time.slice(3))) * MINUTE;
}

/** NaN for what is no date. `Date.parse` alone would take 30 February for a day in March. */
function wallOf(value: string): number {
  const [, day, time = '00:00'] = DATE.exec(value) ?? [];
  const wall = Date.parse(`${day}T${time}:00Z`);
  return !Number.isNaN(wall) && new Date(wall).toISOString().startsWith(`${day}T${time}`) ? wall : Number.NaN;
}

/** How far a zone's clocks are ahead of UTC at each moment. */
function offsetsIn(timeZone: string): (moment: number) => number {
  // The first use of `Intl` loads its data, which most pipelines do not need.
  if (timeZone === 'UTC') return () => 0;
  const format = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  return (moment) => {
    const [, sign, time = '00:00'] = /GMT([-+])(\d\d:\d\d)/.exec(format.format(moment)) ?? [];
    return sinceMidnight(time) * (sign === '-' ? -1 : 1);
  };
}

/** Some versions of Node also take an offset such as `+01:00`, which the Node of a CI may then refuse. */
function isTimeZone(timeZone: string): boolean {
  try {
    offsetsIn(timeZone);
    return /^[A-Za-z]/.test(timeZone);
  } catch {
    return false;
  }
}
