import { App, Chart } from 'cdk8s';
import { expect, test, vi } from 'vitest';
import { defineNote, note, notesOn } from '../../../constructs/core/notes';

test('a second copy of the package reads the notes of the first, and overwrites none', async () => {
  const chart = new Chart(new App(), 'shop');
  defineNote<number>('count').set(chart, 1);
  note(chart, { refused: true });

  vi.resetModules();
  const other = await import('../../../constructs/core/notes');
  other.defineNote<string>('label').set(chart, 'a');

  expect(other.defineNote).not.toBe(defineNote);
  expect(other.defineNote('count').get(chart)).toBe(1);
  expect(defineNote('label').get(chart)).toBe('a');
  expect(notesOn(chart).refused).toBe(true);
});
