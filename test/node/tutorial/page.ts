/** What the page tells its reader to do, in one code block. */
export type Instruction = { readonly heading: string } & (
  | { readonly kind: 'write'; readonly content: string }
  | { readonly kind: 'edit'; readonly before: string; readonly after: string }
  | { readonly kind: 'run'; readonly script: string; readonly exitCode: number; readonly output?: string }
);

/**
 * A `ts` block is the content of main.ts, and a `diff` block a change to it. An `sh` block is run, and a `text` block
 * after it is its output. It has to succeed, unless the text before it says "exits with" and another code.
 */
export function instructionsOf(page: string): Instruction[] {
  const instructions: Instruction[] = [];
  let heading = '';
  for (const [, prose = '', language, code = ''] of page.matchAll(/(.*?)^```(\w*)\n(.*?)^```\n/gms)) {
    heading = [...prose.matchAll(/^## (.*)/gm)].at(-1)?.[1] ?? heading;
    const last = instructions.at(-1);
    if (language === 'ts') {
      instructions.push({ heading, kind: 'write', content: code });
    } else if (language === 'diff') {
      const without = (sign: string): string =>
        code.replace(new RegExp(`^[${sign}].*\n`, 'gm'), '').replace(/^./gm, '');
      instructions.push({ heading, kind: 'edit', before: without('+'), after: without('-') });
    } else if (language === 'sh') {
      const exitCode = Number(/exits with (\d)/.exec(prose)?.[1] ?? 0);
      instructions.push({ heading, kind: 'run', script: code, exitCode });
    } else if (language === 'text' && last?.kind === 'run' && last.output === undefined) {
      instructions.splice(-1, 1, { ...last, output: code });
    } else {
      throw new Error(`Nothing would test this block under '${heading}':\n${code}`);
    }
  }
  return instructions;
}

/** Takes out what the page says will differ, and the width of columns. */
export function comparable(output: string): string {
  return output
    .replace(/\d{4}-\d\d-\d\d \d\d:\d\d:\d\d/g, 'TIME')
    .replace(/\b[0-9a-f]{7,}\b/g, 'HASH')
    .replace(/^ *\d+(?= +"version")/gm, 'COUNT')
    .replace(/ +/g, ' ')
    .replace(/^ | $/gm, '');
}

/** Matches the whole of a `comparable` output. `…` is any lines where it is alone on its line, and else any text in the line. */
export function patternOf(sample: string): RegExp {
  const literal = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  const lines = comparable(sample).trimEnd().split('\n');
  const parts = lines.map((line) => (line === '…' ? '(?:.*\n)*' : `${line.split('…').map(literal).join('.*')}\n`));
  return new RegExp(`^${parts.join('')}$`);
}
