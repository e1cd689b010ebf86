import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { parse, parseAllDocuments } from 'yaml';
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

/** What `digestsOf` gives for the output that 0.1.0 wrote, for each of its examples. */
export const releasedDigests: Record<string, Record<string, string>> = JSON.parse(
  readFileSync(join(checkout, 'test/fixtures/digests-0.1.0.json'), 'utf8'),
);

const RUNNER_NAME = /^cdk8s-rollouts-runner$|-(gate|finish|verdict)(-plan|-runner)?(-[0-9a-f]{10})?$/;

/** The part of an object, and of its place, that a new release of this package may not change. */
function lastingPartOf(object, folder: string) {
  const { kind, metadata, spec } = object;
  const role = metadata.labels?.['cdk8s-rollouts/role'];
  if (kind === 'Kustomization') return metadata.name.endsWith('-verdict') ? undefined : [folder, spec.path];
  if (role === 'stamp' || RUNNER_NAME.test(metadata.name)) return undefined;
  // A task's Job is a suspended template, which is kept beside the runner that starts it.
  if (role === 'template') return [object];
  // 0.1.0's Alerts excluded the error events of a healthy release, which are no longer sent.
  if (kind === 'Alert') return [folder, { ...object, spec: { ...spec, exclusionList: undefined } }];
  return [folder, object];
}

/** For each kind in an output, the number of the user's objects, and a hash of their folders, fields and key order. */
export function digestsOf(files: Record<string, string>): Record<string, string> {
  const byKind: Record<string, string[]> = {};
  for (const [path, text] of Object.entries(files)) {
    if (!path.endsWith('.yaml') || path.endsWith('/kustomization.yaml')) continue;
    for (const object of parseAllDocuments(text).map((document) => document.toJS())) {
      const part = lastingPartOf(object, posix.dirname(path));
      if (part) byKind[object.kind] = [...(byKind[object.kind] ?? []), JSON.stringify([object.metadata.name, part])];
    }
  }
  const hash = (texts: string[]) => createHash('sha256').update(texts.sort().join('\n')).digest('hex').slice(0, 16);
  return Object.fromEntries(Object.entries(byKind).map(([kind, texts]) => [kind, `${texts.length} ${hash(texts)}`]));
}
