import { JsonPatch } from 'cdk8s';
import { messageOf } from '../../lib/base/errors';
import { formatPath, isMap, mapAt } from '../../lib/base/json';
import { parseJson, stringifyJson } from '../../lib/base/json-text';
import type { KubeObject } from '../../lib/kube/object';
import { addMetadata, changedFields, type Part, refusalsOf, setCustomFields } from '../../lib/synth/tree/customize';
import type { SynthFinding } from '../core/synth-error';
import { durationText } from '../core/values';
import type { ChartLayout } from './chart-layout';

/** Gives a chart's finished Kustomizations what the user has added to them. Reports what would break the gate. */
export function customize(
  { chart, options }: ChartLayout,
  kustomizations: Readonly<Partial<Record<Part, KubeObject>>>,
): SynthFinding[] {
  return (['gate', 'release', 'verdict'] as const).flatMap((part): SynthFinding[] => {
    const kustomization = kustomizations[part];
    if (!kustomization) return [];
    addMetadata(kustomization, options);
    // The verdict applies nothing, and has to report a canary that is rejected during a freeze.
    if (part !== 'verdict' && options.timeout)
      setCustomFields(kustomization, { timeout: durationText(options.timeout) });
    if (part !== 'verdict' && options.suspend) setCustomFields(kustomization, { suspend: true });

    const patches = options.patches?.[part] ?? [];
    if (patches.length === 0) return [];
    const place = { severity: 'error', path: chart.node.path, prop: `patches.${part}` } as const;
    let patched: KubeObject;
    try {
      patched = JsonPatch.apply(parseJson(stringifyJson(kustomization)), ...patches);
      if (!isMap(patched)) throw new Error('It leaves no object.');
    } catch (error) {
      const message = `A patch fails: ${messageOf(error).split('\n')[0]}`;
      const fix = "See that the parent of each path exists. The options 'labels' and 'annotations' need no parent.";
      return [{ ...place, rule: 'synth/cannot-render', message, fix }];
    }

    const refusals = [...refusalsOf(kustomization, patched, part, kustomizations.verdict !== undefined)];
    if (refusals.length === 0) {
      const fields = changedFields(kustomization, patched);
      for (const section of ['labels', 'annotations'])
        Object.assign(kustomization.metadata, { [section]: mapAt(patched, 'metadata', section) });
      setCustomFields(kustomization, fields);
    }
    return refusals.map(({ field, message, fix }) => ({
      ...place,
      rule: 'flux/patch-breaks-gate',
      message: `A patch changes ${formatPath(field)} of ${kustomization.metadata.name}. ${message}`,
      fix,
    }));
  });
}
