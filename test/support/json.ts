import fc from 'fast-check';

/** Text that some YAML reader takes for another type, or for syntax, when it stands without quotes. */
export const TRAPS = [
  ...'on On OFF y N yes No true FALSE null Null ~ .inf -.INF .nan NaN Infinity'.split(' '),
  ...'0 -0 +1 0755 089 0o17 0O17 0x1F 0X1F 0b11 1_000 1e3 1E3 1e+3 e3 E-3 .5 1. 1.10 12:30 190:20:30.15 _ . -'.split(
    ' ',
  ),
  ...'2024-01-01 2024-1-1 2001-12-14t21:59:43.10-05:00 30s 5m 1.5h 250ms 512Mi 1Ei 1E'.split(' '),
  ...'<< = ? : # ! !!str & &a * *a | > % @ ` , [ ] { } [] {} --- ... --flag ./run /bin a:b a: a#b'.split(' '),
  ...['', ' ', ' a', 'a ', 'a: b', 'a #b', '- a', '? a', '2001-12-14 21:59:43', "it's", '"', "'", '\\', `"'\\`],
  ...[
    '\n',
    'a\n',
    'a\n\n',
    '\na',
    'a\nb',
    'a\n\nb\n',
    'a \nb',
    'a\n b',
    ' a\nb',
    'a\n\tb',
    'a\r\nb',
    'a\n---\nb',
    'a\n# b',
  ],
  ...['\t', '\0', '\x07', '\x1b', '\x7f', '\x85', '\xa0', '\u2028', '\u2029', '\u3000', '\ufeff', '\ufffd', '\uffff'],
  ...['é', '日本語', '🚀', '👩‍👩‍👧', 'a🚀\nb', 'constructor', '__proto__', 'toString'],
  ...[127, 128, 129, 1100].map((length) => 'k'.repeat(length)),
  ...['é'.repeat(64), 'é'.repeat(65), '\x01'.repeat(128), 'word '.repeat(60).trim()],
];

const trap = fc.constantFrom(...TRAPS);

export const anyText = fc.oneof(
  trap,
  fc.string({ unit: trap, minLength: 2, maxLength: 4 }),
  fc.string({ unit: fc.constantFrom(...'0123456789+-._:eExXob'), maxLength: 6 }),
  fc.string({ unit: fc.constantFrom(...'ab \n\n\t#:-"'), maxLength: 10 }),
  fc.string(),
  fc.string({ unit: 'binary' }),
);

// JSON has one zero.
const anyNumber = fc.oneof(fc.maxSafeInteger(), fc.double({ noNaN: true, noDefaultInfinity: true })).map((n) => n + 0);

/** Any JSON value, rich in traps. */
export const anyJson = fc.letrec((self) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    { arbitrary: anyText, weight: 4 },
    anyNumber,
    fc.constantFrom(null, true, false),
    fc.array(self('value'), { maxLength: 4 }),
    { arbitrary: fc.dictionary(anyText, self('value'), { maxKeys: 4, noNullPrototype: true }), weight: 2 },
  ),
})).value;
