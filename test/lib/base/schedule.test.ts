import fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatInZone, SCHEDULE_SHAPE, type Schedule, stateAt } from '../../../lib/base/schedule';
import { shapeFaults, strict } from '../../../lib/base/schema';

const MINUTE = 60_000;
const DAYS = ['Sun', 'Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat'] as const;

/** Changes of the clocks in 2026, from each country's own rule, with the offsets in minutes. The oracle uses no Intl. */
const CHANGES = [
  ['Europe/Berlin', '2026-03-29T01:00Z', 60, 120],
  ['Europe/Berlin', '2026-10-25T01:00Z', 120, 60],
  ['America/New_York', '2026-03-08T07:00Z', -300, -240],
  ['America/New_York', '2026-11-01T06:00Z', -240, -300],
  ['Australia/Lord_Howe', '2026-04-04T15:00Z', 660, 630],
  ['Australia/Lord_Howe', '2026-10-03T15:30Z', 630, 660],
  // These two are at midnight.
  ['America/Santiago', '2026-04-05T03:00Z', -180, -240],
  ['America/Santiago', '2026-09-06T04:00Z', -240, -180],
  ['Asia/Kathmandu', '2026-06-01T00:00Z', 345, 345],
] as const;

/** Compares what a clock and a calendar show, as text. */
function isOpenOnClock({ windows, freezes = [] }: Schedule, clock: Date): boolean {
  const shown = clock.toISOString().slice(0, 16);
  const [day, time] = [shown.slice(0, 10), shown.slice(11)];
  if (freezes.some(({ from, to }) => from <= shown && (to.length === 10 ? day <= to : shown < to))) return false;
  const isOn = (days: readonly string[], ago: number): boolean => days.includes(DAYS.at(clock.getUTCDay() - ago) ?? '');
  return (
    windows?.some(({ days, from, to }) =>
      from < to
        ? isOn(days, 0) && from <= time && time < to
        : (isOn(days, 0) && from <= time) || (isOn(days, 1) && time < to),
    ) ?? true
  );
}

test.each(CHANGES)('%s around %s is open, and opens, as its clocks say', (timeZone, when, before, after) => {
  const change = Date.parse(when);
  const clockAt = (moment: number): Date => new Date(moment + (moment < change ? before : after) * MINUTE);
  // Half of all times lie within two hours of the change.
  const quarters = fc.oneof(fc.integer({ min: -8, max: 8 }), fc.integer({ min: -300, max: 300 }));
  const wall = quarters.map((count) => new Date(change + (before + 15 * count) * MINUTE).toISOString().slice(0, 16));
  const time = wall.map((one) => one.slice(11));
  const date = fc.oneof(
    wall,
    wall.map((one) => one.slice(0, 10)),
  );
  const window = fc.record({
    days: fc.subarray([...DAYS], { minLength: 1 }),
    from: time,
    to: fc.oneof(time, time, fc.constant('24:00')),
  });
  const freeze = fc.tuple(date, date).map((ends) => ({ from: ends.toSorted()[0] ?? '', to: ends.toSorted()[1] ?? '' }));
  const schedules = fc.record({
    timeZone: fc.constant(timeZone),
    windows: fc.option(fc.array(window, { minLength: 1, maxLength: 3 }), { nil: undefined }),
    freezes: fc.array(freeze, { maxLength: 2 }),
  });

  fc.assert(
    fc.property(schedules, quarters, fc.constantFrom(0, 1, 15 * MINUTE - 1), (schedule, count, late) => {
      fc.pre(faultsOf(schedule).length === 0);
      const quarter = change + 15 * count * MINUTE;
      let opensAt = quarter;
      while (!isOpenOnClock(schedule, clockAt(opensAt))) opensAt += 15 * MINUTE;

      const expected = opensAt === quarter ? { isOpen: true } : { isOpen: false, opensAt };
      expect(stateAt(schedule, quarter + late)).toMatchObject(expected);
      expect(formatInZone(quarter, timeZone)).toBe(clockAt(quarter).toISOString().slice(0, 16).replace('T', ' '));
    }),
    { seed: 18, numRuns: 120 },
  );
});

function faultsOf(schedule: unknown): string[] {
  return shapeFaults(strict<Schedule>(SCHEDULE_SHAPE), schedule).map(({ path, fix }) => `${path.join('.')}: ${fix}`);
}

test('a freeze wins over a window, lasts to the end of its last day, and gives its reason', () => {
  const schedule: Schedule = {
    timeZone: 'Europe/Berlin',
    windows: [{ days: ['Mon', 'Tue'], from: '09:00', to: '16:00' }],
    freezes: [{ from: '2026-12-20', to: '2027-01-04', reason: 'Holidays' }],
  };

  expect(stateAt(schedule, Date.parse('2027-01-04T10:00+01:00'))).toEqual({
    isOpen: false,
    reason: 'A freeze lasts from 2026-12-20 to 2027-01-04 (Europe/Berlin): Holidays.',
    opensAt: Date.parse('2027-01-05T09:00+01:00'),
  });
  expect(stateAt(schedule, Date.parse('2027-01-05T16:00+01:00'))).toMatchObject({
    reason: 'No window is open (Europe/Berlin).',
  });
});

test('an empty schedule is open, and a freeze with no end in sight has no time of opening', () => {
  expect(stateAt({}, 0)).toEqual({ isOpen: true });
  const freezes = [{ from: '2026-01-01', to: '9999-12-31' }];
  expect(stateAt({ freezes }, Date.parse('2026-06-01'))).toMatchObject({ isOpen: false, opensAt: undefined });
});

test.each([
  [{ timeZone: 'Berlin' }, /^timeZone: Give an IANA time zone/],
  [{ timeZone: '+01:00' }, /^timeZone: Give an IANA time zone/],
  [{ windows: [] }, /^windows: Give at least one window/],
  [{ windows: [{ days: ['mon'], from: '09:00', to: '10:00' }] }, /^windows.0.days.0: Give 'Mon'/],
  [{ windows: [{ days: ['Mon'], from: '9:00', to: '10:00' }] }, /^windows.0.from: Give a time/],
  [{ windows: [{ days: ['Mon'], from: '00:00', to: '00:00' }] }, /^windows.0.to: .*'00:00' to '24:00'/],
  [{ freezes: [{ from: '2026-02-30', to: '2026-03-05' }] }, /^freezes.0.from: Give a date/],
  [{ freezes: [{ from: '2026-02-01T10:00Z', to: '2026-03-05' }] }, /^freezes.0.from: .*with no zone/],
  [{ freezes: [{ from: '2026-12-20', to: '2026-01-04' }] }, /^freezes.0.to: Give an end that is after/],
])('%j is refused', (schedule, message) => {
  expect(faultsOf(schedule)).toEqual([expect.stringMatching(message)]);
});
