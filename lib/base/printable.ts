const SHORT_ESCAPES: Readonly<Record<string, string>> = { '\n': '\\n', '\t': '\\t' };

/** Escapes each character that could control a terminal, start a new line or change the direction of the text. */
export function printable(text: string): string {
  return text.replace(
    /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu,
    (character) => SHORT_ESCAPES[character] ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** As `printable`, but tabs and line ends stay. JSON keeps its meaning, since the escapes are JSON's own. */
export function printableLines(text: string): string {
  return text.replace(/\r\n|[^\r\n\t]+|\r/g, (part) => (part === '\r\n' ? part : printable(part)));
}
