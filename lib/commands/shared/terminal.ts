const COLORS = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 } as const;

export type Color = keyof typeof COLORS;

const SHORT_ESCAPES: Readonly<Record<string, string>> = { '\n': '\\n', '\t': '\\t' };

/** Escapes each character that could control a terminal, start a new line or change the direction of the text. */
export function printable(text: string): string {
  return text.replace(
    /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu,
    (character) => SHORT_ESCAPES[character] ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** Makes text printable, and colours it if the output supports colour. */
export function paint(text: string, color: Color | undefined, hasColor: boolean): string {
  return color && hasColor ? `\x1b[${COLORS[color]}m${printable(text)}\x1b[0m` : printable(text);
}
