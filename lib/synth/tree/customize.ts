import { isDeepStrictEqual } from 'node:util';
import { at, ensureMap, type FieldPath, type JsonObject, mapAt } from '../../base/json';
import { parseJson, stringifyJson } from '../../base/json-text';
import { PREFIX } from '../../base/names';
import type { KubeObject } from '../../kube/object';
import type { Folder } from '../../protocol/output-layout';
import { POLICY_PREFIX, REQUESTED_AT, SHARD, SSA } from '../../systems/flux/names';

/** Which of a chart's Kustomizations. */
export type Part = Folder | 'verdict';

/** On a Kustomization: the fields of its spec that the user has set or removed, so that a rollback can keep them. */
export const CUSTOM_FIELDS = `${PREFIX}custom-fields`;

/** A change of a generated Kustomization that cannot work. */
export interface Refusal {
  readonly field: FieldPath;
  readonly message: string;
  readonly fix: string;
}

type Reason = Omit<Refusal, 'field'>;

const hasOption = (option: string): Reason => ({
  message: 'The gate and the release must agree on this field.',
  fix: `Use the option '${option}'.`,
});
const RENAMES: Reason = {
  message: 'The gate finds its objects by their names, which this would change.',
  fix: 'Name the objects in the code.',
};
const HIDDEN_FROM_CANARY: Reason = {
  message: 'The runner would not see this change, so it would test other objects than those that are released.',
  fix: "Change the objects in the code, for example with 'addJsonPatch'.",
};
const GATE_HEALTH: Reason = {
  message: "The gate would wait for its own runner, which waits for the gate's release.",
  fix: 'Remove it. To wait for an object, use Task.waitFor.',
};

const ALWAYS: Readonly<Record<string, Reason>> = {
  sourceRef: hasOption('source'),
  path: hasOption('path'),
  postBuild: hasOption('postBuild'),
  dependsOn: {
    message: 'This list holds the release until the gate has passed.',
    fix: "Use the option 'dependsOn', or chart.addDependency.",
  },
  namePrefix: RENAMES,
  nameSuffix: RENAMES,
};

const WITH_A_RUNNER: Readonly<Record<string, Reason>> = {
  targetNamespace: {
    message: "The runner looks for its objects in the chart's namespace.",
    fix: "Set 'namespace' on the chart.",
  },
  kubeConfig: {
    message: 'The runner has to be in the same cluster as the Kustomizations, on which it reports.',
    fix: 'Run Flux in that cluster.',
  },
  patches: HIDDEN_FROM_CANARY,
  images: HIDDEN_FROM_CANARY,
  components: HIDDEN_FROM_CANARY,
};

const IN_A_RUNNERS_GATE: Readonly<Record<string, Reason>> = {
  prune: { message: 'The runners of earlier commits would stay in the cluster.', fix: 'Patch only the release.' },
  wait: GATE_HEALTH,
  healthChecks: GATE_HEALTH,
};

const FREE_IN_A_VERDICT = ['interval', 'retryInterval', 'timeout', 'suspend', 'serviceAccountName'];

function specReason(key: string, part: Part, hasRunner: boolean): Reason | undefined {
  if (part === 'verdict' && !FREE_IN_A_VERDICT.includes(key)) {
    const fix = `Change only these fields of a verdict: ${FREE_IN_A_VERDICT.join(', ')}.`;
    return { message: "The verdict applies nothing, and only reports the runner's result.", fix };
  }
  const tables = [ALWAYS, hasRunner && WITH_A_RUNNER, hasRunner && part === 'gate' && IN_A_RUNNERS_GATE];
  return tables.flatMap((table) => (table && Object.hasOwn(table, key) ? (table[key] ?? []) : []))[0];
}

/** Why a user cannot set this label or annotation on a generated Kustomization, if they cannot. */
export function reservedKey(key: string): Reason | undefined {
  if (key === SHARD) return { message: 'This label has an option of its own.', fix: "Use the option 'shard'." };
  if (key.startsWith(PREFIX) || key === REQUESTED_AT)
    return { message: 'Synth sets this one itself.', fix: 'Leave it as it is.' };
  if (key !== SSA && key !== `${POLICY_PREFIX}reconcile`) return undefined;
  return {
    message:
      'With this one, Flux would stop updating these Kustomizations, whose annotations change with each release.',
    fix: "To stop releases, use the option 'suspend'.",
  };
}

function changedKeys(before: JsonObject | undefined, after: JsonObject | undefined): string[] {
  const plain = (holder: JsonObject | undefined, key: string): unknown =>
    parseJson(stringifyJson({ value: at(holder, key) }));
  const keys = Object.keys({ ...before, ...after });
  return keys.filter((key) => !isDeepStrictEqual(plain(before, key), plain(after, key)));
}

/** The fields of a Kustomization's spec that differ in `patched`. One that is removed there is `undefined`. */
export function changedFields(generated: KubeObject, patched: JsonObject): JsonObject {
  const keys = changedKeys(mapAt(generated, 'spec'), mapAt(patched, 'spec'));
  return Object.fromEntries(keys.map((key) => [key, at(patched, 'spec', key)]));
}

/** The differences between a generated Kustomization and its patched copy that would break the gate. */
export function* refusalsOf(
  generated: KubeObject,
  patched: JsonObject,
  part: Part,
  hasRunner: boolean,
): Iterable<Refusal> {
  const changed = (...path: string[]): string[] => changedKeys(mapAt(generated, ...path), mapAt(patched, ...path));
  const message = 'The other Kustomizations and the runner find this one by its kind and its name.';
  const fix = "Patch only its spec, labels and annotations. The options 'name' and 'namespace' say what it is called.";
  for (const key of changed()) if (key !== 'spec' && key !== 'metadata') yield { field: [key], message, fix };
  for (const section of changed('metadata')) {
    if (section !== 'labels' && section !== 'annotations') yield { field: ['metadata', section], message, fix };
    for (const key of changed('metadata', section)) {
      const reason = reservedKey(key);
      if (reason) yield { field: ['metadata', section, key], ...reason };
    }
  }
  for (const key of changed('spec')) {
    const reason = specReason(key, part, hasRunner);
    if (reason) yield { field: ['spec', key], ...reason };
  }
}

/** Sets fields of a Kustomization's spec, or removes those that are `undefined`, and notes that they are the user's. */
export function setCustomFields(kustomization: KubeObject, fields: JsonObject): void {
  const keys = Object.keys({ ...customFieldsOf(kustomization), ...fields });
  if (keys.length === 0) return;
  Object.assign(ensureMap(kustomization, 'spec'), fields);
  ensureMap(kustomization, 'metadata', 'annotations')[CUSTOM_FIELDS] = keys.join(' ');
}

export function customFieldsOf(kustomization: KubeObject): JsonObject {
  const keys = kustomization.metadata.annotations?.[CUSTOM_FIELDS]?.split(' ') ?? [];
  return Object.fromEntries(keys.map((key) => [key, at(kustomization, 'spec', key)]));
}

/** Adds labels and annotations. A Kustomization with none keeps having no such section. */
export function addMetadata(
  kustomization: KubeObject,
  given: Partial<Record<'labels' | 'annotations', Readonly<Record<string, string>>>>,
): void {
  for (const section of ['labels', 'annotations'] as const) {
    for (const [key, value] of Object.entries(given[section] ?? {}))
      ensureMap(kustomization, 'metadata', section)[key] = value;
  }
}
