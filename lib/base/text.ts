/** A file's text, or the line at which it stops being text and why. */
export type Decoded =
  { readonly text: string } | { readonly line: number; readonly message: string; readonly fix: string };

/**
 * Reads a text file as editors and shells save it: UTF-8 or UTF-16, with or without a byte-order mark, and with any
 * line ends, which become LF. Any other encoding is refused, since it can only be guessed at.
 */
export function decodeText(bytes: Uint8Array): Decoded {
  const encoding = encodingOf(bytes);
  const text = new TextDecoder(encoding).decode(bytes).replace(/\r\n?/g, '\n');
  const invalidAt = isValid(bytes, encoding) ? text.indexOf('\0') : text.indexOf('\ufffd');
  if (invalidAt < 0) return { text };

  return {
    line: text.slice(0, invalidAt).split('\n').length,
    message: 'This is not UTF-8 or UTF-16 text.',
    fix: 'Save the file as UTF-8.',
  };
}

/** Without a mark, UTF-16 shows in the zero byte of its first character, which in YAML is ASCII. */
function encodingOf([first, second]: Uint8Array): string {
  if ((first === 0xff && second === 0xfe) || (first && second === 0)) return 'utf-16le';
  if ((first === 0xfe && second === 0xff) || (first === 0 && second)) return 'utf-16be';
  return 'utf-8';
}

function isValid(bytes: Uint8Array, encoding: string): boolean {
  try {
    new TextDecoder(encoding, { fatal: true }).decode(bytes);
    return true;
  } catch {
    return false;
  }
}

/** A text cut to a length that fits a status, an Event or the ledger. */
export function clip(text: string, length = 1000): string {
  return text.length > length ? `${text.slice(0, length - 1).toWellFormed()}…` : text;
}
