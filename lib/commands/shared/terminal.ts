import { printable, printableLines } from '../../base/printable';
import type { Io } from './io';

export { printable };

const COLORS = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 } as const;

export type Color = keyof typeof COLORS;

export const CLEAR_SCREEN = '\x1b[H\x1b[2J';

/** What `paint` has made, which tells our colours from escapes that came in with a user's text. */
const painted = new Set<string>();

/** Makes text printable, and colours it if the output supports colour. */
export function paint(text: string, color: Color | undefined, hasColor: boolean): string {
  if (!color || !hasColor) return printable(text);
  const colored = `\x1b[${COLORS[color]}m${printable(text)}\x1b[0m`;
  painted.add(colored);
  return colored;
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: it looks for the escapes of `paint`
const COLORED = /(\x1b\[[1-9]\d?m[^\x1b]*\x1b\[0m)/;

/** An `Io` that lets no escape through, but for those of `paint`, and a `CLEAR_SCREEN` that starts a terminal's text. */
export function withoutEscapes(io: Io): Io {
  const safe = (text: string): string =>
    text
      .split(COLORED)
      .map((part) => (io.hasColor && painted.has(part) ? part : printableLines(part)))
      .join('');
  const out = (text: string): void => {
    const start = io.isTerminal && text.startsWith(CLEAR_SCREEN) ? CLEAR_SCREEN : '';
    io.out(start + safe(text.slice(start.length)));
  };
  return { ...io, out, err: (text) => io.err(safe(text)) };
}
