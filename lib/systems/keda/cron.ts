const FIELDS: readonly (readonly [min: number, max: number, names?: string])[] = [
  [0, 59],
  [0, 23],
  [1, 31],
  [1, 12, 'jan feb mar apr may jun jul aug sep oct nov dec'],
  [0, 6, 'sun mon tue wed thu fri sat'],
];

/** Whether KEDA's cron scaler reads a schedule. It takes five fields, and no `@daily`, `L` or Sunday as 7. */
export function isCronSchedule(schedule: string): boolean {
  const fields = schedule
    .trim()
    .replace(/^(CRON_)?TZ=\S+\s+/, '')
    .split(/\s+/);
  return (
    fields.length === FIELDS.length &&
    FIELDS.every(([min, max, names = ''], position) => {
      const numberOf = (word: string): number => {
        const named = names.split(' ').indexOf(word.toLowerCase());
        return named < 0 ? Number(word) : min + named;
      };
      const ranges = fields[position]?.split(',').filter(Boolean) ?? [];
      return ranges.every((range) => {
        const [isRange, from, to = from, step = '1'] = /^(?:[*?]|(\w+)(?:-(\w+))?)(?:\/(\d+))?$/.exec(range) ?? [];
        if (!isRange || Number(step) === 0) return false;
        return !from || !to || (min <= numberOf(from) && numberOf(from) <= numberOf(to) && numberOf(to) <= max);
      });
    })
  );
}

/** The abbreviations in the IANA database. JavaScript also knows some that Go does not, such as `PST`. */
const SHORT_ZONES = 'UTC UCT GMT CET EET MET WET EST HST MST PRC ROC ROK'.split(' ');

/** Whether Go can load a time zone of this name. */
export function isTimeZone(name: string): boolean {
  if (name === 'Local') return true;
  if (name.length === 3) return SHORT_ZONES.includes(name);
  try {
    const { timeZone } = new Intl.DateTimeFormat('en', { timeZone: name }).resolvedOptions();
    // Go is case-sensitive, and takes no offset.
    return /^[A-Z]/.test(name) && (timeZone === name || timeZone.toLowerCase() !== name.toLowerCase());
  } catch {
    return false;
  }
}
