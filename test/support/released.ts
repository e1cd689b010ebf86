import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { checkout } from './shared';

const folder = join(checkout, 'test/fixtures/output-0.1.0');

/** The examples that had a runner in release 0.1.0. */
export const releasedExamples = readdirSync(folder).map((file) => file.replace('.json', ''));

/** The files that 0.1.0 wrote for an example, by path. The runner's script is left out of its ConfigMaps. */
export function releasedOutput(example: string): Record<string, string> {
  return JSON.parse(readFileSync(join(folder, `${example}.json`), 'utf8'));
}

/** The text of the gate's plan in that output. */
export function releasedPlan(example: string): string {
  const [, text] = Object.entries(releasedOutput(example)).find(([path]) => path.includes('-gate-plan-'));
  return parse(text).data['plan.json'];
}
