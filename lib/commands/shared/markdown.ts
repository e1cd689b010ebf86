import { printable } from '../../base/printable';
import { clip } from '../../base/text';

/** Text that markdown shows as it is. A word that a forge would turn into a link, a mention or an emoji goes into code. */
export function plain(text: string): string {
  return clip(printable(text)).replace(/\S+/g, (word) =>
    /[@#$]|:\/\/|www\.|:[\w+-]+:|GH-\d/i.test(word)
      ? code(word)
      : word.replace(/[\\`*_[\]<>&|~!]|^[-+=]|(?<=^\d+)[.)]$/g, '\\$&'),
  );
}

function longestTicks(text: string): number {
  return (text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 0);
}

export function code(text: string): string {
  const [ticks, pad] = ['`'.repeat(longestTicks(text) + 1), text.includes('`') ? ' ' : ''];
  return ticks + pad + text + pad + ticks;
}

export function fenced(language: string, text: string): string {
  const fence = '`'.repeat(Math.max(3, longestTicks(text) + 1));
  return `${fence}${language}\n${text}\n${fence}\n\n`;
}
